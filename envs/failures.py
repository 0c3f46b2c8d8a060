"""Why an episode failed, from its track alone. docs/analysis.md says what each label means."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from envs.track import APART, SIDES, Event, Track

GRAVEST_FIRST = ("dropped", "knocked_over", "missed_grasp")
STILL_TICKS, STILL = 60, 0.04  # m that neither gripper leaves in the episode's last ticks


def label(track: Track, events: Sequence[Event]) -> str:
    """Return the first mishap that no later grasp made good, or else how the episode ended."""
    mishaps, in_hand = _mishaps(track, events)
    has_reached = bool((track.gaps < APART).any())
    if not has_reached and mishaps and set(mishaps) <= set(SIDES):
        return "never_reached"
    if mishaps:
        # A gripper that misses often goes on to knock the same object over, which says more.
        return min(next(iter(mishaps.values())), key=GRAVEST_FIRST.index)
    last = track.tips[track.ticks >= track.ticks[-1] - STILL_TICKS]
    is_still = np.linalg.norm(np.ptp(last, axis=0), axis=1).max() < STILL
    if in_hand:
        return "stalled" if is_still else "other"
    if any(event.what == "grasp" for event in events):
        return "misplaced"
    if not is_still:
        return "missed_grasp" if has_reached else "never_reached"
    has_pressed = has_reached and not track.is_loose.any()
    return "missed_grasp" if has_pressed else "stalled"


def _mishaps(track: Track, events: Sequence[Event]) -> tuple[dict[str, set[str]], bool]:
    """Return those that are left at the end, earliest first, and whether a gripper then holds something.

    Each is listed under its object or, for a gripper that shut far from any, under its arm.
    """
    left: dict[str, set[str]] = defaultdict(set)
    holding: dict[tuple[str, str], int] = {}  # since which look, by object and arm
    carriers: dict[str, str] = {}  # the arm that last carried each object
    for tick, what, name, arm in events:
        look, thing = int(np.searchsorted(track.ticks, tick)), track.names.index(name) if name else -1
        if what == "grasp":
            holding[name, arm] = look
            left.pop(name, None)
            left.pop(arm, None)
        elif what in ("release", "slip"):
            if track.is_carried(thing, SIDES.index(arm), holding.pop((name, arm)), look):
                carriers[name] = arm
            elif not any(held == name for held, _ in holding):
                left[name].add("missed_grasp")
        elif what == "miss":
            # What an arm does once it has put its object down follows from where it put it.
            is_afterwards = carriers.get(name) == arm if name else bool(carriers or holding)
            if not is_afterwards:
                left[name or arm].add("missed_grasp")
        elif what in ("fall", "topple") and name in carriers and track.is_over_another(thing, look):
            continue  # it is in a basket or on a plate, where it may be meant to be
        elif what == "fall" or (what == "off_table" and name in carriers):
            left[name].add("dropped")
        elif what in ("topple", "off_table"):
            left[name].add("knocked_over")
    return left, bool(holding)
