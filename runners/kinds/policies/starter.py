"""`policy=starter`: a small network that learns from the expert's demonstrations, unless its weights are shipped."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from functools import lru_cache, partial
from typing import Annotated, Any

from pydantic import Field

from policies.base import Policy
from policies.starter.recipe import Recipe
from records import digest
from runners.kinds.base import TRAINING, Demonstration, PolicyKind, TaskContext
from runners.kinds.options import Count


class StarterKind(PolicyKind):
    demonstrations: Annotated[Count, Field(le=10_000)]
    train_steps: Count
    seed: Annotated[int, Field(strict=True, ge=0)]
    weights: bytes = Field(b"", repr=False)

    async def prepare(self, context: TaskContext) -> StarterKind:
        untrained = self.updated(code=self.current_code())
        return self.updated(weights=await context.trained(untrained.settings(), partial(untrained._learn, context)))

    def identity(self) -> dict[str, Any]:
        return {"name": "starter", **asdict(self._recipe())}

    def modules(self) -> list[str]:
        return ["policies.starter.network", "policies.starter.training"]

    def checkpoint(self) -> dict[str, Any]:
        return {"weights": digest(self.weights)}

    def cameras(self) -> tuple[str, ...]:
        return ()

    def gives(self, task: str) -> tuple[str, ...]:
        return "samples", "trace", "guidance", "objects"

    def training_demonstrations(self) -> int:
        return self.demonstrations

    def open(self, task: str) -> AbstractContextManager[Policy]:
        return nullcontext(_load(self.weights))

    async def _learn(self, context: TaskContext) -> bytes:
        demonstrations = await context.demonstrations()
        context.progress.expect(TRAINING, 1)
        return await context.in_training(self._train, demonstrations)

    def _recipe(self) -> Recipe:
        return Recipe(self.demonstrations, self.train_steps, self.seed)

    def _train(self, demonstrations: list[Demonstration]) -> bytes:
        self.verify()
        from policies.starter.training import train

        return train(demonstrations, self._recipe())


@lru_cache(maxsize=1)
def _load(weights: bytes) -> Policy:
    from policies.starter.network import StarterPolicy

    return StarterPolicy(weights)
