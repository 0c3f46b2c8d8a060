"""What an episode did to its scene, and why it failed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from envs import failures
from envs.track import Event, Track, events_in
from runners.episode.rollout import Rollout

if TYPE_CHECKING:
    from envs.robotwin.adapter import RoboTwinEnv


@dataclass(frozen=True)
class Account:
    track: Track
    events: list[Event]
    failure: str | None


class Witness:
    def __init__(self, env: RoboTwinEnv) -> None:
        from envs.robotwin.tracking import Tracker  # which loads the simulator

        self._tracker = Tracker(env.task)

    def watch(self, rollout: Rollout, looked: bool) -> None:
        self._tracker.look(rollout.ticks)

    def finish(self, rollout: Rollout) -> Account:
        self._tracker.look(rollout.ticks, is_last=True)
        track = replace(self._tracker.track(), beliefs=tuple(rollout.beliefs))
        events = events_in(track)
        if rollout.termination == "step_limit":
            return Account(track, events, failures.label(track, events))
        return Account(track, events, None if rollout.termination == "success" else rollout.termination)
