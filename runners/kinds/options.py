"""Options that Pydantic checks, and the types that several of them share."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictBool

from pace.profiles import parse_arms
from pace_actions import JOINTS

ARM_SIZES = tuple(map(len, JOINTS.arms))


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


def absolute(path: object) -> Path:
    """Return an absolute path, because workers and a loaded checkout have other working directories."""
    if type(path) not in (str, int, float) or path == "":
        raise ValueError("should be a path")
    if (expanded := os.path.expanduser(str(path))).startswith("~"):  # noqa: PTH111
        raise ValueError("should name a home folder that exists")
    return Path(expanded).absolute()


def _two_arms(arms: str) -> str:
    try:
        sizes = tuple(map(len, parse_arms(arms)))
    except ValueError:
        sizes = ()
    if sizes != ARM_SIZES:
        raise ValueError("should give the six joint columns of each of two arms, as START:STOP,START:STOP")
    return arms


AbsolutePath = Annotated[Path, BeforeValidator(absolute)]
Count = Annotated[int, Field(strict=True, ge=1)]
Seconds = Annotated[float, Field(strict=True, gt=0, le=1e9)]
Share = Annotated[float, Field(strict=True, ge=0, le=1)]


class CalibrationOptions(Options):
    demos: AbsolutePath | None
    file: AbsolutePath | None
    # How to read `demos`, as in `python -m pace calibrate`.
    key: str | None = None
    arms: Annotated[str, AfterValidator(_two_arms)] | None = None
    task: str | None = None
    allow_jumps: StrictBool = False
    all_folders: StrictBool = False

    def model_post_init(self, _: object) -> None:
        if self.demos and self.file:
            raise ValueError("calibration.demos and calibration.file exclude each other")
        reading = self.model_dump(exclude={"demos", "file"}, exclude_defaults=True)
        if reading and not self.demos:
            raise ValueError(f"calibration.{next(iter(reading))} goes with calibration.demos")
