"""Joints that miss their targets by an error that drifts slowly."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from envs.base import Snapshot
from envs.disturbances.base import Disturbance, checked_strength


class ActionNoise(Disturbance):
    """Each arm joint's error has a standard deviation of `radians`, and that `correlation` from tick to tick.

    The state stays the targets as commanded, so the error shows only in pictures and in the objects' offsets.
    """

    def __init__(self, radians: float = 0.08, correlation: float = 0.95) -> None:
        self.radians = checked_strength("radians", radians, 0.5)
        self.correlation = checked_strength("correlation", correlation, 1)

    def begin(self, seed: int) -> None:
        super().begin(seed)
        self._error: np.ndarray | float = 0.0

    def executed(self, action: np.ndarray, clock: int) -> np.ndarray:
        fresh = self.radians * np.random.default_rng([self.seed, clock]).standard_normal(len(action))
        fresh.reshape(2, -1)[:, -1] = 0  # each arm's gripper
        kept = self.correlation if clock else 0.0  # so that it has its full size from the first tick
        self._error = kept * self._error + np.sqrt(1 - kept**2) * fresh
        return action + self._error

    def seen(self, snapshot: Snapshot, clock: int) -> Snapshot:
        return replace(snapshot, state=snapshot.state - self._error)
