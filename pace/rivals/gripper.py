"""The cheap alternative to PACE: look again when a gripper has finished opening or closing."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pace.profiles import as_actions, finite_number, positive_integer
from pace.rules import Explanation
from pace_actions import END_EFFECTORS, JOINTS


class GripperEvents:
    """Execute up to the action at which a gripper comes to rest, `travel` or more from where the chunk began.

    `grippers` are columns. At rest means that the next action moves it by less than `rest`.
    """

    def __init__(
        self,
        grippers: Sequence[int] = JOINTS.grippers,
        travel: float = 0.1,
        rest: float = 0.01,
        max_horizon: int | None = None,
    ) -> None:
        self.grippers = list(grippers)
        if not self.grippers or min(self.grippers) < 0:
            raise ValueError(f"grippers must list at least one column, counted from 0; got {self.grippers}")
        self.travel, self.rest = finite_number("travel", travel), finite_number("rest", rest)
        self.max_horizon = None if max_horizon is None else positive_integer("max_horizon", max_horizon)

    def on_poses(self) -> GripperEvents:
        return GripperEvents(END_EFFECTORS.grippers, self.travel, self.rest, self.max_horizon)

    def horizon(self, chunk: ArrayLike) -> int:
        return self.explain(chunk).horizon

    def explain(self, chunk: ArrayLike) -> Explanation:
        actions = as_actions(chunk)
        if max(self.grippers) >= actions.shape[1]:
            raise ValueError(f"the chunk has shape {actions.shape}, with no gripper columns {self.grippers}")
        longest = min(self.max_horizon or len(actions), len(actions))
        openings = actions[: longest + 1, self.grippers]
        moved = np.abs(openings[:-1] - openings[0]) >= self.travel
        events = np.argwhere(moved & (np.abs(np.diff(openings, axis=0)) < self.rest))
        if not len(events):
            return Explanation(longest)
        return Explanation(int(events[0, 0]) + 1, arm=int(events[0, 1]))
