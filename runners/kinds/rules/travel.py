"""`rule=travel`, with its motion threshold from demonstrations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from envs.settings import SimSettings
from pace import Rule
from pace.rivals import Travel, calibrate_motion
from runners.errors import UsageError
from runners.kinds.base import StageKind, TaskContext
from runners.kinds.options import CalibrationOptions, Count
from runners.kinds.rules import task_data

TAGS = {"samples": "n{}", "motion_steps": "steps{}", "motion": "alpha{:g}"}


class TravelRule(StageKind):
    name: ClassVar[str] = "travel"
    motion_steps: Count = 10
    motion: Annotated[float, Field(strict=True, ge=0)] | None = None

    def label(self) -> str:
        changed = self.model_dump(include=set(TAGS), exclude_defaults=True)
        return "_".join([self.name, *(tag.format(changed[name]) for name, tag in TAGS.items() if name in changed)])

    def identity(self) -> dict[str, Any]:
        return {"name": self.name, **self.model_dump(include=set(TAGS))}

    def per_task(self) -> list[str]:
        return ["motion"] if self.provenance else []

    def modules(self) -> list[str]:
        return [Travel.__module__]

    def build(self, sim: SimSettings) -> Rule:
        assert self.motion is not None
        return Travel(self.motion)

    def check(self, tasks: Sequence[str], sim: SimSettings, calibration: CalibrationOptions, has_own: bool) -> None:
        if self.motion is None and calibration.demos:
            task_data.require_one_each(calibration, tasks, sim.task_config)
        elif self.motion is None and not has_own:
            raise UsageError(
                f"rule={self.name} needs calibration.demos=DIR, the policy's training demonstrations, or rule.motion"
            )

    async def prepare(self, context: TaskContext, calibration: CalibrationOptions) -> TravelRule:
        if self.motion is not None:
            return self

        def calibrate(joints: Iterable[np.ndarray], source: str) -> tuple[float, str]:
            return float(f"{calibrate_motion(joints, self.motion_steps):.9g}"), source

        made_by = [self.current_code(), self.motion_steps]
        motion, source = await task_data.calibrated(context, calibration, made_by, calibrate)
        return self.updated(motion=motion, provenance={"motion": {"source": source}})
