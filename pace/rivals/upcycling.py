"""Action Upcycling (arXiv 2609.34911): lengthen a base horizon for as long as the motion stays steady."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from pace.profiles import as_actions, finite_number, parse_arms, positive_integer
from pace.robots import ALOHA, Robot


class Upcycling:
    """Execute `base` actions, and then more while the running sum of their accelerations is at most `threshold`."""

    def __init__(self, threshold: float, base: int = 10, robot: Robot = ALOHA) -> None:
        self.threshold = threshold if threshold == math.inf else finite_number("threshold", threshold)
        self.base, self._columns = positive_integer("base", base), list(chain(*parse_arms(robot.arms)))
        if base < 2:
            raise ValueError("base must be at least 2, since an acceleration takes three actions")

    @classmethod
    def calibrated(
        cls, chunks: Iterable[ArrayLike], ratio: float = 1.5, base: int = 10, robot: Robot = ALOHA
    ) -> Upcycling:
        """Return the rule whose mean horizon on the policy's own (L, D) `chunks` is `ratio` times `base`."""
        plain = cls(0, base, robot)
        signals = [plain.signal(chunk) for chunk in chunks]
        if not any(map(len, signals)):
            raise ValueError(f"there is no chunk of more than {base} actions to calibrate on")
        pool = np.sort(np.concatenate(signals))
        extra = math.ceil(round((finite_number("ratio", ratio, low=1) - 1) * base * len(signals), 9))
        if extra > len(pool):
            return cls(math.inf, base, robot)
        return cls(float(pool[extra - 1]), base, robot) if extra else plain

    def check_first_chunk(self, chunk: ArrayLike) -> None:
        if len(as_actions(chunk)) <= self.base:
            raise ValueError(f"they have {len(as_actions(chunk))} actions, so base must be less than that")

    def horizon(self, chunk: ArrayLike) -> int:
        extra = int((self.signal(chunk) <= self.threshold).sum()) if self.threshold else 0
        return min(self.base + extra, len(as_actions(chunk)))

    def signal(self, chunk: ArrayLike) -> np.ndarray:
        """Return the running sum at each action after the first `base`."""
        accelerations = np.diff(as_actions(chunk)[self.base - 2 :, self._columns], 2, axis=0)
        return np.cumsum(np.linalg.norm(accelerations, axis=1))
