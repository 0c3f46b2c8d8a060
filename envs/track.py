"""What truly happened in a scene, and the events in it. Importing this loads no simulator."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pace_actions.objects import FEATURES, POSITION

SIDES = ("left", "right")
APART = 1.0
"""As a gap: no contact is listed."""
TOUCHING, LET_GO = 0.002, 0.006  # m between a finger and an object
OPEN, SHUT = 0.9, 0.2  # of a gripper's travel, as commanded
OPENING = 0.03  # of that travel, since it was tightest
NEAR = 0.1  # m from the point between the fingers to the sphere around an object
CARRIED = 0.03  # m that a gripper moves while it holds an object
FALL, FALL_FROM_REST = 0.02, 0.06  # m. A gripper that has stopped lets go a little above where it puts a thing
AT_REST = 0.01  # m that it moves between two looks
TILTED, SETTLED = np.cos(np.radians(45)), 0.004  # an object that tilts and keeps its centre's height has only rolled
BELOW_TABLE, FLOOR = 0.05, 0.12  # m under the table's top, and m above the ground


@dataclass(frozen=True)
class Belief:
    """What a policy estimated at one query, and what was true. Both are laid out as `observation.objects`."""

    tick: int
    estimated: np.ndarray
    true: np.ndarray

    def pairs(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Pair each estimated position with the nearest true one, since objects that look alike have no fixed order."""
        estimated, true = (np.reshape(states, (-1, FEATURES)) for states in (self.estimated, self.true))
        estimated, true = (rows[rows.any(axis=1)][:, POSITION] for rows in (estimated, true))
        return [(point, true[np.linalg.norm(true - point, axis=1).argmin()]) for point in estimated if len(true)]


@dataclass(frozen=True)
class Track:
    """T looks at two arms and N objects. Lengths are in metres, in the world's frame."""

    ticks: np.ndarray
    openings: np.ndarray
    """(T, 2) as commanded, from 0 to 1."""
    tips: np.ndarray
    """(T, 2, 3): the point between each gripper's fingers."""
    names: list[str]
    is_loose: np.ndarray
    """(N,): whether it can be carried away."""
    radii: np.ndarray
    """(N,): half of each object's longest side."""
    centres: np.ndarray  # (T, N, 3)
    rotations: np.ndarray  # (T, N, 3, 3)
    gaps: np.ndarray
    """(T, N, 2, 3): from each object to each arm's two fingers, and to the rest of that arm."""
    is_between: np.ndarray
    """(T, N, 2): whether an arm's two fingers are near opposite sides of an object, and not both on its top."""
    table_height: float
    beliefs: tuple[Belief, ...] = ()

    def is_carried(self, thing: int, arm: int, start: int, end: int) -> bool:
        """Say whether a gripper took the object somewhere between two looks. A door's or a lid's centre stays."""
        paths = [self.tips[start:end, arm], *([self.centres[start:end, thing]] if self.is_loose[thing] else [])]
        return all(np.linalg.norm(path - path[0], axis=1).max() > CARRIED for path in paths)

    def is_over_another(self, thing: int, look: int) -> bool:
        distances = np.linalg.norm(self.centres[look, :, :2] - self.centres[look, thing, :2], axis=1)
        return bool(np.delete(distances < self.radii, thing).any())


class Event(NamedTuple):
    tick: int
    what: str
    """`touch` (an object's first), `grasp`, `release`, `slip` (lost from a gripper that was not opening), `miss`
    (a gripper shut on nothing), `fall` (after being carried), `topple` or `off_table`."""
    object: str
    """For a miss, the nearest one, or empty if none is near."""
    arm: str = ""


def events_in(track: Track) -> list[Event]:
    found: list[Event] = []
    held = np.zeros((*track.centres.shape[:2], len(SIDES)), dtype=bool)
    for thing, name in enumerate(track.names):
        for look, arm in np.argwhere(track.gaps[:, thing].min(axis=2) < TOUCHING)[:1]:
            found.append(_event(track, look, "touch", name, arm))
        allowed_fall = {}  # by the look at which a carry ended
        for arm in range(len(SIDES)):
            for start, end in _holds(track, thing, arm):
                held[start:end, thing, arm] = True
                found += _of_a_hold(track, name, arm, start, end)
                is_lifted = track.centres[end - 1, thing, 2] > track.centres[0, thing, 2] + FALL / 2
                if is_lifted and track.is_carried(thing, arm, start, end):
                    last_move = np.linalg.norm(np.ptp(track.tips[end - 1 : end + 1, arm], axis=0))
                    is_put_down = found[-1].what == "release" and last_move < AT_REST
                    allowed_fall[end] = FALL_FROM_REST if is_put_down else FALL
        if track.is_loose[thing]:
            for start, end in _stretches(~held[:, thing].any(axis=1)):
                found += _of_a_free_object(track, thing, start, end, allowed_fall.get(start, np.inf))
    for arm in range(len(SIDES)):
        found += _misses(track, arm, held[:, :, arm].any(axis=1))
    return sorted(found, key=lambda event: event.tick)


def _holds(track: Track, thing: int, arm: int) -> Iterator[tuple[int, int]]:
    """A hold begins when both fingers of a closing gripper touch. It survives a small gap, since contacts flicker."""
    gap = track.gaps[:, thing, arm, :2].max(axis=1)
    is_pinched = (gap < TOUCHING) & track.is_between[:, thing, arm]
    for start, end in _stretches((gap < LET_GO) & (track.openings[:, arm] < OPEN)):
        if is_pinched[start:end].any():
            yield start + int(is_pinched[start:end].argmax()), end


def _of_a_hold(track: Track, name: str, arm: int, start: int, end: int) -> Iterator[Event]:
    yield _event(track, start, "grasp", name, arm)
    if end < len(track.ticks):
        is_opening = track.openings[end, arm] > track.openings[start : end + 1, arm].min() + OPENING
        yield _event(track, end, "release" if is_opening else "slip", name, arm)


def _of_a_free_object(track: Track, thing: int, start: int, end: int, allowed_fall: float) -> Iterator[Event]:
    """Compare it with how it was last held, or with how it began. One that ends in a bin by the table is not lost."""
    name, before = track.names[thing], max(start - 1, 0)
    heights = track.centres[start:end, thing, 2]
    fallen = track.centres[before, thing, 2] - heights
    upright = track.rotations[start:end, thing, 2] @ track.rotations[before, thing, 2]
    is_below = heights < track.table_height - BELOW_TABLE
    has_landed = ~is_below & (np.abs(np.diff(heights, append=heights[-1])) < SETTLED)
    if (has_landed & (fallen > allowed_fall)).any():
        yield _event(track, start + int((fallen > allowed_fall).argmax()), "fall", name)
    elif has_landed[-1] and upright[-1] < TILTED and abs(fallen[-1]) > SETTLED:
        yield _event(track, start + int((upright < TILTED).argmax()), "topple", name)
    if heights[-1] < FLOOR:
        yield _event(track, start + int(is_below.argmax()), "off_table", name)


def _misses(track: Track, arm: int, is_holding: np.ndarray) -> Iterator[Event]:
    """A gripper is also shut to press with, so only a scene with a loose object has misses."""
    if not track.is_loose.any():
        return
    for start, end in _stretches(track.openings[:, arm] < SHUT):
        has_just_shut = start == len(track.ticks) - 1
        if not has_just_shut and not is_holding[max(start - 1, 0) : end].any():
            distances = np.linalg.norm(track.centres[start] - track.tips[start, arm], axis=1) - track.radii
            distances[~track.is_loose] = np.inf
            yield _event(track, start, "miss", track.names[distances.argmin()] if distances.min() < NEAR else "", arm)


def _stretches(holds: np.ndarray) -> list[list[int]]:
    """Return the start and the end of each run of True."""
    return np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2).tolist()


def _event(track: Track, look: int, what: str, name: str, arm: int | None = None) -> Event:
    return Event(int(track.ticks[look]), what, name, "" if arm is None else SIDES[arm])
