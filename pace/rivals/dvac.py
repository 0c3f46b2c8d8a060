"""DVAC (arXiv 2606.03847): execute up to the first action whose denoised estimate is still unsettled.

No code of its authors is public. The equations are those that SII-LiuLab/manimux reports.
"""

from __future__ import annotations

from collections import deque

import numpy as np

from pace.context import Context, PlanError
from pace.profiles import finite_number, positive_integer


class Dvac:
    """An action is unsettled if its variance over the last `tail` denoising steps is more than `deviations` standard
    deviations above the mean of the last `window` queries'. An episode's first query is judged by its own."""

    needs = ("trace",)

    def __init__(self, tail: int = 5, deviations: float = 2.0, window: int = 5) -> None:
        self.tail, self.deviations = positive_integer("tail", tail), finite_number("deviations", deviations)
        if tail < 2:
            raise ValueError("tail must be at least 2")
        self._earlier: deque[np.ndarray] = deque(maxlen=positive_integer("window", window))

    def on_poses(self) -> Dvac:
        return self

    def reset(self) -> None:
        self._earlier.clear()

    def horizon(self, chunk: np.ndarray, context: Context) -> int:
        trace = context.trace
        if trace.ndim != 3 or len(trace) < self.tail or trace.shape[1] != len(chunk) or not np.isfinite(trace).all():
            raise PlanError(
                f"DVAC needs a finite trace of {self.tail} or more denoising steps, as (steps, {len(chunk)}, width); "
                f"this one has shape {trace.shape}"
            )
        variances = _clean_estimates(trace)[-self.tail :].var(axis=0).sum(axis=1)
        pool = np.concatenate(list(self._earlier) or [variances])
        threshold = pool.mean() + self.deviations * pool.std()
        self._earlier.append(variances)
        context.note(threshold=threshold)
        unsettled = np.flatnonzero(variances > threshold)
        return max(int(unsettled[0]), 1) if len(unsettled) else len(chunk)


def _clean_estimates(trace: np.ndarray) -> np.ndarray:
    """Return where each of equal Euler steps points to, less the starting noise, which changes no variance."""
    steps = len(trace)
    reached = (np.cumsum(trace, axis=0) - trace) / steps
    time_left = 1 - np.arange(steps) / steps
    return reached + time_left[:, None, None] * trace
