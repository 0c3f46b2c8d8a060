"""Observe at queries, and at those steps before them that the policy's `history` asks for. Nothing else is rendered."""

from __future__ import annotations

import numbers
from collections import deque
from dataclasses import replace
from typing import Any

from envs.base import Environment
from policies.base import Observation, Policy, PolicyError

MAX_HISTORY = 100


class Frames:
    def __init__(self, env: Environment, policy: Policy, instruction: str) -> None:
        self._env, self._cameras, self._instruction = env, getattr(policy, "cameras", ()), instruction
        self._length = _history(policy)
        self._previous: deque[Observation] = deque(maxlen=self._length)
        self._now: Observation | None = None

    def with_history(self) -> Observation:
        self._now = self._observe()
        padded = [(self._previous or [self._now])[0]] * (self._length - len(self._previous)) + [*self._previous]
        return replace(self._now, previous=tuple(padded))

    def end_tick(self, ticks_to_query: int) -> None:
        if ticks_to_query < self._length:
            self._previous.append(self._now or self._observe())
        self._now = None

    def _observe(self) -> Observation:
        seen = self._env.observe(self._cameras)
        return Observation(seen.state, self._instruction, seen.images, seen.objects)


def _history(policy: Policy) -> int:
    length: Any = getattr(policy, "history", 0)
    if getattr(length, "ndim", None) == 0:  # NumPy's and Torch's scalars
        length = length.item()
    if isinstance(length, bool) or not isinstance(length, numbers.Real):  # its own, as a list of what it has seen is
        return 0
    if length not in range(MAX_HISTORY + 1):
        raise PolicyError(f"a policy's history must be a whole number from 0 to {MAX_HISTORY}, not {length}")
    return int(float(length))
