"""`rule=upcycling`, with its threshold from the policy's own rollouts."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from envs.settings import SimSettings
from pace.rivals import Upcycling
from policies.base import PolicyError
from runners.errors import UsageError
from runners.kinds.base import StageKind
from runners.kinds.options import CalibrationOptions, Count
from runners.kinds.rules.fixed import FixedRule

TAGS = {"base": "b{}", "ratio": "r{:g}", "rollouts": "n{}", "threshold": "t{:g}"}
NO_LIMIT = 1e9  # stands for an infinite threshold, which JSON cannot hold


class UpcyclingRule(StageKind):
    base: Annotated[Count, Field(ge=2)] = 10
    ratio: Annotated[float, Field(strict=True, ge=1, le=1000)] = 1.5
    rollouts: Annotated[Count, Field(le=100)] = 10
    threshold: Annotated[float, Field(strict=True, ge=0, le=NO_LIMIT)] | None = None

    def model_post_init(self, _: object) -> None:
        if self.threshold is not None and self.model_dump(include={"ratio", "rollouts"}, exclude_defaults=True):
            raise ValueError("ratio and rollouts only serve to calibrate; leave them out, or leave out rule.threshold")

    def label(self) -> str:
        changed = self.model_dump(include=set(TAGS), exclude_defaults=True)
        return "_".join(["upcycling", *(TAGS[name].format(value) for name, value in changed.items())])

    def identity(self) -> dict[str, Any]:
        return {"name": "upcycling", **self.model_dump(include=set(TAGS))}

    def per_task(self) -> list[str]:
        return ["threshold"] if self.provenance else []

    def modules(self) -> list[str]:
        return [Upcycling.__module__]

    def build(self, sim: SimSettings) -> Upcycling:
        assert self.threshold is not None
        return Upcycling(self.threshold, self.base)

    def check(self, tasks: Sequence[str], sim: SimSettings, calibration: CalibrationOptions, has_own: bool) -> None:
        if self.threshold is None and sim.expert == "curobo" and not importlib.util.find_spec("curobo"):
            raise UsageError(
                "rule=upcycling calibrates in scenes of its own, which RoboTwin's expert needs cuRobo to screen: "
                "install it, or pass robotwin.expert=cpu or rule.threshold"
            )

    def rehearsal(self) -> tuple[FixedRule, int] | None:
        return (FixedRule(horizon=self.base), self.rollouts) if self.threshold is None else None

    def rehearsed(self, chunks: np.ndarray) -> dict[str, Any]:
        try:
            found = Upcycling.calibrated(chunks, self.ratio, self.base).threshold
        except ValueError as error:
            raise PolicyError(f"{self.label()} cannot calibrate: {error}. Lower rule.base") from None
        source = f"the policy's own rollouts ({self.rollouts}, {len(chunks)} chunks)"
        threshold = float(f"{min(found, NO_LIMIT):.9g}")
        return {"threshold": threshold, "provenance": {"threshold": {"source": source}}}
