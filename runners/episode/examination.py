"""Before a policy is scored, ask whether its actions are this robot's, and whether a rule may cut its chunks.

The simulator makes two observations of a scene: its start, and the arms moved some way along the first chunk. The
policy then plays several openings that are made of those two, all with one noise seed. `policies.behaviour` judges
the chunks that it gives.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import dataclass, replace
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

REPEATS = 4
LONGEST_QUEUE = 400  # actions; a longer one outlasts most tasks
RUN_IT_WHOLE = "To run it as its own loop does, use rule=whole, with no sampler, filter or latency"


@dataclass(frozen=True)
class Verdict:
    unfit: str = ""
    """Why its actions are not this robot's, if they are not."""
    uncuttable: str = ""
    """Why its chunks must run whole, if they must."""
    doubt: str = ""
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
        return Verdict(uncuttable=examination.cutting_fault(), doubt=examination.doubt, summary=examination.summary)


def _every_time(find_fault: Callable[[], str]) -> str:
    """A policy whose noise has no seed can show a fault by chance, so one counts only if it always shows."""
    for _ in range(REPEATS):
        try:
            fault = find_fault()
        except NotFiniteError:  # that would be an episode's outcome, and is no evidence here
            return ""
        if not fault:
            return ""
    return fault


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
        self.doubt = ""
        self._request, sim = request, request.installation.local_settings()
        self._seed = seed_stream(request.task, request.scene.seed, request.repeat)("examination")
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
        return _every_time(self._delta_fault) if self.space is JOINTS else ""

    def cutting_fault(self) -> str:
        if self._declared or len(self._first) == 1:
            return self._declared
        try:
            return _every_time(self._queue_fault) or _every_time(self._skipped_work_fault)
        except behaviour.CannotStopError as error:
            return str(error)

    def _delta_fault(self) -> str:
        (moved,) = self._chunks(self._moved)
        if not behaviour.opens_at_zero(moved, self._moved.state):
            return ""
        self.doubt = behaviour.DELTAS_OR_BLIND if np.ptp(moved[:, JOINTS.arm_columns]) else ""
        (again,) = self._chunks(self._moved)
        (with_other_state,) = self._chunks(replace(self._moved, state=behaviour.other_state(self._moved.state)))
        return behaviour.delta_fault(self._first, moved, again, with_other_state)

    def _queue_fault(self) -> str:
        """Cut the first chunk after one action, with the arms at the start and with the arms moved."""
        first, second = self._chunks(self._start, self._start)
        if fault := behaviour.carries_on_fault(first, second, self.space):
            return fault
        (first_moved,), (_, second_moved) = self._chunks(self._moved), self._chunks(self._start, self._moved)
        fault = behaviour.queue_fault((first, first_moved), (second, second_moved))
        return "" if not fault or self._only_follows_its_own_actions(second) else fault

    def _only_follows_its_own_actions(self, after_one_action: np.ndarray) -> bool:
        """Say whether it goes on from wherever it was cut, and never looks again. No horizon can wrong that."""
        _, after_two = self._chunks(self._start, self._start, self._start)
        if np.array_equal(after_one_action, after_two):
            return False
        queries = range(1, LONGEST_QUEUE, len(self._first))
        still, moved = (
            np.concatenate(self._chunks(self._start, *[frame] * queries[-1], queries=queries))
            for frame in (self._start, self._moved)
        )
        return np.array_equal(still, moved)

    def _skipped_work_fault(self) -> str:
        """Reach one observation by two cuts and by a whole chunk."""
        length = len(self._first)
        if length < 3:
            return ""
        earlier, later, whole = (
            self._chunks(*[self._start] * steps, self._moved)[1] for steps in (length - 2, length - 1, length)
        )
        return behaviour.skipped_work_fault((earlier, later), whole)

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
