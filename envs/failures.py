"""Why an episode failed, from its track alone. docs/analysis.md says what each label means."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from envs.track import APART, CARRIED, SIDES, Event, Track

GRAVEST_FIRST = ("dropped", "knocked_over", "missed_grasp")
STILL_TICKS, STILL = 60, 0.04  # m that neither gripper leaves in the episode's last ticks


def label(track: Track, events: Sequence[Event]) -> str:
    """Return the first mishap that no later grasp made good, or else how the episode ended."""
    mishaps, in_hand = _mishaps(track, events)
    if mishaps:
        # A gripper that misses often goes on to knock the same object over, which says more.
        return min(next(iter(mishaps.values())), key=GRAVEST_FIRST.index)
    happened = {event.what for event in events}
    last = track.tips[track.ticks >= track.ticks[-1] - STILL_TICKS]
    is_still = np.linalg.norm(np.ptp(last, axis=0), axis=1).max() < STILL
    if in_hand:
        return "stalled" if is_still else "other"
    if "grasp" in happened:
        return "misplaced"
    has_reached = bool((track.gaps < APART).any())
    if "miss" in happened or not is_still:
        return "missed_grasp" if has_reached else "never_reached"
    has_pressed = has_reached and not track.is_loose.any()
    return "missed_grasp" if has_pressed else "stalled"


def _mishaps(track: Track, events: Sequence[Event]) -> tuple[dict[str, set[str]], bool]:
    """Return those that are left at the end, by object and earliest first, and whether a gripper then holds one."""
    left: dict[str, set[str]] = defaultdict(set)
    holding: dict[tuple[str, str], int] = {}  # since which tick, by object and arm
    carried = set()
    for tick, what, name, arm in events:
        if what == "grasp":
            holding[name, arm] = tick
            left.pop(name, None)
            left.pop("", None)
        elif what in ("release", "slip"):
            looks = (track.ticks >= holding.pop((name, arm))) & (track.ticks < tick)
            path = track.tips[looks, SIDES.index(arm)]
            if np.linalg.norm(path - path[0], axis=1).max() > CARRIED:
                carried.add(name)
            elif not any(held == name for held, _ in holding):
                left[name].add("missed_grasp")
        elif what == "miss" and (name or carried):
            left[name].add("missed_grasp")
        elif what == "fall" or (what == "off_table" and name in carried):
            left[name].add("dropped")
        elif what in ("topple", "off_table"):
            left[name].add("knocked_over")
    return left, bool(holding)
