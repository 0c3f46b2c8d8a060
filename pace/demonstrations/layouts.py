"""The folder layouts that RoboTwin's tools write, and what any path says of its task."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

# How the path of a folder or a Zarr store ends. The first that fits holds.
LAYOUTS = (
    "({setting}/)?{task}/{robot}/data",  # recordings of RoboTwin's main branch
    "{task}/{setting}/data",  # recordings of RoboTwin 2.0, and `runners.export`
    "sim-{task}/{setting}-{count}",  # ACT, DexVLA and TinyVLA
    "{task}-{setting}(-{count})?",  # pi0, pi05, RDT and GO1; the stores of Diffusion Policy and DP3
    "{task}/(?=demo_){setting}",  # converted data, kept as the recordings were
)
# Folders that only divide one data set: one for each episode, and LeRobot's chunks.
PARTS = re.compile(r"(/episode[-_]?\d+|(/data)?/chunk-\d+)$")
ROBOTS = "aloha[-_]agilex|arx[-_]x5|franka[-_]panda|piper|ur5[-_]wsg"
OFFICIAL_SETTING = re.compile(r".*(?P<setting>demo_(clean|randomized))(?!_?[a-z])")


@dataclass(frozen=True)
class Origin:
    """What a path says of the demonstrations in it. Files of one origin are one data set."""

    folder: Path
    """Or the store or file, if that is a data set by itself."""
    tasks: tuple[str, ...] = ()
    """RoboTwin's tasks in the innermost name that has any."""
    is_certain: bool = False
    """Whether a layout or the data set's own name gives one task. A folder further up may be named for anything."""
    is_inherited: bool = False
    """Whether nothing names the tasks but a folder further up, in the path that the user gave."""
    setting: str | None = None
    """The task config, if it is named below the path that the user gave."""


_own_task: ContextVar[tuple[str, ...]] = ContextVar("own_task", default=())


@contextmanager
def knowing_task(name: str | None) -> Iterator[None]:
    """Context manager in which a user's own task is recognised in paths, as RoboTwin's are."""
    token = _own_task.set((name,) if name and name not in _official_tasks() else ())
    try:
        yield
    finally:
        _own_task.reset(token)


def robotwin_tasks() -> tuple[str, ...]:
    return _official_tasks() + _own_task.get()


@cache
def _official_tasks() -> tuple[str, ...]:
    """Return the names of the task configs, which are installed beside this package."""
    folder = Path(__file__).resolve().parents[2] / "configs" / "task"
    names = sorted(path.stem for path in folder.glob("*.yaml"))
    if not names:
        raise FileNotFoundError(f"{folder} is missing or empty; install pace-bench again")
    return tuple(names)


def origin_of_folder(folder: Path, given: Path) -> Origin:
    """Both paths are absolute. A link whose own path names no task has that of its target."""
    origin = _origin(Path(PARTS.sub("", folder.as_posix())), given)
    target = Path(os.path.realpath(origin.folder))
    if origin.tasks or target == origin.folder:
        return origin
    return replace(_origin(target, target), folder=origin.folder, setting=origin.setting)


def origin_of_file(file: Path, folder: Origin, given: Path) -> Origin:
    """A file has its folder's origin, unless it is a store or its own name says more."""
    tasks = tasks_in(file.stem)
    if file.is_dir() or (tasks and OFFICIAL_SETTING.match(file.stem)):
        name = file.with_suffix("") if file.suffix.lower() == ".zarr" or file.is_file() else file
        return replace(origin_of_folder(name, given), folder=file)
    if tasks and tasks != folder.tasks:
        return replace(folder, tasks=tasks, is_certain=len(tasks) == 1, is_inherited=False)
    return folder


def _origin(folder: Path, given: Path) -> Origin:
    text = folder.as_posix()
    innermost = next(filter(None, map(tasks_in, reversed(folder.parts))), ())
    layout = _layout(text)
    if layout and innermost != (layout["task"],):  # as in place_shoe/click_bell/data
        layout = None
    named = layout if layout and layout["setting"] else OFFICIAL_SETTING.match(text)
    is_open = named is not None and named.start("setting") > len(given.as_posix())
    is_certain = layout is not None or len(tasks_in(folder.name)) == 1
    is_inherited = not is_certain and not any(map(tasks_in, folder.parts[len(given.parts) :]))
    return Origin(folder, innermost, is_certain, is_inherited, named["setting"] if named and is_open else None)


def _layout(text: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.search(text) for pattern in _layout_patterns(robotwin_tasks()))), None)


def tasks_in(name: str) -> tuple[str, ...]:
    """Return RoboTwin's tasks that stand in a file's or folder's name, as whole words."""
    words = re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())  # also parting CamelCase
    return tuple(sorted(set(_task_pattern(robotwin_tasks()).findall(words))))


@cache
def _task_pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    longest_first = sorted(names, key=len, reverse=True)  # shake_bottle begins another task's name
    return re.compile(rf"(?<![a-z])(?:{'|'.join(longest_first)})(?![a-z])")


@cache
def _layout_patterns(names: tuple[str, ...]) -> list[re.Pattern[str]]:
    tasks = "|".join(names)
    fields = {
        "task": f"(?P<task>{tasks})",
        "setting": f"(?!(?:{tasks})/)(?P<setting>[A-Za-z][^/]*?)",
        "robot": f"(?i:{ROBOTS})",
        "count": r"\d+",
    }
    return [re.compile(f"/{layout.format(**fields)}$") for layout in LAYOUTS]
