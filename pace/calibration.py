"""PACE's threshold, from a task's training demonstrations."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pace.files import refuse_foreign
from pace.profiles import ORDER, WINDOW, Arms, ArmsLike, Kinematics, Profiler, as_actions, finite_number, parse_arms
from pace.robots import Robot
from pace.units import Scale, UnitsCheck
from pace_actions import JOINTS
from pace_storage import write_atomically

MIN_FRAMES = 20
FILE_FORMAT = 3  # format 1 has no scale, and format 2 has one without its `rest`
MAX_BYTES = 200_000_000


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
    scale: Scale | None = None
    task: str | None = None
    """The task that it belongs to, where its file says."""

    def save(self, path: str | Path) -> None:
        """Write it as JSON. An earlier calibration is replaced, and any other file is refused."""
        check_calibration_path(Path(path))
        write_atomically(Path(path), f"{json.dumps({'format': FILE_FORMAT, **asdict(self)})}\n".encode())

    @classmethod
    def load(cls, path: str | Path) -> Calibration:
        """Read a file that `save` wrote, or one in the format of PACE's authors."""
        try:
            stored = _read_json(Path(path))
            return _from_authors(stored) if "selector" in stored else _from_ours(stored)
        except KeyError as error:
            reason = f"it has no {error}"
        except (ValueError, TypeError) as error:
            reason = str(error)
        raise ValueError(f"{path} is not a file from `python -m pace calibrate --out` or PACE's authors: {reason}")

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

    def units_check(self, robot: Robot) -> UnitsCheck:
        """Return a function that refuses `robot`'s chunks if they are in other units than the demonstrations."""
        return UnitsCheck(self.scale, parse_arms(robot.arms))


def check_calibration_path(path: Path) -> None:
    """Raise ValueError if saving to `path` would replace anything but a calibration."""
    refuse_foreign(path, "a calibration", _loads)


def _loads(path: Path) -> bool:
    try:
        _from_ours(_read_json(path))
    except (ValueError, KeyError, TypeError):
        return False
    return True


def _read_json(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 10**6} MB")
    stored = json.loads(path.read_bytes())
    if not isinstance(stored, dict):
        raise ValueError("it holds no JSON object")
    return stored


def _from_ours(stored: dict[str, Any]) -> Calibration:
    if stored["format"] not in range(1, FILE_FORMAT + 1):
        raise ValueError(f"it has format {stored['format']!r}, and this release reads 1 to {FILE_FORMAT}")
    scale = stored.get("scale")
    return Calibration(
        threshold=finite_number("threshold", stored["threshold"]),
        percentile=finite_number("percentile", stored["percentile"], high=100),
        arms=parse_arms([[_whole("a column", column) for column in arm] for arm in stored["arms"]]),
        fps=finite_number("fps", stored["fps"]),
        smoothing=stored["smoothing"],
        space=stored["space"],
        scores=tuple(stored["scores"]),
        scale=None if scale is None else _scale(*scale),
        task=stored.get("task"),
        segments=_whole("segments", stored["segments"]),
        demonstrations=_whole("demonstrations", stored["demonstrations"]),
        columns=_whole("columns", stored["columns"]),
        min_distance=_whole("min_distance", stored["min_distance"]),
    )


def _from_authors(stored: dict[str, Any]) -> Calibration:
    """Their thresholds are all for ALOHA's joints."""
    selector = stored["selector"]
    smoothing = selector["smoothing_window"], selector["polynomial_order"]
    if smoothing != (WINDOW, ORDER):
        raise ValueError(f"its smoothing window and order are {smoothing}, and PACE here uses {WINDOW, ORDER}")
    return Calibration(
        threshold=finite_number("threshold", stored["threshold"]),
        percentile=finite_number("percentile", stored["percentile"], high=100),
        arms=JOINTS.arms,
        fps=finite_number("fps", selector["fps"]),
        smoothing=True,
        space="joint",
        scores=(),
        task=stored.get("task"),
        segments=0,
        demonstrations=0,
        columns=JOINTS.width,
        min_distance=_whole("min_distance", selector["min_distance"]),
    )


def _scale(least: object, greatest: object, rest: object = None) -> Scale:
    frames = None if rest is None else _whole("scale", rest)
    return Scale(finite_number("scale", least), finite_number("scale", greatest), frames)


def _whole(name: str, value: object) -> int:
    """Some programs write every JSON number with a decimal point."""
    if not (number := finite_number(name, value)).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    return int(number)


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
    scales: list[Scale] = []
    columns = 0
    for index, demonstration in enumerate(demonstrations):
        what = f"demonstration at index {index}"
        joints = as_actions(demonstration, what)
        speeds = profiler.speeds(joints, what)
        if len(joints) >= MIN_FRAMES:
            columns = joints.shape[1]
            scales.append(Scale.of(joints, profiler.arms))
            scores += _segment_scores(speeds, profiler)
    if not scales:
        raise ValueError(f"calibration needs a demonstration of at least {MIN_FRAMES} frames, and got none")
    if not scores:
        raise ValueError("no arm speeds up and slows down in these demonstrations; check `arms`")
    return Calibration(
        threshold=float(np.percentile(scores, percentile)),
        segments=len(scores),
        demonstrations=len(scales),
        percentile=percentile,
        arms=profiler.arms,
        columns=columns,
        fps=float(fps),
        smoothing=bool(smoothing),
        min_distance=int(min_distance),
        space="joint" if kinematics is None else "cartesian",
        scores=tuple(scores),
        scale=Scale.over(scales),
    )


def _segment_scores(speeds: np.ndarray, profiler: Profiler) -> list[float]:
    """Cut the faster arm's profile at its valleys; score each piece as its peak over its higher end."""
    profile = profiler.smooth(speeds[np.argmax(speeds.mean(axis=1))])
    cuts = [0, *profiler.valleys(profile), len(profile) - 1]
    scores = (profile[a : b + 1].max() - max(profile[a], profile[b]) for a, b in pairwise(cuts))
    return [float(score) for score in scores if score > 0]
