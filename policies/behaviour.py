"""Judge a policy by the chunks that it gives in openings that differ in one thing.

Each `..._fault` says what it saw, or returns "". A policy that is noisy, blind or still shows none of these faults.
"""

from __future__ import annotations

import numpy as np

from pace_actions import JOINTS, ActionSpace
from policies.actions import SHOULDERS_AND_ELBOWS
from policies.base import PolicyError

MOVE_RADIANS, MOVE_METRES = 0.6, 0.1
HEIGHTS = [2, 10]
ROUNDING = 1e-4
"""Chunks that differ by less may differ only by how a server batched them."""
CLEARLY = 4
"""One distance is clearly larger than another at this ratio."""
DELTAS_OR_BLIND = (
    "the policy makes the same motion from the zero pose wherever the arm is. It is scored as absolute targets, "
    "so if those are deltas, add the state to them"
)


class CannotStopError(PolicyError):
    """The policy's own code does not let a chunk be left before its end."""


def pose_along(chunk: np.ndarray, present: np.ndarray, space: ActionSpace) -> np.ndarray:
    """Return an action that moves the arms well away from `present`, the way that the chunk moves them."""
    least, raised = (MOVE_RADIANS, SHOULDERS_AND_ELBOWS) if space is JOINTS else (MOVE_METRES, HEIGHTS)
    moves = (chunk - present)[:, space.arm_columns]
    move = moves[np.abs(moves).max(axis=1).argmax()]
    pose, reach = present.copy(), np.abs(move).max()
    if reach < ROUNDING:
        pose[raised] += least
    else:
        pose[space.arm_columns] += move * np.clip(reach, least, 4 * least) / reach
    return pose


def other_state(state: np.ndarray) -> np.ndarray:
    """Return one off the policy's path, on which its deltas may be the same everywhere."""
    other = state.copy()
    other[JOINTS.arm_columns] = state[JOINTS.arm_columns] / 2 + MOVE_RADIANS / CLEARLY
    return other


def opens_at_zero(chunk: np.ndarray, state: np.ndarray) -> bool:
    return CLEARLY * np.abs(chunk[0, JOINTS.arm_columns]).max() < np.abs(state[JOINTS.arm_columns]).max()


def delta_fault(at_start: np.ndarray, moved: np.ndarray, again: np.ndarray, with_other_state: np.ndarray) -> str:
    """Judge a chunk that `opens_at_zero` with the arms moved. The arms start at zero, where deltas look like targets.

    `again` is for the same observation as `moved`, and `with_other_state` for the same pictures. A policy that only
    has not noticed the move ignores the state, and repeats its first motion.
    """
    noise = 2 * _gap(moved, again) + ROUNDING
    reads_state = _gap(moved, with_other_state) > noise
    first, now = (chunk[: min(len(at_start), len(moved)), JOINTS.arm_columns] for chunk in (at_start, moved))
    repeated = first * (first * now).sum() / max((first * first).sum(), ROUNDING**2)
    is_new_motion = _is_a_motion(first) and _gap(now, repeated) > max(noise, np.abs(now).max() / CLEARLY)
    if reads_state or is_new_motion:
        return "its chunks start at zero wherever the arm is, as deltas do. Add the state to them"
    return ""


def carries_on_fault(first: np.ndarray, second: np.ndarray, space: ActionSpace) -> str:
    """`second` was asked for after one action of `first`. This needs no seed, so it also judges a server."""
    path, opening = first[:, space.arm_columns], second[0, space.arm_columns]
    if _is_a_motion(path) and CLEARLY * _gap(opening, path[-1]) < _gap(opening, path[0]):
        return (
            "cut after one action, it goes on from where the whole chunk would have ended, and not from the arm. "
            "It may keep a queue of actions, or a clock"
        )
    return ""


def queue_fault(first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray]) -> str:
    """Each pair holds that query's chunk with the arms at the start, and with the arms moved."""
    if _gap(first[0][0], first[1][0]) > ROUNDING and np.array_equal(second[0][0], second[1][0]):
        return (
            "its first chunk depends on what it sees, but its second begins the same wherever the arm is. "
            "It seems to keep a queue of actions"
        )
    return ""


def skipped_work_fault(after_cuts: tuple[np.ndarray, np.ndarray], after_whole: np.ndarray) -> str:
    """All three chunks are for the same observation. If the two cuts differ, the policy counts steps or is noisy."""
    if np.array_equal(*after_cuts) and _gap(after_cuts[0], after_whole) > ROUNDING:
        return (
            "it gives another chunk after a whole chunk than after a cut one, though it sees the same. It seems to "
            "do something after its last action, such as advance a clock, which a cut would skip"
        )
    return ""


def _is_a_motion(path: np.ndarray) -> bool:
    """Noise ends about as far from its start as any one of its steps is long."""
    return len(path) > 1 and _gap(path[0], path[-1]) > CLEARLY * _gap(path[1:], path[:-1])


def _gap(first: np.ndarray, second: np.ndarray) -> float:
    """Return the largest difference, over the rows that both have."""
    rows = min(len(first), len(second))
    return float(np.abs(first[:rows] - second[:rows]).max())
