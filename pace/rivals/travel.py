"""Execute until the arms have moved by α. This is AAC's motion floor alone, and a control of ours."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from pace.context import Context
from pace.profiles import Arms, as_actions, finite_number, parse_arms, positive_integer
from pace.robots import ALOHA, Robot

SHORTEST = 2
TOGGLE_SHARE = 0.2 / 3  # what opening or closing a gripper adds to the motion, as AAC's authors' share of α


class Travel:
    """Motion is each arm's joint distance from the present targets, summed. It draws no samples."""

    def __init__(self, motion: float, robot: Robot = ALOHA, closed_below: float = 0.5) -> None:
        self.motion = finite_number("motion", motion)
        self._arms, self._grippers, self._closed_below = parse_arms(robot.arms), list(robot.grippers), closed_below

    def horizon(self, chunk: np.ndarray, context: Context) -> int:
        start = context.history[context.step - 1] if context.step else chunk[0]
        closed = chunk[:, self._grippers] < self._closed_below
        toggled = np.maximum.accumulate((closed != closed[0]).any(axis=1))
        return motion_horizon(_travel(chunk - start, self._arms) + TOGGLE_SHARE * self.motion * toggled, self.motion)


def motion_horizon(motion: np.ndarray, threshold: float) -> int:
    """Return how many actions it takes to pass `threshold`, given the motion after each. An idle chunk runs whole."""
    passed = np.flatnonzero(motion[SHORTEST - 1 :] > threshold)
    return int(passed[0]) + SHORTEST if len(passed) else len(motion)


def calibrate_motion(demonstrations: Iterable[ArrayLike], steps: int = 10, robot: Robot = ALOHA) -> float:
    """Return α: the median of how far the (T, D) demonstrations move in `steps` actions."""
    arms, steps = parse_arms(robot.arms), positive_integer("steps", steps)
    joints = (as_actions(demonstration, "demonstration") for demonstration in demonstrations)
    travels = np.concatenate([[], *(_travel(states[steps:] - states[:-steps], arms) for states in joints)])
    if not len(travels) or not (motion := float(np.median(travels))):
        raise ValueError(f"these demonstrations mostly stand still over {steps} actions; check the robot's columns")
    return motion


def _travel(offsets: np.ndarray, arms: Arms) -> np.ndarray:
    return np.sum([np.linalg.norm(offsets[:, arm], axis=1) for arm in arms], axis=0)
