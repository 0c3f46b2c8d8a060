"""PACE that ignores an idle arm, whose jitter can clear a low threshold."""

from __future__ import annotations

from typing import Any

import numpy as np

from pace.profiles import finite_number
from pace.selection import Pace


class ActivePace(Pace):
    """An arm is idle in a chunk if its mean speed is under `idle_ratio` times the fastest arm's."""

    def __init__(self, threshold: float, *, idle_ratio: float = 0.1, **options: Any) -> None:
        super().__init__(threshold, **options)
        self.idle_ratio = finite_number("idle_ratio", idle_ratio, high=1)

    def deciding_arms(self, speeds: np.ndarray) -> list[int]:
        travel = speeds.sum(axis=1)
        return [arm for arm, distance in enumerate(travel) if distance >= self.idle_ratio * travel.max()]
