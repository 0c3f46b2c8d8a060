"""Before a policy is scored, ask whether its actions are this robot's, and whether a rule may cut its chunks.

The simulator makes two observations of a scene: its start, and the arms moved some way along the first chunk. The
policy then plays several openings that are made of those two. Within one, every query has the same seed.
`policies.behaviour` judges the chunks that it gives.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from envs.base import Snapshot
from pace_actions import JOINTS, ActionSpace
from policies import behaviour
from policies.actions import first_chunk_fault, wanted
from policies.base import Policy, PolicyError
from runners.config.specs import Stages
from runners.episode.asking import Asker, NotFiniteError, seed_stream
from runners.episode.frames import renders_for, snapshot_for
from runners.episode.play import Request, begin, verified

REPEATS, WHOLE_CHUNKS, SINGLE_ACTIONS = 4, 3, 20
LONGEST_QUEUE = 400  # actions; a longer one outlasts most tasks
RUN_IT_WHOLE = "To run it as its own loop does, use rule=whole, with no sampler, filter or latency"


@dataclass(frozen=True)
class Verdict:
    unfit: str = ""
    """Why its actions are not this robot's, if they are not."""
    uncuttable: str = ""
    """Why its chunks must run whole, if they must."""
    doubts: tuple[str, ...] = ()
    """What a poor policy and a wrong setup would both explain."""
    summary: str = ""

    def admit(self, stages: Stages) -> None:
        if self.unfit:
            raise PolicyError(f"the policy is set up wrongly: {self.unfit}")
        if self.uncuttable and not stages.run_whole_chunks:
            raise PolicyError(f"no rule can cut this policy's chunks: {self.uncuttable}. {RUN_IT_WHOLE}")


def examine(request: Request) -> Verdict:
    with verified(request.policy):
        examination = _Examination(request)
        if unfit := examination.first_chunk_fault() or examination.delta_fault():
            return Verdict(unfit=f"{unfit}. {wanted(examination.space)}")
        uncuttable = examination.cutting_fault()
        return Verdict("", uncuttable, tuple(sorted(examination.doubts)), examination.summary)


class _Stills:
    """An environment that shows whichever observation it is given."""

    def __init__(self, space: ActionSpace) -> None:
        self.space, self.steps = space, 0
        self.shown: Snapshot

    def observe(self, cameras: Sequence[str] = (), depth: Sequence[str] = (), robotwin: bool = False) -> Snapshot:
        seen = deepcopy(self.shown)
        if seen.robotwin:
            seen.robotwin["take_action_cnt"] = self.steps
            seen.robotwin["step_lim"] = max(seen.robotwin["step_lim"], self.steps + 1)
        return seen


class _Examination:
    """Its questions are to be asked in the order in which they stand here."""

    def __init__(self, request: Request) -> None:
        self.doubts: set[str] = set()
        self._request, sim = request, request.installation.local_settings()
        seeds = seed_stream(request.task, request.scene.seed, request.repeat)
        self._seeds = (seeds(f"examination {number}") for number in count())
        self._seed = next(self._seeds)
        with self._policy() as policy:
            self._env, self._instruction, _ = begin(request, sim, renders_for(policy))
            self.space, self._start = self._env.space, snapshot_for(policy, self._env)

    def first_chunk_fault(self) -> str:
        began = time.perf_counter()
        with self._policy() as policy:
            try:
                (self._first,) = self._play(policy, [self._start])
            except NotFiniteError as error:
                return f"{error}; check the checkpoint and its norm stats"
            self._declared = getattr(policy, "cannot_be_cut", "")
        self.summary = f"a chunk of {len(self._first)} actions in {time.perf_counter() - began:.2f} s"
        if behaviour.shuts_both_grippers(self._first, self.space):
            self.doubts.add(behaviour.CLOSES_AT_ONCE)
        present = self._arms(self._start)
        if fault := first_chunk_fault(self._first, present, self.space):
            return fault
        if not self.space.is_valid(self._first[0], present):
            return f"the first action cannot be carried out: {self._first[0].round(2).tolist()}"
        return ""

    def delta_fault(self) -> str:
        self._env.step(behaviour.pose_along(self._first, self._arms(self._start), self.space))
        with self._policy() as policy:
            self._moved = snapshot_for(policy, self._env)
        # The deltas of a pose are far from the arm even at the start, so the first chunk has shown those.
        return self._every_time(self._delta_fault) if self.space is JOINTS else ""

    def cutting_fault(self) -> str:
        if self._declared:
            return self._declared
        if len(self._first) == 1:
            return self._every_time(self._memory_fault)
        try:
            faults = map(self._every_time, (self._counting_fault, self._queue_fault, self._skipped_work_fault))
            return next(filter(None, faults), "")
        except behaviour.CannotStopError as error:
            return str(error)

    def _every_time(self, find_fault: Callable[[], str]) -> str:
        """A noisy policy can show a fault by chance, so one counts only if it shows under several seeds."""
        for _ in range(REPEATS):
            self._seed = next(self._seeds)
            try:
                fault = find_fault()
            except NotFiniteError:  # that would be an episode's outcome, and is no evidence here
                return ""
            if not fault:
                return ""
        return fault

    def _delta_fault(self) -> str:
        (moved,), state = self._chunks(self._moved), self._moved.state
        if not (columns := behaviour.arms_that_open_at_zero(moved, state)):
            return ""
        if np.ptp(moved[:, columns]):
            self.doubts.add(behaviour.DELTAS_OR_POOR)
        other = replace(self._moved, state=behaviour.other_state(state))
        chunks = [moved, *self._chunks(self._moved), *self._chunks(other)]
        return behaviour.delta_fault(chunks, other.state - state, columns)

    def _counting_fault(self) -> str:
        """Show the start for some whole chunks. Do so again, with each of them also cut after one action."""
        ends = range(0, (WHOLE_CHUNKS + 1) * len(self._first), len(self._first))
        frames = [self._start] * (ends[-1] + 1)
        cut = self._chunks(*frames, queries=[*ends, *(end + 1 for end in ends[:-1])])[::2]
        faults = map(behaviour.counting_fault, *self._under_two_seeds(frames, ends), cut)
        return next(filter(None, faults), "")

    def _memory_fault(self) -> str:
        plays = self._under_two_seeds([self._start] * SINGLE_ACTIONS, range(SINGLE_ACTIONS))
        return behaviour.memory_fault(*(np.array([chunk[0] for chunk in chunks]) for chunks in plays))

    def _queue_fault(self) -> str:
        """Cut the first chunk after one action, with the arms at the start and with the arms moved."""
        (at_start, second), (_, second_moved) = (self._chunks(self._start, now) for now in (self._start, self._moved))
        first = at_start, *self._chunks(self._moved)
        if not (fault := behaviour.queue_fault(first, (second, second_moved))):
            return ""
        # One that never looks again goes on from its own last action, and no horizon can wrong that.
        queries = range(1, LONGEST_QUEUE, len(self._first))
        later = [
            np.concatenate(self._chunks(self._start, *[now] * queries[-1], queries=queries))
            for now in (self._start, self._moved)
        ]
        return "" if behaviour.ignores_the_move(first, later) else fault

    def _skipped_work_fault(self) -> str:
        """Reach the moved arms by two cuts and by a whole chunk."""
        length = len(self._first)
        if length < 3:
            return ""
        earlier, later, whole = (
            self._chunks(*[self._start] * steps, self._moved)[1] for steps in (length - 2, length - 1, length)
        )
        return behaviour.skipped_work_fault((earlier, later), whole)

    def _under_two_seeds(self, frames: Sequence[Snapshot], queries: Sequence[int]) -> list[list[np.ndarray]]:
        played = self._chunks(*frames, queries=queries)
        self._seed = next(self._seeds)
        return [played, self._chunks(*frames, queries=queries)]

    def _chunks(self, *frames: Snapshot, queries: Sequence[int] = ()) -> list[np.ndarray]:
        with self._policy() as policy:
            return self._play(policy, frames, queries)

    def _play(self, policy: Policy, frames: Sequence[Snapshot], queries: Sequence[int] = ()) -> list[np.ndarray]:
        """Play an episode that shows these frames, one action apart. Ask at the first, the last and `queries`."""
        stills: Any = _Stills(self.space)
        asker, chunks = Asker(stills, policy, self._instruction, lambda _: self._seed), []
        waiting = sorted({0, *queries, len(frames) - 1})
        for step, frame in enumerate(frames):
            stills.steps, stills.shown = step, frame
            if step == waiting[0]:
                waiting.pop(0)
                _, draw = asker.look()
                chunks.append(draw([0], (), None)[0].chunk)
            if waiting:
                asker.frames.end_tick(ticks_to_query=waiting[0] - step - 1)
        return chunks

    def _policy(self) -> AbstractContextManager[Policy]:
        """Each play opens it, as each episode does."""
        return self._request.policy.open(self._request.task)

    def _arms(self, seen: Snapshot) -> np.ndarray:
        return seen.state if self.space is JOINTS else seen.arm_poses.measured[0]
