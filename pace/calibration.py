"""PACE's threshold, from a task's training demonstrations."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pace.profiles import Arms, ArmsLike, Kinematics, Profiler, finite_number, parse_arms
from pace.robots import Robot

MIN_FRAMES = 20
FILE_FORMAT = 1


@dataclass(frozen=True)
class Calibration:
    """A threshold, with the settings under which it holds."""

    threshold: float
    segments: int
    demonstrations: int
    percentile: float
    arms: Arms
    columns: int  # of the demonstrations
    fps: float
    smoothing: bool
    min_distance: int
    space: str  # "joint" or "cartesian"
    scores: tuple[float, ...] = field(repr=False)

    def save(self, path: str | Path) -> None:
        Path(path).write_text(json.dumps({"format": FILE_FORMAT, **asdict(self)}) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Calibration:
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["format"] != FILE_FORMAT:
                raise ValueError(f"it has format {stored['format']!r}, and this release reads {FILE_FORMAT}")
            values = {name: stored[name] for name in cls.__dataclass_fields__}
            finite_number("threshold", values["threshold"])
            values.update(arms=parse_arms(values["arms"]), scores=tuple(values["scores"]))
            return cls(**values)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is not a file from `python -m pace calibrate --out`: {error!r}") from None

    def check(self, robot: Robot, **settings: object) -> None:
        """Raise ValueError unless the threshold holds for `robot` and for `settings`, named as the fields are."""
        arms = parse_arms(robot.arms)
        # A data set's states may keep the same joints in other columns than the policy's actions do.
        alike = self.columns != robot.columns and list(map(len, self.arms)) == list(map(len, arms))
        wanted = {"arms": self.arms if alike else arms, "fps": robot.fps, **settings}
        wrong = [
            f"{name}={getattr(self, name)}, not {value}"
            for name, value in wanted.items()
            if getattr(self, name) != value
        ]
        if wrong:
            raise ValueError(f"the calibration was made with {'; '.join(wrong)}; calibrate again with these settings")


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
    used = columns = 0
    for index, demonstration in enumerate(demonstrations):
        speeds = profiler.speeds(demonstration, f"demonstration at index {index}")
        if speeds.shape[1] + 1 >= MIN_FRAMES:
            used, columns = used + 1, np.shape(demonstration)[1]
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
        columns=columns,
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
