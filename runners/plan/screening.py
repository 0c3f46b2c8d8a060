"""Find the seeds that the expert solves, in order: a task's scenes, and its demonstrations."""

from __future__ import annotations

import asyncio
import io
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from envs.scenes import DEMONSTRATION_SEEDS, Attempt, Scene, evaluation_seeds, read_scene_file, scenes_needed
from envs.settings import SimulatorError
from runners.config.specs import TaskSpec
from runners.episode import worker
from runners.episode.installation import Installation
from runners.errors import UsageError
from runners.kinds.base import Demonstration
from runners.plan.cache import Cache, DamagedEntryError, read_list, write_list
from runners.progress import Progress

ATTEMPT_SECONDS = 900
PACKING = 2  # raise it when `_pack` changes
SCREENING, RECORDING, FILMING = "Screening scenes", "Recording demonstrations", "Filming demonstrations"
Run = Callable[..., Awaitable[Any]]
"""Calls a function on a worker, given the task, the seconds that it may take, the function and its arguments."""


@dataclass(frozen=True)
class Screener:
    task: TaskSpec
    installation: Installation
    cache: Cache
    run: Run

    async def scenes(self, episodes: int) -> list[Scene]:
        """Return the scenes of a job's first `episodes` episodes, screening only seeds not yet tried."""
        if self.task.scenes.file:
            return listed_scenes(self.task, episodes)
        parts = (self.scenes_among(seeds, count) for seeds, count in _needed(self.task, episodes))
        by_seed = await asyncio.gather(*parts)
        return [scene for scenes in by_seed for scene in scenes]

    async def demonstrations(self, count: int) -> list[Demonstration]:
        return [(attempt.states, attempt.objects) for attempt in await self.recorded(count)]

    async def recorded(self, count: int) -> list[Attempt]:
        """Return the expert's first `count` successes, on seeds that no episode runs."""

        async def record() -> bytes:
            attempts: list[Attempt] = []
            await self._accept(attempts, DEMONSTRATION_SEEDS, count, RECORDING)
            return _pack(attempts)

        made_by = [self.installation.scene_identity(), count, PACKING]
        path = self.cache.path("demonstrations", self.task.name, made_by, ".npz")
        return _unpack(await self.cache.arrays(path, record))

    async def films(self, count: int) -> list[bytes]:
        """Return the same successes as `recorded`, as films. They are too large to cache."""
        attempts: list[Attempt] = []
        await self._accept(attempts, DEMONSTRATION_SEEDS, count, FILMING)
        return [attempt.film for attempt in attempts if not attempt.skipped]

    async def scenes_among(self, seeds: range, count: int) -> list[Scene]:
        path = _scenes_path(self.cache, self.installation, seeds)

        def save() -> None:
            write_list(path, [{"seed": a.seed, "placeholders": a.placeholders, "skipped": a.skipped} for a in attempts])

        attempts = self._stored(path)
        if sum(not attempt.skipped for attempt in attempts) < count:
            async with self.cache.locked(path):
                attempts = self._stored(path)  # another sweep may have added to them
                await self._accept(attempts, seeds, count, SCREENING, save)
        return [Scene(attempt.seed, attempt.placeholders) for attempt in attempts if not attempt.skipped][:count]

    def _stored(self, path: Path) -> list[Attempt]:
        try:
            return [Attempt(**stored) for stored in _longest_list(self.cache, path)]
        except DamagedEntryError as error:
            if self.task.sim.expert == "curobo":
                raise SimulatorError(
                    f"{error}, and cuRobo would not accept the same scenes again. Restore it, "
                    "or delete it and use another results_dir"
                ) from None
            self.cache.progress.warn(f"{error}, and is being made again")
            path.unlink(missing_ok=True)
            return []

    async def _accept(
        self, attempts: list[Attempt], among: range, count: int, stage: str, save: Callable[[], None] = lambda: None
    ) -> None:
        """Extend `attempts` until `count` are accepted. Each wave tries as many seeds as are still wanted."""
        wanted = count - sum(not attempt.skipped for attempt in attempts)
        if wanted <= 0:
            return
        self.cache.progress.expect(stage, wanted)
        in_a_row = 0
        while wanted:
            seeds = among[len(attempts) : len(attempts) + wanted]
            attempt_seed = worker.film_seed if stage == FILMING else worker.try_seed
            arguments = self.task.name, ATTEMPT_SECONDS, attempt_seed, self.installation, self.task.name
            wave = [asyncio.ensure_future(self.run(*arguments, seed, stage == RECORDING)) for seed in seeds]
            try:
                for pending in wave:
                    attempts.append(attempt := await pending)
                    in_a_row = in_a_row + 1 if attempt.skipped else 0
                    if in_a_row >= self.task.scenes.max_skips or len(attempts) + wanted > len(among):
                        raise SimulatorError(self._gave_up(attempts, in_a_row))
                    if not attempt.skipped:  # skips alone are not saved: their cause may yet be mended
                        wanted -= 1
                        save()
                        self.cache.progress.advance(stage)
            finally:
                for pending in wave:
                    pending.cancel()
                await asyncio.gather(*wave, return_exceptions=True)
        if reasons := _reasons(attempts):
            self.cache.progress.say(f"{stage}, {self.task.name}: skipped {reasons} of {len(attempts)} seeds.")

    def _gave_up(self, attempts: Sequence[Attempt], in_a_row: int) -> str:
        first_error = next((f"\nThe first error:\n{attempt.error}" for attempt in attempts if attempt.error), "")
        return (
            f"screening gave up after {in_a_row} skipped seeds in a row (scenes.max_skips); "
            f"it skipped {_reasons(attempts)} of {len(attempts)}{first_error}"
        )


def has_screened(task: TaskSpec, episodes: int, cache_dir: Path) -> bool:
    """Say whether the cache holds the scenes of that many episodes."""
    try:
        cache, installation = Cache(cache_dir, Progress(), read_only=True), Installation.of(task, cache_dir)
        for seeds, count in _needed(task, episodes):
            attempts = _longest_list(cache, _scenes_path(cache, installation, seeds))
            if sum(not attempt["skipped"] for attempt in attempts) < count:
                return False
        return True
    except (UsageError, SimulatorError, DamagedEntryError):
        return False


def _needed(task: TaskSpec, episodes: int) -> list[tuple[range, int]]:
    return [(evaluation_seeds(task.scenes.split, seed), count) for seed, count in enumerate(scenes_needed(episodes))]


def _longest_list(cache: Cache, path: Path) -> list[Any]:
    """The cache's own attempts carry on from the shipped ones."""
    attempts: list[Any] = []
    for layer in cache.layers(path):
        try:
            attempts += read_list(layer)[len(attempts) :]
        except DamagedEntryError as error:
            if layer == path:
                raise
            raise UsageError(f"{error}; install pace-bench again") from None
    return attempts


def _scenes_path(cache: Cache, installation: Installation, seeds: range) -> Path:
    return cache.path("scenes", installation.task, [installation.scene_identity(), seeds.start], ".json")


def listed_scenes(task: TaskSpec, episodes: int) -> list[Scene]:
    """Return all of the task's scenes in the scene file, which must be enough for `episodes`."""
    path = Path(task.scenes.file or "")
    scenes = _scene_file(path, task.sim.task_config, path.exists() and path.stat().st_mtime_ns).get(task.name, [])
    if len(scenes) < (needed := sum(scenes_needed(episodes))):
        raise UsageError(f"{task.scenes.file} lists {len(scenes)} scenes of {task.name}, and {needed} are needed")
    return scenes


@cache
def _scene_file(path: Path, task_config: str, modified: int) -> dict[str, list[Scene]]:
    return read_scene_file(path, task_config)


def _pack(attempts: Sequence[Attempt]) -> bytes:
    solved = [attempt for attempt in attempts if not attempt.skipped]
    file = io.BytesIO()
    np.savez(
        file,
        states=np.concatenate([attempt.states for attempt in solved]),
        objects=np.concatenate([attempt.objects for attempt in solved]),
        ends=np.cumsum([len(attempt.states) for attempt in solved]),
        scenes=json.dumps([[attempt.seed, attempt.placeholders] for attempt in solved]),
    )
    return file.getvalue()


def _unpack(packed: bytes) -> list[Attempt]:
    with np.load(io.BytesIO(packed)) as arrays:
        parts = (np.split(arrays[name], arrays["ends"][:-1]) for name in ("states", "objects"))
        rows = zip(json.loads(arrays["scenes"].item()), *parts, strict=True)
        return [Attempt(seed, names, states=states, objects=objects) for (seed, names), states, objects in rows]


def _reasons(attempts: Sequence[Attempt]) -> str:
    counts = Counter(attempt.skipped for attempt in attempts if attempt.skipped)
    return ", ".join(f"{count} ({reason})" for reason, count in counts.most_common())
