"""Frames as a file has them, and how their labels part them into episodes. Every format is read into this."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from pace.demonstrations.request import Request

MAX_VALUES = 50_000_000  # in one file: 20 hours of 14 joints at 50 Hz

_SUFFIX = r"( ?(index|idx|id|number|num|no|nr|name))?"
EPISODE = re.compile(rf"(episode|ep|demo|demonstration|trajectory|traj|rollout|trial|run){_SUFFIX}")
TASK = re.compile(rf"task{_SUFFIX}")
CLOCK = re.compile(rf"(frame|step|index|idx|t|time ?(stamp|step)?){_SUFFIX}( ?([mun]?s|sec|seconds))?|unnamed 0|")


def plain(name: str) -> str:
    """Return a name's words in lower case, so that `Episode_No.` and `episode no` are alike."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def is_label(name: str) -> bool:
    """Say whether a column of this name tells a frame's episode, task or time."""
    return any(kind.fullmatch(plain(name)) for kind in (EPISODE, TASK, CLOCK))


@dataclass(frozen=True)
class Episode:
    values: np.ndarray  # (T, D)
    names: tuple[str, ...]
    task: tuple[str, ...]
    """The task's name, and then whatever else the file calls it. Empty if the file does not say."""
    first_frame: int
    """Where it starts in the table, counted from 0."""


@dataclass(frozen=True)
class Table:
    values: np.ndarray  # (frames, D)
    names: tuple[str, ...] = ()
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Columns for which `is_label` holds, with one entry per frame."""
    task_names: Mapping[str, str] = field(default_factory=dict)
    """What the entries of a task column stand for."""

    def __post_init__(self) -> None:
        if self.values.ndim != 2 or self.values.dtype.kind not in "iuf" or not self.values.size:
            raise ValueError(
                f"joints are a (frames, columns) array of numbers, not {self.values.shape} {self.values.dtype}"
            )

    def episodes(self, by_task: bool = True) -> Iterator[Episode]:
        """Part the frames by their labels, and wherever a clock starts again."""
        tasks = self._columns(TASK)
        clocks = [clock.astype(float) for clock in self._columns(CLOCK) if clock.dtype.kind in "iuf"]
        for group in _groups(self._columns(EPISODE) + (tasks if by_task else []), len(self.values)):
            for rows in _recordings(group, clocks):
                called = [str(column[rows[0]]) for column in tasks]
                named = [self.task_names[label] for label in called if label in self.task_names]
                yield Episode(self.values[rows], self.names, (*named, *called), int(rows[0]))

    def _columns(self, kind: re.Pattern[str]) -> list[np.ndarray]:
        return [column for name, column in self.labels.items() if kind.fullmatch(plain(name))]


def _groups(columns: list[np.ndarray], frames: int) -> list[np.ndarray]:
    """Return the rows that agree in every column, keeping their order."""
    if not columns:
        return [np.arange(frames)]
    codes = np.array([np.unique(column, return_inverse=True)[1] for column in columns])
    order = np.lexsort(codes)
    return np.split(order, np.flatnonzero(np.diff(codes[:, order]).any(axis=0)) + 1)


def _recordings(rows: np.ndarray, clocks: list[np.ndarray]) -> list[np.ndarray]:
    """Order the rows by a clock that ticks evenly, and cut them where any clock goes back to its start."""
    clocks = [clock for clock in clocks if len(rows) > 1 and np.isfinite(clock[rows]).all()]
    for clock in clocks:
        ticks = np.diff(np.sort(clock[rows]))
        if ticks.min() > np.median(ticks) / 2:  # the times of several recordings would repeat, or nearly
            rows = rows[np.argsort(clock[rows])]
            break
    restarts = np.zeros(len(rows) - 1, bool)
    for clock in clocks:
        ticks = np.diff(times := clock[rows])
        if np.count_nonzero(ticks < 0) > 1 + len(rows) / 4:
            raise ValueError("its rows are not in order of time; sort them by episode and then by time")
        restarts |= (ticks < 0) & (times[1:] <= times.min() + np.median(ticks) / 2)
    return np.split(rows, np.flatnonzero(restarts) + 1)


def check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise ValueError(
            f"it holds {values:,} values, above the limit of {MAX_VALUES:,} per file; is the key that of the joints?"
        )


def no_key(wanted: str, names: list[str], request: Request) -> ValueError:
    if not names:
        return ValueError(f"it has no {wanted}, and nothing else that could be joints")
    return ValueError(f"it has no {wanted}; choose with {request.spell('key')} from: {', '.join(names[:40])}")
