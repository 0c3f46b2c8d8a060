"""Intervals and tests on plain arrays. docs/analysis.md gives the methods and the measured coverage.

Tasks are fixed and weigh the same. Scenes are the sampled unit: a scene's repeats are not independent.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from records import rates
from records.rates import Estimate, Z, wilson

Z_POWER = float(special.ndtri(0.8))
RESAMPLES = 2000
QUANTILES = np.linspace(0, 1, RESAMPLES)
MIN_FREEDOM = 4  # fewer scenes than this, beyond each task's first, say too little about their own spread
FEWEST_DISAGREEMENTS = 6  # that can reach p < 0.05
BLOCK = 1_000_000  # scenes drawn at a time, which bounds memory
EXACT_SUMS, SIGN_DRAWS = 4096, 20_000  # the most sums that a sign-flip test lists, and how many it draws beyond that


@dataclass(frozen=True)
class Difference(Estimate):
    p: float
    standard_error: float


@dataclass(frozen=True, eq=False)
class Scenes:
    """One task's measurements, summed by scene."""

    totals: np.ndarray  # (scenes,)
    counts: np.ndarray  # (scenes,) episodes in each total
    seeds: np.ndarray  # (scenes,)

    @classmethod
    def of(cls, values: ArrayLike, scenes: ArrayLike | None = None) -> Scenes:
        """Sum (episodes,) `values` by their scene. Without `scenes`, each episode is its own."""
        array = np.asarray(values, dtype=np.float64)
        seeds, index = np.unique(np.arange(len(array)) if scenes is None else scenes, return_inverse=True)
        return cls(np.bincount(index, array), np.bincount(index), seeds)

    @classmethod
    def joined(cls, parts: Sequence[Scenes]) -> Scenes:
        """Take several measurements of one task as repeats of its scenes."""
        seeds = np.concatenate([part.seeds for part in parts])
        totals = cls.of(np.concatenate([part.totals for part in parts]), seeds)
        return cls(totals.totals, cls.of(np.concatenate([part.counts for part in parts]), seeds).totals, totals.seeds)

    @cached_property
    def mean(self) -> float:
        return float(self.totals.sum() / self.counts.sum())


def rate(tasks: Sequence[Scenes]) -> Estimate:
    """Return the mean over tasks of a success rate, as a fraction."""
    return rates.rate([(task.totals.tolist(), task.counts.tolist()) for task in tasks])


def mean(tasks: Sequence[Scenes]) -> Estimate:
    """Return the mean over tasks of a measurement, with Student's interval at Welch's degrees of freedom.

    With too few scenes, or a task that has only one, the interval is NaN.
    """
    value, sizes = float(np.mean([task.mean for task in tasks])), np.array([len(task.counts) for task in tasks])
    if sizes.min() < 2 or sizes.sum() - len(tasks) < MIN_FREEDOM:
        return Estimate(value, math.nan, math.nan)
    squares = [np.sum((task.totals - task.mean * task.counts) ** 2) / task.counts.sum() ** 2 for task in tasks]
    variances = np.array(squares) * sizes / (sizes - 1)
    if not variances.any():
        return Estimate(value, value, value)
    freedom = variances.sum() ** 2 / np.sum(variances**2 / (sizes - 1))
    half = float(special.stdtrit(freedom, 0.975)) * math.sqrt(variances.sum()) / len(tasks)
    return Estimate(value, value - half, value + half)


def resample(samples: Sequence[Scenes], rng: np.random.Generator) -> np.ndarray:
    """Return (samples, RESAMPLES) means, each over scenes drawn with replacement.

    The samples are measurements of one task, of equally many scenes. They share the draws, which are the
    slow part.
    """
    totals, counts = np.stack([s.totals for s in samples]), np.array([s.counts for s in samples], dtype=float)
    scenes = totals.shape[1]
    block = max(1, BLOCK // scenes)
    uniform = (counts == counts[:, :1]).all()  # then every draw has as many episodes
    means = []
    for start in range(0, RESAMPLES, block):
        rows = min(block, RESAMPLES - start)
        drawn = rng.integers(scenes, size=(rows, scenes)) + scenes * np.arange(rows)[:, None]
        times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(rows, scenes).T.astype(float)
        means.append((totals @ times) / (scenes * counts[:, :1] if uniform else counts @ times))
    return np.concatenate(means, axis=1)


def paired_difference(
    tasks: Sequence[Scenes], rng: np.random.Generator, *, binary: bool, resampled: Sequence[np.ndarray] | None = None
) -> Difference:
    """Return the mean over tasks of episode-by-episode differences between two rules.

    `binary` says that they are differences in success: −1, 0 or 1. Pass each task's `resample` as
    `resampled` to reuse it. With too few scenes, the interval and the standard error are NaN.
    """
    value, p = float(np.mean([task.mean for task in tasks])), _sign_flip_p(tasks, binary=binary)
    sizes = np.array([[len(task.counts)] for task in tasks])
    freedom = int(sizes.sum()) - len(tasks)
    if freedom < MIN_FREEDOM:
        return Difference(value, math.nan, math.nan, p, math.nan)
    draws = np.stack(resampled or [resample([task], rng)[0] for task in tasks])
    if binary:
        # Rules that never disagreed would get an interval of no width. Half a won and half a lost scene,
        # shared among the tasks and randomly weighted, stand for the disagreements not yet seen.
        won, lost = rng.standard_gamma(0.5 / len(tasks), size=(2, *draws.shape))
        draws = (draws * sizes + won - lost) / (sizes + won + lost)
    means = draws.mean(axis=0)
    # Hesterberg's expanded percentiles: plain ones are too narrow for few scenes.
    tail = special.ndtr(special.stdtrit(freedom, 0.025) * math.sqrt(sizes.sum() / freedom))
    low, high = np.interp([tail, 1 - tail], QUANTILES, np.sort(means))  # as np.quantile, in a third of its time
    return Difference(value, min(float(low), value), max(float(high), value), p, float(means.std()))


def _sign_flip_p(tasks: Sequence[Scenes], *, binary: bool) -> float:
    """Test whether each scene's difference could as well have had the other sign (two-sided).

    Terms of one size sum to a binomial. The commonest size is left to its distribution function, and the sums
    of the others are listed or, if too many, drawn. With one size this is McNemar's exact test.
    """
    terms = np.concatenate([task.totals / task.counts.sum() for task in tasks])
    terms = terms[terms != 0]
    if not len(terms):
        return 1.0
    terms = terms / np.abs(terms).max()
    sizes, counts = np.unique(np.abs(terms).round(12).clip(1e-12), return_counts=True)
    commonest = counts.argmax()
    others = zip(np.delete(sizes, commonest), np.delete(counts, commonest), strict=True)
    sums, chances, least = np.zeros(1), np.ones(1), 0.0
    if np.log(np.delete(counts, commonest) + 1).sum() <= math.log(EXACT_SUMS):
        for size, count in others:
            positive = np.arange(count + 1)
            sums = np.add.outer(sums, size * (2 * positive - count)).ravel()
            chances = np.outer(chances, np.diff(special.bdtr(positive, count, 0.5), prepend=0)).ravel()
    elif binary:
        rng = np.random.default_rng(0)
        sums = sum((size * (2 * rng.binomial(count, 0.5, SIGN_DRAWS) - count) for size, count in others), sums)
        sums, chances, least = np.r_[sums, -sums], np.full(2 * SIGN_DRAWS, 0.5 / SIGN_DRAWS), 1 / SIGN_DRAWS
    else:  # a measurement with many different values
        return 2 * float(special.ndtr(-abs(terms.sum()) / math.sqrt((terms**2).sum())))
    size, count = sizes[commonest], counts[commonest]
    # The most terms of that size that may be negative, if the total is to reach the one observed.
    negative = np.floor((count - (abs(terms.sum()) - sums) / size) / 2 + 1e-6)
    tails = np.r_[0, special.bdtr(np.arange(count + 1), count, 0.5)]
    return float(np.clip(2 * chances @ tails[negative.clip(-1, count).astype(int) + 1], least, 1))


def across_trainings(pooled: Estimate, values: Sequence[float], limits: tuple[float, float] = (0, 1)) -> Estimate:
    """Return the mean of `values`, one per training run, with an interval that covers their spread.

    `pooled` takes the runs as repeats of each scene, so its interval covers the choice of scenes. Student's
    interval on `values` covers the choice of runs. The two half-widths add in quadrature.
    """
    mean = float(np.mean(values))
    spread = float(special.stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1)) / math.sqrt(len(values))
    below, above = math.hypot(pooled.value - pooled.low, spread), math.hypot(pooled.high - pooled.value, spread)
    return Estimate(mean, *map(float, np.clip([mean - below, mean + above], *limits)))


def unpaired_difference(first: ArrayLike, second: ArrayLike) -> tuple[Estimate, float]:
    """Return Newcombe's interval and Fisher's p for two sets of independent 0/1 trials."""
    from scipy.stats import fisher_exact  # slow to import, and only a trial sheet needs it

    samples = [np.asarray(trials, dtype=bool) for trials in (first, second)]
    a, b = (wilson(float(sample.mean()), len(sample)) for sample in samples)
    value = a.value - b.value
    low = value - math.hypot(a.value - a.low, b.high - b.value)
    high = value + math.hypot(a.high - a.value, b.value - b.low)
    p = fisher_exact([[sample.sum(), (~sample).sum()] for sample in samples])[1]
    return Estimate(value, low, high), float(p)


def holm(p_values: ArrayLike) -> np.ndarray:
    """Return Holm's step-down corrected p-values, in the order given."""
    p = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(p, kind="stable")
    corrected = np.empty_like(p)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1.0)


def episodes_needed(difference: float, standard_error: float, episodes: int) -> int:
    """Return the paired episodes that detect `difference` 80% of the time at the 5% level.

    Both are fractions. `standard_error` is what a pilot of `episodes` gave, with as many repeats per scene.
    """
    if not difference > 0:
        raise ValueError(f"the difference to resolve must be above 0, not {difference!r}")
    # However well the pilot's rules agreed, rules that differ by d must disagree on at least that share.
    variance = max(episodes * standard_error**2, difference * (1 - difference))
    return max(math.ceil(variance * ((Z + Z_POWER) / difference) ** 2), FEWEST_DISAGREEMENTS)
