"""`rule=fixed`."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from envs.settings import SimSettings
from pace import FixedHorizon
from pace_actions import SPACES
from runners.kinds.base import StageKind
from runners.kinds.options import Count


class FixedRule(StageKind):
    horizon: Count

    def label(self) -> str:
        return f"fixed_h{self.horizon}"

    def identity(self) -> dict[str, Any]:
        return {"name": "fixed", "horizon": self.horizon}

    def modules(self) -> list[str]:
        return [FixedHorizon.__module__]

    def action_spaces(self) -> Collection[str]:
        return SPACES

    def build(self, sim: SimSettings) -> FixedHorizon:
        return FixedHorizon(self.horizon)
