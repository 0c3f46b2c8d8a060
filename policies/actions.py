"""Do these actions belong to this robot? Every kind of policy is asked here, with whatever evidence it has."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np

from pace_actions import JOINTS, ActionSpace
from pace_actions.spaces import MAX_TARGET
from policies.base import PolicyError

Statistics = Mapping[str, np.ndarray]
"""Any of `mean`, `std`, `min`, `max`, `q01` and `q99` of the training data, with one number for each column."""

SHOULDERS_AND_ELBOWS = [1, 2, 8, 9]
"""They are 0 when an arm is folded, and positive when it reaches out."""
POSE_WORDS = {"x", "y", "z", "rx", "ry", "rz", "qx", "qy", "qz", "qw", "eef", "tcp", "pose", "endpose", "quat"}
GRIPPER_SLACK = 0.1
OPEN = {"max": 0.9, "q99": 0.5}  # a gripper may close at once, and stay closed
MAX_GRIPPER = 2.0  # RoboTwin clips a gripper's target, so a policy may overshoot a little
CLOSED_FAR_BEYOND_ZERO = 0.5
NEAR_ZERO = 0.2
FAR_RADIANS = 0.7
"""Ten times the expert's usual step, and less than the table's height in metres, which any pose exceeds."""
FAR_METRES, FAR_TURN = 0.25, 1.0
BRISK_STEPS = 4
"""A joint may open with a move this many times as large as its largest in the rest of the chunk."""


def wanted(space: ActionSpace) -> str:
    return f"RoboTwin takes {space.description}."


def check_training_data(
    source: str,
    actions: Statistics,
    states: Statistics,
    *,
    names: Sequence[str] = (),
    relative: bool = False,
    space: ActionSpace = JOINTS,
    state_space: ActionSpace = JOINTS,
) -> None:
    """Raise PolicyError if what a checkpoint kept of its training data shows that they were not this robot's.

    `names` are those of the actions' columns. `relative` actions are made absolute after they are unnormalised,
    so only the states' statistics describe the robot.
    """
    poses = [name for name in names if POSE_WORDS.intersection(re.split(r"[\W_]+", name.lower()))]
    if poses and space is JOINTS:
        raise PolicyError(f"{source} gives end-effector actions ({', '.join(poses[:3])}). {wanted(space)}")
    described = (
        {"states": (states, state_space)}
        if relative
        else {"actions": (actions, space), "states": (states, state_space)}
    )
    for find_fault in _other_units, _negated_joints, _misplaced_grippers:
        for what, (statistics, its_space) in described.items():
            if fault := find_fault(statistics, its_space):
                raise PolicyError(f"{source} learned from {what} {fault}. {wanted(its_space)}")
    if not relative and space is state_space and (apart := _columns_apart(actions, states, space)):
        raise PolicyError(
            f"{source} seems to give end-effector or delta actions: in its training data, column {apart[0]} averages "
            f"{actions['mean'][apart[0]]:.2f} in the actions and {states['mean'][apart[0]]:.2f} in the states. "
            + wanted(space)
        )


def are_absolute(actions: Statistics, states: Statistics) -> bool:
    """Say whether the actions lie where the arms were, far from zero, as offsets from the state would not."""
    reaching = [joint for joint in JOINTS.arm_columns if abs(states["mean"][joint]) > 0.5]
    return bool(reaching) and bool(np.allclose(actions["mean"][reaching], states["mean"][reaching], rtol=0.25))


def first_chunk_fault(chunk: np.ndarray, state: np.ndarray, space: ActionSpace = JOINTS) -> str:
    """Say how an episode's first chunk seems not to be this robot's, whose `state` is laid out as an action.

    A brisk opening carries on at a like pace. Other frames, units and normalised values leap, and then hardly move.
    """
    joints, grippers = chunk[:, space.arm_columns], chunk[:, space.grippers]
    moves = np.abs(np.diff([state, *chunk], axis=0))
    far = dict.fromkeys(space.arm_columns, FAR_RADIANS if space is JOINTS else FAR_METRES)
    for columns in space.quaternions:  # an orientation's turn stands in its first column
        moves[:, columns[0]], far[columns[0]] = _turns(np.array([state, *chunk])[:, columns]), FAR_TURN
    gaps, paces = moves[0], moves[1:].max(axis=0, initial=0)
    leaping = [column for column in far if gaps[column] > max(far[column], BRISK_STEPS * paces[column])]
    if leaping:
        joint = max(leaping, key=gaps.__getitem__)
        return (
            f"the first chunk starts far from the arm: column {joint} is at {state[joint]:.2f} "
            f"and the targets were {chunk[0].round(2).tolist()}"
        )
    if np.abs(joints).max() > MAX_TARGET:
        return f"the first chunk's joints reach {np.abs(joints).max():.3g}, perhaps degrees"
    if np.abs(grippers).max() > MAX_GRIPPER:
        return f"the first chunk's grippers reach {np.abs(grippers).max():.3g}"
    if np.median(grippers) < -CLOSED_FAR_BEYOND_ZERO:
        return f"the first chunk's grippers are at {np.median(grippers):.2g}, and the robot's are open at 1"
    if np.abs(chunk).max() < NEAR_ZERO and state[list(space.grippers)].min() > 0.5:
        return "the first chunk is near zero throughout, even for the open grippers, as deltas would be"
    return ""


def _turns(quaternions: np.ndarray) -> np.ndarray:
    """Return the angle from each of (T, 4) orientations to the next."""
    units = quaternions / np.linalg.norm(quaternions, axis=1, keepdims=True).clip(1e-12)
    return 2 * np.arccos(np.abs((units[1:] * units[:-1]).sum(axis=1)).clip(0, 1))


def _other_units(statistics: Statistics, space: ActionSpace) -> str:
    reach = max((np.abs(values).max() for values in _locations(statistics)), default=0)
    return (
        f"that reach {reach:.3g}, perhaps {'degrees' if space is JOINTS else 'millimetres'}"
        if reach > MAX_TARGET
        else ""
    )


def _negated_joints(statistics: Statistics, space: ActionSpace) -> str:
    if space is not JOINTS or "mean" not in statistics:
        return ""
    means = statistics["mean"][SHOULDERS_AND_ELBOWS]
    if means.max() > 0.1 or means.min() > -0.2:
        return ""
    return (
        f"whose columns {SHOULDERS_AND_ELBOWS} average {means.astype(float).round(2).tolist()}, where this robot's "
        "are positive. openpi's adapt_to_pi negates them: serve such a checkpoint with openpi, and use policy=openpi"
    )


def _misplaced_grippers(statistics: Statistics, space: ActionSpace) -> str:
    """Every episode begins with open grippers, so they reach 1 as well as staying within their range."""
    for column in space.grippers:
        values = [float(found[column]) for found in _locations(statistics)]
        is_outside = any(not -GRIPPER_SLACK <= value <= 1 + GRIPPER_SLACK for value in values)
        never_opens = any(name in statistics and statistics[name][column] < least for name, least in OPEN.items())
        if is_outside or never_opens:
            return f"whose column {column}, a gripper's, runs from {min(values):.3g} to {max(values):.3g}"
    return ""


def _columns_apart(actions: Statistics, states: Statistics, space: ActionSpace) -> list[int]:
    """An arm follows its targets, so on average it is where they are."""
    if "mean" not in actions or not {"mean", "std"} <= states.keys():
        return []
    is_apart = np.abs(actions["mean"] - states["mean"]) > 0.1 + 0.5 * states["std"]
    return [column for column in space.arm_columns if is_apart[column]]


def _locations(statistics: Statistics) -> list[np.ndarray]:
    return [statistics[name] for name in ("min", "q01", "mean", "q99", "max") if name in statistics]
