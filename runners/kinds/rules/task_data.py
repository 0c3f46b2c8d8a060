"""Find one task's demonstrations or calibration under the path that a user gave for all tasks."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from pace import ALOHA
from pace.demonstrations import Request, choose, read_choice
from pace.demonstrations.layouts import knowing_task, tasks_in
from pace.extras import missing
from pace.profiles import parse_arms
from pace_actions import JOINTS
from runners.errors import UsageError
from runners.kinds.base import TaskContext
from runners.kinds.options import ARM_SIZES, CalibrationOptions


def calibration_file(path: Path, task: str) -> Path:
    if not path.exists():
        raise UsageError(f"{path} does not exist")
    if path.is_dir() and not (path / f"{task}.json").is_file():
        raise UsageError(f"{path} has no {task}.json")
    with knowing_task(task):
        named = () if path.is_dir() else tasks_in(path.stem)
    if named and task not in named:
        raise UsageError(f"{path} is named after {named[0]}, not {task}; name a file or folder that has {task}'s")
    return path / f"{task}.json" if path.is_dir() else path


def require_one_each(given: CalibrationOptions, tasks: Sequence[str], setting: str) -> None:
    """One task's demonstrations say nothing of another's threshold. They are read now, before any work starts."""
    several = len(tasks) > 1
    for task in tasks:
        if given.file and calibration_file(given.file, task) == given.file and several:
            raise UsageError(f"several tasks need a calibration each: {given.file} has none for {task}")
        if given.demos:
            try:
                for _ in _demonstrations(given, task, setting, needs_name=several):
                    pass
            except ValueError as error:
                raise UsageError(f"cannot calibrate {task}: {error}") from None
            except ModuleNotFoundError as error:
                raise UsageError(f"cannot calibrate {task}: {missing('readers', error.name)}") from None


async def calibrated(
    context: TaskContext,
    given: CalibrationOptions,
    made_by: object,
    calibrate: Callable[[Iterable[np.ndarray], str], tuple[float, str]],
) -> tuple[float, str]:
    """Return the threshold and the note that `calibrate` makes of some demonstrations and a name for their source.

    Those of the expert take minutes to record, so their result is cached under `made_by`.
    """

    async def from_the_expert() -> list[Any]:
        return list(calibrate([states for states, _ in await context.demonstrations()], "expert demonstrations"))

    try:
        if given.demos is None:
            threshold, note = await context.calibrated(made_by, from_the_expert)
        else:
            threshold, note = calibrate(
                _demonstrations(given, context.task, context.sim.task_config), "calibration.demos"
            )
    except UsageError:
        raise
    except ValueError as error:
        raise UsageError(f"cannot calibrate {context.task}: {error}") from None
    return threshold, note


def _demonstrations(
    given: CalibrationOptions, task: str, setting: str, needs_name: bool = False
) -> Iterator[np.ndarray]:
    """Yield the task's episodes, with their joints in ALOHA's columns."""
    assert given.demos is not None
    arms = None if given.arms is None else parse_arms(given.arms)
    request = Request(
        given.key,
        arms,
        given.task,
        given.allow_jumps,
        given.all_folders,
        purpose=task,
        setting=setting,
        needs_name=needs_name,
        arm_sizes=ARM_SIZES,
        spell=partial(_override, task),
    )
    with knowing_task(task):
        choice = choose(given.demos, request)
    for joints in read_choice(choice, request):
        if arms is None:
            yield joints
        else:
            in_place = np.zeros((len(joints), ALOHA.columns))
            in_place[:, list(chain(*JOINTS.arms))] = joints[:, list(chain(*arms))]
            yield in_place


def _override(task: str, name: str, value: str | None = None) -> str:
    """Spell a reader's option as a sweep takes it, quoted for the shell. A path is made to serve every task."""
    key = "calibration.demos" if name == "path" else f"calibration.{name}"
    if value is None:
        return key
    if name == "path":
        value = "${task.name}".join(value.rsplit(task, 1))
        if "," in value:  # which Hydra would sweep over
            value = f'"{value}"'
    return shlex.quote(f"{key}={value}")
