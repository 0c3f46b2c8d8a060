"""`latency.steps` and `latency.mode`."""

from __future__ import annotations

from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import Field

from envs.settings import SimSettings
from pace.timing import Latency
from pace_actions import SPACES
from runners.kinds.base import StageKind


class LatencyKind(StageKind):
    steps: Annotated[int, Field(strict=True, ge=0, le=1000)]
    mode: Literal["async", "wait"]

    def label(self) -> str:
        return f"latency {self.steps}, {self.mode}"

    def identity(self) -> dict[str, Any]:
        return {"name": "latency", "steps": self.steps, "mode": self.mode}

    def action_spaces(self) -> Collection[str]:
        return SPACES

    def build(self, sim: SimSettings) -> Latency:
        return Latency(self.steps, self.mode)
