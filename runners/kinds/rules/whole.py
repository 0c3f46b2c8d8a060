"""`rule=whole`: the policy's own horizon. Its label names no number, so it is also true of one that hides a queue."""

from __future__ import annotations

import sys
from collections.abc import Collection
from typing import Any

from envs.settings import SimSettings
from pace import FixedHorizon
from pace_actions import SPACES
from runners.kinds.base import StageKind


class WholeRule(StageKind):
    def label(self) -> str:
        return "whole"

    def identity(self) -> dict[str, Any]:
        return {"name": "whole"}

    def modules(self) -> list[str]:
        return [FixedHorizon.__module__]

    def action_spaces(self) -> Collection[str]:
        return SPACES

    def runs_whole_chunks(self) -> bool:
        return True

    def build(self, sim: SimSettings) -> FixedHorizon:
        return FixedHorizon(sys.maxsize)
