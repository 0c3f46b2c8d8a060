"""A low-pass filter on the commanded targets."""

from __future__ import annotations

import math

import numpy as np
from scipy.signal import lfilter

from pace.filters.poses import OnPoses
from pace.profiles import finite_number


class LowPass:
    """First order and causal, with `cutoff` in Hz at the nominal rate. It runs on across chunks."""

    def __init__(self, cutoff: float = 5.0, fps: float = 50.0) -> None:
        if finite_number("cutoff", cutoff) * finite_number("fps", fps) == 0:
            raise ValueError("cutoff and fps must be above 0")
        self._memory = math.exp(-2 * math.pi * cutoff / fps)
        self.reset()

    def on_poses(self) -> OnPoses:
        return OnPoses(self)

    def reset(self) -> None:
        self._plan: np.ndarray | None = None

    def apply(self, chunk: np.ndarray, executed: int) -> np.ndarray:
        last = chunk[0] if self._plan is None else self._plan[executed - 1]
        plan, _ = lfilter([1 - self._memory], [1, -self._memory], chunk, axis=0, zi=self._memory * last[None])
        self._plan = plan
        return plan
