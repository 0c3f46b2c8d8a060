"""Temporal ensembling, from ACT (arXiv 2304.13705), at any horizon. ACT's own is a horizon of 1."""

from __future__ import annotations

import numpy as np

from pace.filters.poses import OnPoses
from pace.profiles import finite_number


class TemporalEnsemble:
    """Average every prediction made for a step, the i-th oldest with weight exp(−decay × i)."""

    def __init__(self, decay: float = 0.01) -> None:
        self.decay = finite_number("decay", decay)
        self.reset()

    def on_poses(self) -> OnPoses:
        return OnPoses(self)

    def reset(self) -> None:
        self._ahead: list[np.ndarray] = []  # what each chunk still has to say, oldest first

    def apply(self, chunk: np.ndarray, executed: int) -> np.ndarray:
        self._ahead = [*(old[executed:] for old in self._ahead if len(old) > executed), chunk.copy()]
        total, weight, votes = np.zeros_like(chunk), np.zeros((len(chunk), 1)), np.zeros((len(chunk), 1))
        for prediction in self._ahead:
            steps = slice(min(len(prediction), len(chunk)))
            share = np.exp(-self.decay * votes[steps])
            total[steps] += share * prediction[steps]
            weight[steps] += share
            votes[steps] += 1
        return total / weight
