"""Which columns of an action are what, on robots that people have."""

from __future__ import annotations

from dataclasses import dataclass

from pace.profiles import ArmsLike
from pace_actions import JOINTS


@dataclass(frozen=True)
class Robot:
    """Actions are absolute joint targets, `columns` wide, at a nominal `fps`."""

    arms: ArmsLike
    grippers: tuple[int, ...]
    columns: int
    fps: float


ALOHA = Robot(JOINTS.arms, JOINTS.grippers, JOINTS.width, fps=50.0)
FRANKA = Robot((tuple(range(7)),), (7,), columns=8, fps=15.0)  # at the DROID data set's rate
ROBOTS = {"aloha": ALOHA, "franka": FRANKA}
