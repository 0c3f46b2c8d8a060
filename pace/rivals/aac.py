"""Adaptive action chunking (arXiv 2604.04161): execute up to where the policy's samples begin to disagree.

The entropy and the choice of horizon are the authors'. Their actions are end-effector deltas, so what stands for
them in joint space is ours: one Gaussian for each arm's joints, and the motion floor of `travel`.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pace.context import Context
from pace.profiles import parse_arms, positive_integer
from pace.rivals.travel import SHORTEST, Travel
from pace.robots import ALOHA, Robot

REGULARISER, CERTAIN = 1e-6, 1e-9


class Aac:
    """Draw `samples` chunks in all, and run the first, for at least as long as it takes to move by `motion` (α)."""

    needs = ("samples",)

    def __init__(self, motion: float, samples: int = 20, robot: Robot = ALOHA, closed_below: float = 0.5) -> None:
        self._floor, self.samples = Travel(motion, robot, closed_below), positive_integer("samples", samples)
        if samples < 2:
            raise ValueError("samples must be at least 2")
        self._arms, self._grippers, self._closed_below = parse_arms(robot.arms), list(robot.grippers), closed_below

    def horizon(self, chunk: np.ndarray, context: Context) -> int:
        chunks = np.concatenate([chunk[None], context.sample(self.samples - 1)])
        closed = chunks[:, :, self._grippers] < self._closed_below
        by_entropy = entropy_horizon(step_entropies([chunks[:, :, arm] for arm in self._arms], closed))
        by_motion = self._floor.horizon(chunk, context)
        context.note(by_entropy=by_entropy, by_motion=by_motion)
        return min(max(by_entropy, by_motion), len(chunk))


def step_entropies(groups: Sequence[np.ndarray], closed: np.ndarray) -> np.ndarray:
    """Return each step's entropy: a Gaussian's per (N, L, d) group, and a coin's per gripper in (N, L, g) `closed`."""
    share = closed.mean(axis=0).clip(CERTAIN, 1 - CERTAIN)
    entropies = -(share * np.log(share) + (1 - share) * np.log1p(-share)).sum(axis=1)
    for group in groups:
        count, _, width = group.shape
        centred = group - group.mean(axis=0)
        covariances = np.einsum("nli,nlj->lij", centred, centred) / (count - 1) + REGULARISER * np.eye(width)
        entropies += (width * np.log(2 * np.pi * np.e) + np.linalg.slogdet(covariances)[1]) / 2
    return entropies


def entropy_horizon(entropies: np.ndarray) -> int:
    """Return how many actions come before the largest rise of the running mean."""
    rises = np.diff(np.cumsum(entropies) / np.arange(1, len(entropies) + 1))
    return max(SHORTEST, int(np.argmax(rises)) + 1) if len(rises) else 1
