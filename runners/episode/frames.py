"""Observe at queries, and at those steps before them that the policy's `history` asks for. Nothing else is rendered."""

from __future__ import annotations

import numbers
from collections import deque
from dataclasses import replace
from functools import partial
from typing import Any

from envs.base import Environment
from policies.base import EVERY_STEP, Observation, Policy, PolicyError

MAX_HISTORY = 100


class Frames:
    def __init__(self, env: Environment, policy: Policy, instruction: str) -> None:
        self._instruction = instruction
        self._look = partial(env.observe, robotwin=True) if _reads_robotwin(policy) else env.observe
        self._cameras, self._depth = getattr(policy, "cameras", ()), depth_cameras(policy)
        self._length = _history(policy)
        self._previous: deque[Observation] = deque(maxlen=self._length)
        self._now: Observation | None = None
        self._step = 0

    def with_history(self) -> Observation:
        self._now = self._observe()
        previous = list(self._previous)
        if self._length is None:
            self._previous.clear()
        else:
            previous = [(previous or [self._now])[0]] * (self._length - len(previous)) + previous
        return replace(self._now, previous=tuple(previous))

    def end_tick(self, ticks_to_query: int) -> None:
        is_wanted = self._now is None if self._length is None else ticks_to_query < self._length
        if is_wanted:
            self._previous.append(self._now or self._observe())
        self._now, self._step = None, self._step + 1

    def _observe(self) -> Observation:
        seen = self._look(self._cameras, self._depth)
        return Observation(instruction=self._instruction, step=self._step, **vars(seen))


def depth_cameras(policy: Policy) -> tuple[str, ...]:
    """A `depth` that is a number, such as a network's, is the policy's own business."""
    named = getattr(policy, "depth", ())
    if isinstance(named, str):
        return (named,) if named.endswith("_camera") else ()
    return tuple(named) if isinstance(named, tuple | list) and all(isinstance(name, str) for name in named) else ()


def renders_for(policy: Policy) -> bool:
    return bool(getattr(policy, "cameras", ()) or depth_cameras(policy) or _reads_robotwin(policy))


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
