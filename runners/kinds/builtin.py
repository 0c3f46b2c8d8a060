"""The kind for any class of ours that needs nothing but its options, as keywords."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Collection
from typing import Any

from envs.settings import SimSettings
from pace_actions import JOINTS, SPACES
from runners.fingerprint.revisions import Part
from runners.kinds.base import StageKind


class BuiltinStage(StageKind):
    name: str
    target: str
    options: dict[str, Any]
    reads_estimates: bool = False

    def model_post_init(self, _: object) -> None:
        self.build(SimSettings(""))

    def label(self) -> str:
        changed = (name for name, default in self._defaults().items() if self.options[name] != default)
        return "_".join([self.name, *(f"{name}{self.identity()[name]}".removesuffix(".0") for name in changed)])

    def identity(self) -> dict[str, Any]:
        floats = {name for name, default in self._defaults().items() if type(default) is float}  # 5 is 5.0
        return {"name": self.name} | {name: float(x) if name in floats else x for name, x in self.options.items()}

    def modules(self) -> list[str]:
        return [pkgutil.resolve_name(self.target).__module__]

    def parts(self) -> list[Part]:
        return [Part(self.name, tuple(self.modules()))]

    def needs(self) -> tuple[str, ...]:
        return getattr(self.build(SimSettings("")), "needs", ())

    def build(self, sim: SimSettings) -> Any:
        stage = pkgutil.resolve_name(self.target)(**self.options)
        stage = stage.on_estimates() if self.reads_estimates else stage
        return stage if sim.actions == JOINTS.name else stage.on_poses()

    def for_estimates(self) -> BuiltinStage:
        """A class that reads object states gives its form for a policy's own estimates in `on_estimates`."""
        can_read = hasattr(pkgutil.resolve_name(self.target), "on_estimates")
        return self.updated(reads_estimates=True) if can_read else self

    def action_spaces(self) -> Collection[str]:
        """A class that has a meaning for poses gives its form for them in `on_poses`."""
        return SPACES if hasattr(pkgutil.resolve_name(self.target), "on_poses") else (JOINTS.name,)

    def _defaults(self) -> dict[str, Any]:
        parameters = inspect.signature(pkgutil.resolve_name(self.target)).parameters
        return {name: parameters[name].default for name in self.options}
