"""Run the most typical of several chunks: the plain medoid, and KeyStone's (arXiv 2605.08638)."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from pace.context import MAX_SAMPLES, Context, Prediction
from pace.profiles import finite_number, positive_integer

ROUNDS = 10  # of two-means


class Medoid:
    """Run the sample with the least summed distance to the others.

    Under a fixed horizon only the actions that will run are compared. Under any other rule, whole chunks are.
    """

    needs = ("samples",)

    def __init__(self, samples: int = 20) -> None:
        self.samples = positive_integer("samples", samples)
        if not 3 <= samples <= MAX_SAMPLES:
            raise ValueError(f"samples must be from 3 to {MAX_SAMPLES}, not {samples}")

    def choose(self, context: Context) -> Prediction:
        found = context.predict(self.samples)
        chunks = np.array([one.chunk for one in found])
        if context.fixed_horizon:
            stale = min(context.delay, chunks.shape[1] - 1)
            chunks = chunks[:, stale : stale + max(context.fixed_horizon, stale)]
        return found[self.select(chunks.reshape(len(chunks), -1))]

    def select(self, points: np.ndarray) -> int:
        """Return the index of one of the (N, F) points. A tie goes to the lowest."""
        return int(cdist(points, points).sum(axis=1).argmin())


class KeyStone(Medoid):
    """If the medoid lies more than `guard` median distances from the mean, the samples form two groups. Then run the
    larger group's medoid."""

    def __init__(self, samples: int = 5, guard: float = 0.3) -> None:
        super().__init__(samples)
        self.guard = finite_number("guard", guard)

    def select(self, points: np.ndarray) -> int:
        medoid = super().select(points)
        distances = cdist(points, points)[np.triu_indices(len(points), 1)]
        median = np.quantile(distances, 0.5, method="lower")
        if np.linalg.norm(points[medoid] - points.mean(axis=0)) <= self.guard * median:
            return medoid
        groups = _two_means(points)
        members = np.flatnonzero(groups == np.bincount(groups).argmax())
        return int(members[super().select(points[members])])


def _two_means(points: np.ndarray) -> np.ndarray:
    """Return each point's group, starting from the first two points."""
    centres = points[:2].copy()
    for _ in range(ROUNDS):
        groups = cdist(points, centres).argmin(axis=1)
        for group in np.unique(groups):
            centres[group] = points[groups == group].mean(axis=0)
    return cdist(points, centres).argmin(axis=1)
