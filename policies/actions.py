"""Do these actions belong to this robot? Every kind of policy is asked here, with whatever evidence it has."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np

from policies.base import ACTION_DIM, PolicyError

Statistics = Mapping[str, np.ndarray]
"""Any of `mean`, `std`, `min`, `max`, `q01` and `q99` of the training data, with one number for each column."""

WANTED = f"RoboTwin takes {ACTION_DIM} absolute joint targets: for each arm, six in radians and a gripper from 0 to 1."
GRIPPERS = [6, 13]
JOINTS = [column for column in range(ACTION_DIM) if column not in GRIPPERS]
SHOULDERS_AND_ELBOWS = [1, 2, 8, 9]
"""They are 0 when an arm is folded, and positive when it reaches out."""
POSE_WORDS = {"x", "y", "z", "rx", "ry", "rz", "qx", "qy", "qz", "qw", "eef", "tcp", "pose", "endpose", "quat"}
MAX_RADIANS = 10.0  # the robot's joint limits
GRIPPER_SLACK = 0.1
MAX_GRIPPER = 2.0  # RoboTwin clips a gripper's target, so a policy may overshoot a little
NEAR_ZERO = 0.2
FAR_RADIANS = 0.7
"""Ten times the expert's usual step, and less than the table's height in metres, which any pose exceeds."""
BRISK_STEPS = 4
"""A joint may open with a move this many times as large as its largest in the rest of the chunk."""


def check_training_data(
    source: str, actions: Statistics, states: Statistics, *, names: Sequence[str] = (), relative: bool = False
) -> None:
    """Raise PolicyError if what a checkpoint kept of its training data shows that they were not this robot's.

    `names` are those of the actions' columns. `relative` actions are made absolute after they are unnormalised,
    so only the states' statistics describe the robot.
    """
    poses = [name for name in names if POSE_WORDS.intersection(re.split(r"[\W_]+", name.lower()))]
    if poses:
        raise PolicyError(f"{source} gives end-effector actions ({', '.join(poses[:3])}). {WANTED}")
    described = {"states": states} if relative else {"actions": actions, "states": states}
    for find_fault in _other_units, _negated_joints, _misplaced_grippers:
        for what, statistics in described.items():
            if fault := find_fault(statistics):
                raise PolicyError(f"{source} learned from {what} {fault}. {WANTED}")
    if not relative and (apart := _joints_apart(actions, states)):
        raise PolicyError(
            f"{source} seems to give end-effector or delta actions: in its training data, column {apart[0]} averages "
            f"{actions['mean'][apart[0]]:.2f} in the actions and {states['mean'][apart[0]]:.2f} in the states. {WANTED}"
        )


def are_absolute(actions: Statistics, states: Statistics) -> bool:
    """Say whether the actions lie where the arms were, far from zero, as offsets from the state would not."""
    reaching = [joint for joint in JOINTS if abs(states["mean"][joint]) > 0.5]
    return bool(reaching) and bool(np.allclose(actions["mean"][reaching], states["mean"][reaching], rtol=0.25))


def first_chunk_fault(chunk: np.ndarray, state: np.ndarray) -> str:
    """Say how an episode's first (L, 14) chunk seems not to be this robot's. It is empty if it does seem so.

    A brisk opening carries on at a like pace. Poses, degrees and normalised values leap, and then hardly move.
    """
    joints, grippers = chunk[:, JOINTS], chunk[:, GRIPPERS]
    gaps = np.abs(chunk[0] - state)
    paces = np.abs(np.diff(chunk, axis=0)).max(axis=0, initial=0)
    leaping = [joint for joint in JOINTS if gaps[joint] > max(FAR_RADIANS, BRISK_STEPS * paces[joint])]
    if leaping:
        joint = max(leaping, key=gaps.__getitem__)
        return (
            f"the first chunk starts far from the arm: column {joint} is at {state[joint]:.2f} "
            f"and the targets were {chunk[0].round(2).tolist()}"
        )
    if np.abs(joints).max() > MAX_RADIANS:
        return f"the first chunk's joints reach {np.abs(joints).max():.3g}, perhaps degrees"
    if np.abs(grippers).max() > MAX_GRIPPER:
        return f"the first chunk's grippers reach {np.abs(grippers).max():.3g}"
    if np.abs(chunk).max() < NEAR_ZERO and state[GRIPPERS].min() > 0.5:
        return "the first chunk is near zero throughout, even for the open grippers, as deltas would be"
    return ""


def _other_units(statistics: Statistics) -> str:
    reach = max((np.abs(values).max() for values in _locations(statistics)), default=0)
    return f"that reach {reach:.3g}, perhaps degrees" if reach > MAX_RADIANS else ""


def _negated_joints(statistics: Statistics) -> str:
    if "mean" not in statistics:
        return ""
    means = statistics["mean"][SHOULDERS_AND_ELBOWS]
    if means.max() > 0.1 or means.min() > -0.2:
        return ""
    return (
        f"whose columns {SHOULDERS_AND_ELBOWS} average {means.astype(float).round(2).tolist()}, where this robot's "
        "are positive. openpi's adapt_to_pi negates them: serve such a checkpoint with openpi, and use policy=openpi"
    )


def _misplaced_grippers(statistics: Statistics) -> str:
    """Every episode begins with open grippers, so they reach 1 as well as staying within their range."""
    for column in GRIPPERS:
        values = [float(found[column]) for found in _locations(statistics)]
        is_outside = any(not -GRIPPER_SLACK <= value <= 1 + GRIPPER_SLACK for value in values)
        never_opens = bool({"max", "q99"} & set(statistics)) and max(values) < 0.5
        if is_outside or never_opens:
            return f"whose column {column}, a gripper's, runs from {min(values):.3g} to {max(values):.3g}"
    return ""


def _joints_apart(actions: Statistics, states: Statistics) -> list[int]:
    """An arm follows its targets, so on average it is where they are."""
    if "mean" not in actions or not {"mean", "std"} <= states.keys():
        return []
    is_apart = np.abs(actions["mean"] - states["mean"]) > 0.1 + 0.5 * states["std"]
    return [joint for joint in JOINTS if is_apart[joint]]


def _locations(statistics: Statistics) -> list[np.ndarray]:
    return [statistics[name] for name in ("min", "q01", "mean", "q99", "max") if name in statistics]
