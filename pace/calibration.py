"""PACE's threshold, from a task's training demonstrations."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from pace.profiles import Arms, ArmsLike, Kinematics, Profiler, finite_number

MIN_FRAMES = 20


@dataclass(frozen=True)
class Calibration:
    """A threshold, with the settings under which it holds."""

    threshold: float
    segments: int
    demonstrations: int
    percentile: float
    arms: Arms
    fps: float
    smoothing: bool
    min_distance: int
    space: str  # "joint" or "cartesian"
    scores: tuple[float, ...] = field(repr=False)


def calibrate(
    demonstrations: Iterable[ArrayLike],
    *,
    percentile: float = 5.0,
    arms: ArmsLike | None = None,
    fps: float = 50.0,
    smoothing: bool = True,
    min_distance: int = 10,
    kinematics: Kinematics | None = None,
) -> Calibration:
    """Calibrate from (T, D) joint trajectories, read one at a time. The other keywords are `Pace`'s."""
    percentile = finite_number("percentile", percentile, high=100)
    profiler = Profiler.of(arms, fps, smoothing, min_distance, kinematics)
    scores: list[float] = []
    used = 0
    for index, demonstration in enumerate(demonstrations):
        speeds = profiler.speeds(demonstration, f"demonstration at index {index}")
        if speeds.shape[1] + 1 >= MIN_FRAMES:
            used += 1
            scores += _segment_scores(speeds, profiler)
    if not used:
        raise ValueError(f"calibration needs a demonstration of at least {MIN_FRAMES} frames, and got none")
    if not scores:
        raise ValueError("no arm speeds up and slows down in these demonstrations; check `arms`")
    return Calibration(
        threshold=float(np.percentile(scores, percentile)),
        segments=len(scores),
        demonstrations=used,
        percentile=percentile,
        arms=profiler.arms,
        fps=float(fps),
        smoothing=bool(smoothing),
        min_distance=int(min_distance),
        space="joint" if kinematics is None else "cartesian",
        scores=tuple(scores),
    )


def _segment_scores(speeds: np.ndarray, profiler: Profiler) -> list[float]:
    """Cut the faster arm's profile at its valleys; score each piece as its peak over its higher end."""
    profile = profiler.smooth(speeds[np.argmax(speeds.mean(axis=1))])
    cuts = [0, *profiler.valleys(profile), len(profile) - 1]
    scores = (profile[a : b + 1].max() - max(profile[a], profile[b]) for a, b in pairwise(cuts))
    return [float(score) for score in scores if score > 0]
