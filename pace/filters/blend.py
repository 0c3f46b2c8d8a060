"""Cross-chunk blending."""

from __future__ import annotations

import numpy as np

from pace.filters.poses import OnPoses
from pace.profiles import positive_integer


class Blend:
    """Fade linearly from what is left of the last plan into the new chunk, over at most `steps` actions."""

    def __init__(self, steps: int = 10) -> None:
        self.steps = positive_integer("steps", steps)
        self.reset()

    def on_poses(self) -> OnPoses:
        return OnPoses(self)

    def reset(self) -> None:
        self._plan: np.ndarray | None = None

    def apply(self, chunk: np.ndarray, executed: int) -> np.ndarray:
        plan = chunk.copy()
        if self._plan is not None:
            old = self._plan[executed:][: min(self.steps, len(chunk))]
            new_share = np.arange(1, len(old) + 1)[:, None] / (len(old) + 1)
            plan[: len(old)] = old + new_share * (chunk[: len(old)] - old)
        self._plan = plan
        return plan
