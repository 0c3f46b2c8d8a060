"""Observe at queries, at those steps before them that the policy's `history` asks for, and for a rule that watches.

The policy and the rule each get the cameras that they name, and nothing else is rendered.
"""

from __future__ import annotations

import numbers
from collections import deque
from dataclasses import replace
from functools import partial
from typing import Any

from envs.base import Environment, Snapshot
from policies.base import EVERY_STEP, Observation, Policy, PolicyError, named_cameras

MAX_HISTORY = 100
BY_CAMERA = ("images", "depth", "camera_matrices")


class Frames:
    def __init__(self, env: Environment, policy: Policy, instruction: str, rule: object = None) -> None:
        self._env, self._instruction = env, instruction
        self._rules_cameras, self._rules_depth = named_cameras(rule, "cameras"), named_cameras(rule, "depth")
        self._look = partial(snapshot_for, policy, env)
        self._length = _history(policy)
        self._previous: deque[Observation] = deque(maxlen=self._length)
        self._now: Observation | None = None
        self._step = 0

    def with_history(self) -> Observation:
        self._now = self._now or self._observe()
        previous = list(self._previous)
        if self._length is None:
            self._previous.clear()
        else:
            previous = [(previous or [self._now])[0]] * (self._length - len(previous)) + previous
        return replace(self._now, previous=tuple(previous))

    def for_rule(self, policys: Observation | None = None) -> Observation:
        """Return the policy's observation, or else the present state, with the rule's own cameras."""
        if policys is None:
            return self._observation(self._env.observe(self._rules_cameras, self._rules_depth))
        own = policys.copy()
        cameras = [name for name in self._rules_cameras if name not in own.images]
        depth = [name for name in self._rules_depth if name not in own.depth]
        if not cameras and not depth:
            return own
        more = self._env.observe(cameras, depth)
        parts: dict[str, Any] = {name: getattr(own, name) | getattr(more, name) for name in BY_CAMERA}
        return replace(own, **parts)

    def end_tick(self, ticks_to_query: int) -> None:
        is_wanted = self._now is None if self._length is None else ticks_to_query < self._length
        if is_wanted:
            self._previous.append(self._now or self._observe())
        self._now, self._step = None, self._step + 1

    def _observe(self) -> Observation:
        return self._observation(self._look())

    def _observation(self, seen: Snapshot) -> Observation:
        return Observation(instruction=self._instruction, step=self._step, **vars(seen))


def snapshot_for(policy: Policy, env: Environment) -> Snapshot:
    return env.observe(getattr(policy, "cameras", ()), named_cameras(policy, "depth"), _reads_robotwin(policy))


def renders_for(policy: Policy) -> bool:
    return bool(getattr(policy, "cameras", ()) or named_cameras(policy, "depth") or _reads_robotwin(policy))


def _reads_robotwin(policy: Policy) -> bool:
    return getattr(policy, "reads_robotwin", False) is True


def _history(policy: Policy) -> int | None:
    """Return how many steps before a query it reads, or None for all since the last."""
    length: Any = getattr(policy, "history", 0)
    if isinstance(length, str) and length == EVERY_STEP:
        return None
    if getattr(length, "ndim", None) == 0:  # NumPy's and Torch's scalars
        length = length.item()
    if isinstance(length, bool) or not isinstance(length, numbers.Real):  # its own, as a list of what it has seen is
        return 0
    if length not in range(MAX_HISTORY + 1):
        raise PolicyError(f"a policy's history must be a whole number from 0 to {MAX_HISTORY}, not {length}")
    return int(float(length))
