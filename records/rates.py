"""The 95% interval on a success rate, which sweeps and reports both print. See docs/analysis.md."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

Z = NormalDist().inv_cdf(0.975)
Tally = tuple[Sequence[float], Sequence[int]]
"""One task's successes in each scene, and its episodes in each."""


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def wilson(share: float, size: float) -> Estimate:
    """Return Wilson's interval. Unlike SciPy's, it takes an effective size that is not a whole number."""
    centre = share + Z**2 / (2 * size)
    half = Z * math.sqrt(share * (1 - share) / size + (Z / (2 * size)) ** 2)
    low, high = ((centre + sign * half) / (1 + Z**2 / size) for sign in (-1, 1))
    return Estimate(share, max(0.0, min(low, share)), min(1.0, max(high, share)))


def rate(tasks: Sequence[Tally]) -> Estimate:
    """Return the mean over tasks of a success rate, as a fraction."""
    shares = [sum(successes) / sum(episodes) for successes, episodes in tasks]
    sizes = [_effective_size(*task) for task in tasks]
    if len(tasks) == 1:
        return wilson(shares[0], sizes[0])
    # Tasks at 0 or 100% show no spread, so four imaginary episodes are shared among them (Price and Bonett).
    padded = [(p * n + 2 / len(tasks)) / (n + 4 / len(tasks)) for p, n in zip(shares, sizes, strict=True)]
    variance = sum(p * (1 - p) / (n - 1) if n >= 2 else 0.25 / n for p, n in zip(padded, sizes, strict=True))
    stratified = fmean(padded) * (1 - fmean(padded)) / variance
    return wilson(fmean(shares), len(tasks) ** 2 * max(stratified, 1 / sum(1 / size for size in sizes)))


def _effective_size(successes: Sequence[float], counts: Sequence[int]) -> float:
    """Return how many independent episodes would say as much: from one a scene up to all of them."""
    episodes, scenes = sum(counts), len(counts)
    share, fewest = sum(successes) / episodes, episodes**2 / sum(count**2 for count in counts)
    if scenes < 2 or share in (0, 1):
        return fewest
    squares = sum((won - share * count) ** 2 for won, count in zip(successes, counts, strict=True))
    # One imaginary scene whose repeats all agree keeps a handful of failures from passing as independent.
    size = episodes / scenes
    design_effect = (squares * scenes / (scenes - 1) + size**2) / (episodes * share * (1 - share) + size)
    return min(max(episodes / design_effect, fewest), episodes)
