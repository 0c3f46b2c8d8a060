"""The two kinds of action that RoboTwin's robot takes. Both are absolute, with the left arm first."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

MAX_TARGET = 10.0  # the URDF's joint limits in radians, and far beyond any reach in metres
SHORTEST_QUATERNION = 1e-3


@dataclass(frozen=True)
class ActionSpace:
    name: str
    width: int
    arms: tuple[tuple[int, ...], ...]
    """For each arm, the columns whose change is its speed: joint angles, or a position."""
    grippers: tuple[int, ...]
    quaternions: tuple[tuple[int, ...], ...]
    """The columns of each orientation, as w, x, y, z. A quaternion and its negative are the same."""
    max_jump: float
    """In one action. RoboTwin would spend 7 s of simulated time on a full turn of a joint."""
    robotwin_type: str
    """What `take_action` calls it."""
    served_as: str
    """What a server's greeting calls it."""
    description: str

    @property
    def arm_columns(self) -> list[int]:
        return [column for arm in self.arms for column in arm]

    def is_valid(self, action: np.ndarray, present: np.ndarray | None = None) -> bool:
        """Say whether a (width,) action can be carried out, from the `present` targets if they are known."""
        if not (np.abs(action) <= MAX_TARGET).all():
            return False
        if present is not None and np.abs(action - present).max() > self.max_jump:
            return False
        return all(np.linalg.norm(action[list(columns)]) >= SHORTEST_QUATERNION for columns in self.quaternions)


JOINTS = ActionSpace(
    name="joints",
    width=14,
    arms=(tuple(range(6)), tuple(range(7, 13))),
    grippers=(6, 13),
    quaternions=(),
    max_jump=2 * math.pi,
    robotwin_type="qpos",
    served_as="absolute_joint",
    description="14 absolute joint targets: for each arm, six in radians and a gripper from 0 to 1",
)
END_EFFECTORS = ActionSpace(
    name="ee",
    width=16,
    arms=((0, 1, 2), (8, 9, 10)),
    grippers=(7, 15),
    quaternions=((3, 4, 5, 6), (11, 12, 13, 14)),
    max_jump=math.inf,  # the planner fails for a pose that is out of reach
    robotwin_type="ee",
    served_as="absolute_ee",
    description="16 absolute end-effector numbers: for each arm, x, y and z in metres in the world's frame, "
    "a quaternion as w, x, y, z, and a gripper from 0 to 1",
)
SPACES = {space.name: space for space in (JOINTS, END_EFFECTORS)}
