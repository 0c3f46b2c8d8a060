"""Where a PACE job's threshold comes from."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from envs.catalog import STEP_LIMITS
from pace import ALOHA, Calibration, calibrate
from pace.profiles import Kinematics
from pace.rivals import above_ringing
from policies.starter.recipe import Recipe
from runners.components import label
from runners.grid import group_config
from runners.specs import JobSpec, UsageError

PROFILE = ("space", "smoothing", "min_distance")  # the options that a threshold depends on


@dataclass(frozen=True)
class Threshold:
    value: float
    source: str


def known_threshold(job: JobSpec) -> Threshold | None:
    """Return the threshold unless it has to be calibrated, and refuse a job for which there is no way to one."""
    options, given = job.rule.options, job.calibration
    if options["threshold"] is not None:
        return Threshold(options["threshold"], "rule.threshold")
    if given.file is not None:
        return _from_file(job, _for_task(given.file, job.bench.task, ".json"))
    if given.demos is not None:
        _for_task(given.demos, job.bench.task)
        return None
    if job.bench.setup == "starter" or isinstance(job.bench.policy, Recipe):
        return None
    published = group_config("task", job.bench.task)["published_thresholds"]
    defaults = group_config("rule", "pace")
    if options["percentile"] not in published or any(options[name] != defaults[name] for name in (*PROFILE, "floor")):
        raise UsageError(
            f"no published threshold fits {label(job)}, which needs its own calibration: "
            "pass calibration.demos=DIR, with the policy's training demonstrations in a folder for each task"
        )
    return Threshold(published[options["percentile"]], "published")


async def find_threshold(
    job: JobSpec, own_demonstrations: Callable[[], Awaitable[list[np.ndarray]]], kinematics: Callable[[], Kinematics]
) -> Threshold:
    if known := known_threshold(job):
        return known
    options, folder = job.rule.options, job.calibration.demos
    try:
        demonstrations = _read(_for_task(folder, job.bench.task)) if folder else await own_demonstrations()
        calibration = calibrate(
            demonstrations,
            percentile=options["percentile"],
            smoothing=options["smoothing"],
            min_distance=options["min_distance"],
            kinematics=kinematics() if options["space"] == "cartesian" else None,
        )
    except ValueError as error:
        raise UsageError(f"cannot calibrate {job.bench.task}: {error}") from None
    return _threshold(job, calibration, "calibration.demos" if folder else "expert demonstrations")


def refuse_shared_calibration(jobs: tuple[JobSpec, ...]) -> None:
    """One task's demonstrations say nothing of another's threshold."""
    users: dict[Path, str] = {}
    for job in jobs:
        for path, suffix in (job.calibration.demos, ""), (job.calibration.file, ".json"):
            task = job.bench.task
            if path and job.rule.is_builtin("pace") and users.setdefault(_for_task(path, task, suffix), task) != task:
                raise UsageError(f"several tasks need a calibration each: {path} has no {task}{suffix}")


def _for_task(path: Path, task: str, suffix: str = "") -> Path:
    if (own := path / f"{task}{suffix}").exists():
        return own
    if not path.exists():
        raise UsageError(f"{path} does not exist")
    if path.is_dir() and (suffix or any((path / other).exists() for other in STEP_LIMITS)):
        raise UsageError(f"{path} has no {task}{suffix}")
    return path


@lru_cache(maxsize=1)
def _read(path: Path) -> list[np.ndarray]:
    from pace.demonstrations import read_demonstrations

    return list(read_demonstrations(path))


def _from_file(job: JobSpec, path: Path) -> Threshold:
    wanted = {name: job.rule.options[name] for name in (*PROFILE, "percentile")}
    try:
        calibration = Calibration.load(path)
        calibration.check(ALOHA, **wanted)
    except ValueError as error:
        raise UsageError(f"{path} does not fit {label(job)}: {error}") from None
    return _threshold(job, calibration, "calibration.file")


def _threshold(job: JobSpec, calibration: Calibration, source: str) -> Threshold:
    if (floor := job.rule.options["floor"]) is not None:
        calibration = above_ringing(calibration, floor)
    # Rounded, so that a last-bit difference between machines does not make another job.
    value = float(f"{calibration.threshold:.9g}")
    return Threshold(value, f"{source} ({calibration.demonstrations}, {calibration.segments} segments)")
