"""A policy whose actions depend on all that it is given. Both versions import this one file, as a user's module."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np


class Sensitive:
    history = 2

    def __init__(self, cameras: tuple[str, ...] = ()) -> None:
        self.cameras = tuple(cameras)

    def reset(self, seed: int) -> None:
        self._seed, self._queries = seed, 0

    def predict(self, observation: Any, seed: int) -> np.ndarray:
        steps = [*observation.previous, observation]
        arrays = [array for step in steps for array in (step.state, step.objects, *step.images.values())]
        seen = zlib.crc32(b"".join([observation.instruction.encode(), *(array.tobytes() for array in arrays)]))
        goal = np.tile([0, 1.5, 1.2, -0.8, 0, 0, 0.5], 2) + np.random.default_rng([self._seed, seed, seen]).normal(
            0, 0.2, 14
        )
        self._queries += 1
        chunk = np.linspace(observation.state, goal, 51)[1:]
        return chunk if self._queries <= 2 else chunk * np.nan  # which ends the episode early


class SensitivePoses:
    actions = "ee"

    def reset(self, seed: int) -> None:
        self._queries = 0

    def predict(self, observation: Any, seed: int) -> np.ndarray:
        rng, self._queries = np.random.default_rng(seed), self._queries + 1
        goal = observation.end_effectors + np.tile([0, 0.05, 0.02, 0, 0, 0, 0, -0.3], 2) + rng.normal(0, 0.02, 16)
        chunk = np.linspace(observation.end_effectors, goal, 51)[1:]
        return chunk if self._queries <= 3 else chunk * np.nan
