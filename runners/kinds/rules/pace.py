"""`rule=pace` and its variants, and where their thresholds come from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import yaml
from pydantic import Field, StrictBool

from envs.robotwin.source import simulator_imports
from envs.settings import SimSettings
from pace import ALOHA, Calibration, Pace, calibrate
from pace.profiles import Kinematics
from pace.rivals import ActivePace, above_ringing
from pace_actions import END_EFFECTORS, JOINTS, ActionSpace
from runners.errors import UsageError
from runners.fingerprint.revisions import Part
from runners.kinds.base import StageKind, TaskContext
from runners.kinds.options import CalibrationOptions, Count, Share
from runners.kinds.rules import task_data
from runners.paths import CONFIGS

TAGS = {
    "space": "{}",
    "smoothing": "raw",
    "min_distance": "d{}",
    "percentile": "rho{:g}",
    "max_horizon": "max{}",
    "threshold": "t{:g}",
    "idle_ratio": "active{:g}",
    "floor": "floor{:g}",
}
PRESETS = {"active0.1": "active", "floor0.05": "floor"}
PROFILE = {"space", "smoothing", "min_distance"}  # the options that a threshold depends on


class PaceRule(StageKind):
    """The defaults here are the paper's. Labels and published thresholds go by them, whatever the configs say."""

    space: Literal["joint", "cartesian"] | None = "joint"
    """None is the policy's own, until `for_actions` settles it."""
    smoothing: StrictBool = True
    min_distance: Count = 10
    percentile: Annotated[float, Field(strict=True, ge=0, le=100)] = 5.0
    max_horizon: Count | None = None
    threshold: Annotated[float, Field(strict=True, ge=0)] | None = None
    idle_ratio: Share | None = None
    floor: Share | None = None
    on_poses: bool = False

    def label(self) -> str:
        changed = self.model_dump(include=set(TAGS) - ({"space"} if self.on_poses else set()), exclude_defaults=True)
        tags = (TAGS[name].format(value) for name, value in changed.items())
        return "_".join(["pace", *(PRESETS.get(tag, tag) for tag in tags)])

    def identity(self) -> dict[str, Any]:
        return {"name": "pace", **self.model_dump(include=set(TAGS))}

    def for_actions(self, space: ActionSpace) -> PaceRule:
        if space is JOINTS:
            return self.updated(space=self.space or "joint")
        if self.space == "joint":
            raise ValueError("the policy's actions are poses, which have only rule.space=cartesian")
        return self.updated(space="cartesian", on_poses=True)

    def per_task(self) -> list[str]:
        return [] if self.provenance["threshold"]["source"] == "rule.threshold" else ["threshold"]

    def parts(self) -> list[Part]:
        parts = [Part("pace", (Pace.__module__, calibrate.__module__, above_ringing.__module__), alone=(__name__,))]
        if self.idle_ratio is not None:
            parts.append(Part("active pace", (ActivePace.__module__,)))
        if self.space == "cartesian":
            parts.append(Part("kinematics", alone=("envs.robotwin.kinematics",)))
        return parts

    def build(self, sim: SimSettings) -> Pace:
        assert self.threshold is not None
        options: dict[str, Any] = self._profile(sim) | {"max_horizon": self.max_horizon}
        if self.on_poses:  # the chunks already hold the positions that calibration worked out from joints
            options |= {"arms": END_EFFECTORS.arms, "kinematics": None}
        if self.idle_ratio is None:
            return Pace(self.threshold, **options)
        return ActivePace(self.threshold, idle_ratio=self.idle_ratio, **options)

    def check(self, tasks: Sequence[str], sim: SimSettings, calibration: CalibrationOptions, has_own: bool) -> None:
        if self.threshold is None:
            task_data.require_one_each(calibration, tasks, sim.task_config)
        for task in tasks:
            self._without_demonstrations(task, calibration, has_own)

    async def prepare(self, context: TaskContext, calibration: CalibrationOptions) -> PaceRule:
        if known := self._without_demonstrations(context.task, calibration, context.has_own_demonstrations):
            return known

        def from_joints(joints: Iterable[np.ndarray], source: str) -> tuple[float, str]:
            return self._threshold(calibrate(joints, percentile=self.percentile, **self._profile(context.sim)), source)

        code = [part.revision() for part in self.updated(idle_ratio=None).parts()]
        made_by = [code, self.model_dump(include={*PROFILE, "percentile", "floor"})]
        return self._with(*await task_data.calibrated(context, calibration, made_by, from_joints))

    def _without_demonstrations(self, task: str, given: CalibrationOptions, has_own: bool) -> PaceRule | None:
        """Return the rule with its threshold, unless that has to be calibrated."""
        if self.threshold is not None:
            return self._with(self.threshold, "rule.threshold")
        if given.file:
            return self._from_file(task_data.calibration_file(given.file, task), task)
        if given.demos or has_own:
            return None
        published = _published_thresholds(task)
        if self.percentile not in published or self.model_dump(include={*PROFILE, "floor"}, exclude_defaults=True):
            raise UsageError(
                f"no published threshold fits {self.label()}, which needs its own calibration: "
                "pass calibration.demos=DIR, with the policy's training demonstrations in a folder for each task"
            )
        return self._with(published[self.percentile], "published")

    def _from_file(self, path: Path, task: str) -> PaceRule:
        try:
            found = Calibration.load(path)
            if found.task not in (None, task):
                raise ValueError(f"it is the calibration of {found.task}, not of {task}")
            settings = self.model_dump(include={*PROFILE, "percentile"})
            if self.on_poses and found.arms == END_EFFECTORS.arms:  # made from poses, with --arms 0:3,8:11
                found.check(replace(ALOHA, arms=END_EFFECTORS.arms), **settings | {"space": found.space})
            else:
                found.check(ALOHA, **settings)
            return self._with(*self._threshold(found, "calibration.file"))
        except ValueError as error:
            raise UsageError(f"{path} does not fit {self.label()}: {error}") from None

    def _threshold(self, found: Calibration, source: str) -> tuple[float, str]:
        if found.scale and not found.scale.could_be_radians:
            raise UsageError(f"the joints in {source} reach {found.scale.greatest:.3g}, and RoboTwin's are in radians")
        found = found if self.floor is None else above_ringing(found, self.floor)
        # Rounded, so that a last-bit difference between machines does not make another job.
        threshold = float(f"{found.threshold:.9g}")
        return threshold, f"{source} ({found.demonstrations}, {found.segments} segments)"

    def _with(self, threshold: float, source: str) -> PaceRule:
        return self.updated(threshold=threshold, provenance={"threshold": {"source": source}})

    def _profile(self, sim: SimSettings) -> dict[str, Any]:
        kinematics = _end_effectors(sim) if self.space == "cartesian" else None
        return {"smoothing": self.smoothing, "min_distance": self.min_distance, "kinematics": kinematics}


@cache
def _published_thresholds(task: str) -> dict[float, float]:
    config = CONFIGS / "task" / f"{task}.yaml"
    return yaml.safe_load(config.read_bytes())["published_thresholds"] if config.exists() else {}


@cache
def _end_effectors(sim: SimSettings) -> Kinematics:
    with simulator_imports():
        from envs.robotwin.kinematics import EndEffectors

        return EndEffectors(sim)
