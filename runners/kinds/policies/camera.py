"""`policy=camera`: our small policy that reads pictures, trained on first use unless it is shipped."""

from __future__ import annotations

import pickle
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any

from envs.robotwin.source import simulator_imports
from policies.base import CAMERAS, Policy
from policies.camera.perceiver import PICTURE_SIZE
from policies.camera.policy import CameraPolicy
from runners.kinds.base import TRAINING, TaskContext
from runners.kinds.options import Count
from runners.kinds.policies.starter import StarterKind

STEPS_AT_A_TIME = 500  # between two advances of the progress bar


class CameraKind(StarterKind):
    perceiver_steps: Count

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"name": "camera", "perceiver_steps": self.perceiver_steps}

    def modules(self) -> list[str]:
        return ["policies.camera.policy", "policies.camera.training", "envs.expert.films"]

    def cameras(self) -> tuple[str, ...]:
        return CAMERAS

    def picture_settings(self) -> dict[str, Any]:
        return {"shader": "cpu", "picture_size": PICTURE_SIZE}

    def gives(self, task: str) -> tuple[str, ...]:
        return CameraPolicy.gives

    def estimates_objects(self) -> bool:
        return True

    def open(self, task: str) -> AbstractContextManager[Policy]:
        return nullcontext(_load(self.weights))

    async def _learn(self, context: TaskContext) -> bytes:
        films, state = await context.films(), None
        starts = range(0, self.perceiver_steps, STEPS_AT_A_TIME)
        context.progress.expect(TRAINING, len(starts) + 1)
        for start in starts:
            steps = range(start, min(start + STEPS_AT_A_TIME, self.perceiver_steps))
            state = await context.in_training(self._train_perceiver, films, state, steps)
        return await context.in_training(self._train_flow, films, state)

    def _train_perceiver(self, films: list[bytes], state: Any, steps: range) -> Any:
        self.verify()
        from policies.camera.training import train_perceiver

        return train_perceiver(_unpickled(films), state, steps, self.perceiver_steps, self.seed)

    def _train_flow(self, films: list[bytes], state: Any) -> bytes:
        self.verify()
        from policies.camera.training import train_flow

        return train_flow(_unpickled(films), state, self._recipe())


def _unpickled(films: list[bytes]) -> list[Any]:
    """They come from this sweep's own workers."""
    with simulator_imports():
        return list(map(pickle.loads, films))


_load = lru_cache(maxsize=1)(CameraPolicy)
