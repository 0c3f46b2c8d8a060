"""What all jobs on one task share, and what their kinds may draw on to get ready."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from envs.scenes import Scene
from policies.starter.recipe import Recipe
from runners.config.specs import TaskSpec
from runners.episode.installation import Installation
from runners.kinds.base import TRAINING, Demonstration, PolicyKind
from runners.plan.cache import Cache
from runners.plan.screening import Run, Screener

TRAINING_SECONDS = 6 * 3600
QUESTION_SECONDS = 300
Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class TaskPlan:
    spec: TaskSpec
    installation: Installation
    policy: PolicyKind
    scenes: list[Scene]


class TaskResources:
    """The `TaskContext` that kinds prepare with. `run` makes whatever the cache does not hold."""

    def __init__(self, spec: TaskSpec, cache: Cache, run: Run) -> None:
        self.installation = Installation.of(spec, cache.folder)
        self.screener = Screener(spec, self.installation, cache, run)
        self.task, self.sim, self.cache_dir = spec.name, self.installation.sim, cache.folder
        self.progress, self.has_own_demonstrations = cache.progress, spec.has_own_demonstrations
        self.cache, self._run = cache, run
        self._count = spec.policy.training_demonstrations() or Recipe.demonstrations
        self._recorded: list[Demonstration] = []

    async def demonstrations(self) -> list[Demonstration]:
        self._recorded = self._recorded or await self.screener.demonstrations(self._count)
        return self._recorded

    async def calibrated(self, made_by: object, calibrate: Callable[[], Awaitable[list[Any]]]) -> list[Any]:
        key = [self.installation.scene_identity(), self._count, made_by]
        return await self.cache.values(self.cache.path("thresholds", self.task, key, ".json"), calibrate)

    async def on_a_worker(self, function: Callable[..., Value], *arguments: Any) -> Value:
        return await self._run(self.task, QUESTION_SECONDS, function, *arguments)

    async def films(self) -> list[bytes]:
        return await self.screener.films(self._count)

    async def in_training(self, function: Callable[..., Value], *arguments: Any) -> Value:
        result = await self._run(self.task, TRAINING_SECONDS, function, *arguments)
        self.progress.advance(TRAINING)
        return result

    async def trained(self, made_by: object, train: Callable[[], Awaitable[bytes]]) -> bytes:
        path = self.cache.path("policies", self.task, [self.installation.scene_identity(), made_by], ".npz")
        return await self.cache.arrays(path, train)
