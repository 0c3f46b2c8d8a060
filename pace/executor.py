"""From a predicted chunk to the actions to execute. The sweep and the deployment wrapper both use this."""

from __future__ import annotations

import numbers
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from pace.profiles import as_actions
from pace.rules import Rule


class Filter(Protocol):
    """Reshapes each new chunk in the light of the earlier ones."""

    def reset(self) -> None: ...

    def apply(self, chunk: np.ndarray, executed: int) -> np.ndarray:
        """Return the (L, D) actions to follow. `executed` actions of the last result ran; 0 at first."""
        ...


class Executor:
    """Applies a rule, and optionally a filter, to one episode's chunks in turn.

    The rule always sees the chunk as predicted, so a filter changes what is executed and not how much.
    """

    def __init__(self, rule: Rule, action_filter: Filter | None = None) -> None:
        self.rule = rule
        self.filter = action_filter
        self._executed = 0

    def reset(self, seed: int = 0) -> None:
        self._executed = 0
        if hasattr(self.rule, "reset"):
            self.rule.reset(seed)
        if self.filter is not None:
            self.filter.reset()

    def plan(self, chunk: ArrayLike) -> np.ndarray:
        """Return the (horizon, D) actions to execute before looking again."""
        actions = as_actions(chunk)
        horizon = self.rule.horizon(actions.copy())  # a user's rule must not be able to edit the actions
        if not isinstance(horizon, numbers.Integral) or not 1 <= horizon <= len(actions):
            raise ValueError(
                f"{type(self.rule).__name__} chose {horizon!r}; a horizon is a whole number from 1 to {len(actions)}"
            )
        if self.filter is not None:
            actions = self.filter.apply(actions, self._executed)
        self._executed = int(horizon)
        return actions[: self._executed].copy()
