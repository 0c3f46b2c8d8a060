"""Judge a policy by the chunks that it gives in openings that differ in one thing.

Each `..._fault` says what it saw, or returns "". Noise, blindness and stillness are no faults.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pace_actions import JOINTS, ActionSpace
from policies.actions import SHOULDERS_AND_ELBOWS
from policies.base import PolicyError

MOVE_RADIANS, MOVE_METRES = 0.6, 0.1
HEIGHTS = [2, 10]
SHUT = 0.1
ROUNDING = 1e-4
"""Chunks that differ by less may differ only by how a server batched them."""
CLEARLY = 4
"""One distance is clearly larger than another at this ratio."""
HARDLY = 100
"""One is as good as nothing beside another at this ratio."""
DELTAS_OR_POOR = (
    "the policy's chunks start near zero wherever the arm is. They are scored as absolute targets, "
    "so if they are deltas, add the state to them"
)
CLOSES_AT_ONCE = "the policy's first action shuts both grippers. They are scored with 0 as closed and 1 as open"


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


def arms_that_open_at_zero(chunk: np.ndarray, state: np.ndarray) -> list[int]:
    """Return the columns of each arm that is well away from zero, and whose first target is not."""
    reaches = [(arm, np.abs(chunk[0, arm]).max(), np.abs(state[arm]).max()) for arm in map(list, JOINTS.arms)]
    return [c for arm, target, now in reaches if now > max(MOVE_RADIANS / 2, CLEARLY * target) for c in arm]


def delta_fault(chunks: Sequence[np.ndarray], change: np.ndarray, columns: list[int]) -> str:
    """Judge arms that open at zero though they have moved. At the start, deltas and targets look alike.

    Two of the `chunks` are for one observation, and the third is for its pictures with a `change` added to the state.
    The targets of a poor policy follow the state a little or not at all. Deltas depend on it in some other way.
    """
    moved, again, changed = (chunk[: min(map(len, chunks)), columns] for chunk in chunks)
    reads_state = _gap(moved, changed) > 2 * _gap(moved, again) + ROUNDING
    follows_state = (changed - moved).mean(axis=0) @ change[columns] > 0
    if reads_state and not follows_state:
        return "its chunks start at zero wherever the arm is, as deltas do. Add the state to them"
    return ""


def shuts_both_grippers(chunk: np.ndarray, space: ActionSpace) -> bool:
    return bool(chunk[0, space.grippers].max() < SHUT)


def counting_fault(whole: np.ndarray, reseeded: np.ndarray, cut: np.ndarray) -> str:
    """All three are for the same frames at the same step: two after whole chunks, and one after twice as many cut ones.

    The difference that the cuts make must stand out from that of another seed, and from the chunk's own motion. It
    must also be smooth, as noise is not.
    """
    whole, reseeded, cut = (chunk[: min(len(whole), len(reseeded), len(cut))] for chunk in (whole, reseeded, cut))
    noise = max(_gap(whole, reseeded), np.abs(np.diff(whole - cut, axis=0)).max(initial=0), ROUNDING)
    if _gap(whole, cut) > max(CLEARLY * noise, np.ptp(whole, axis=0).max() / CLEARLY):
        return (
            "at one step and with the same frames, its chunk depends on how many came before it. "
            "It seems to keep a queue of actions, or to count its chunks"
        )
    return ""


def memory_fault(actions: np.ndarray, reseeded: np.ndarray) -> str:
    """Judge a policy that gives one action at a time, by those for one observation at step after step."""
    if np.ptp(actions, axis=0).max() > CLEARLY * max(_gap(actions, reseeded), ROUNDING):
        return "it gives one action at a time, and others for the same observation later, so it may keep a queue"
    return ""


def queue_fault(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> str:
    """Each pair holds that query's chunk with the arms at the start, and with the arms moved."""
    if ignores_the_move(first, [chunk[:1] for chunk in second]):
        return (
            "its first chunk depends on what it sees, but its second begins the same wherever the arm is. "
            "It seems to keep a queue of actions"
        )
    return ""


def ignores_the_move(first: Sequence[np.ndarray], later: Sequence[np.ndarray]) -> bool:
    return _gap(first[0][:1], first[1][:1]) > max(HARDLY * _gap(*later), ROUNDING)


def skipped_work_fault(after_cuts: Sequence[np.ndarray], after_whole: np.ndarray) -> str:
    """All three chunks are for the same observation. The two cuts differ if the policy counts steps, or is noisy."""
    if _gap(after_cuts[1], after_whole) > CLEARLY * _gap(*after_cuts) + ROUNDING:
        return (
            "it gives another chunk after a whole chunk than after a cut one, though it sees the same. It seems to "
            "do something after its last action, which a cut would skip"
        )
    return ""


def _gap(first: np.ndarray, second: np.ndarray) -> float:
    """Return the largest difference, over the rows that both have."""
    rows = min(len(first), len(second))
    return float(np.abs(first[:rows] - second[:rows]).max())
