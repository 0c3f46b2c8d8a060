"""When to query the policy, and what runs while it thinks. Time is counted in ticks, with one action per tick.

The asynchronous timing is that of real-time chunking (arXiv 2506.07339). A query observes at tick T, and action i
of its chunk belongs to tick T + i. Until the chunk arrives, the old plan runs on, and the actions that have become
stale by then are dropped. The next query comes h ticks after this one, where h is the rule's horizon, clipped so
that one query is under way at a time and the plan lasts until the next chunk arrives. A rule that watches can end
that horizon early, at any tick at which no query is under way.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Protocol

import numpy as np

from pace.context import Draw, PlanError, Prediction, own_copy
from pace.executor import Decision, Executor

Look = Callable[[], tuple[Any, Draw]]
"""Makes an observation, and returns it with the way to ask the policy about it."""


class Inference(Protocol):
    """How long the policy takes, and whether the arm moves meanwhile."""

    asynchronous: bool
    moves_a_robot: bool
    """A simulated episode that ends in an error is thrown away. What a robot has done cannot be undone."""
    delay: int
    """The ticks that the next query is expected to take."""

    def run(self, work: Callable[[], Decision]) -> Decision:
        """Do the work before the arm moves, in no ticks."""
        ...

    def start(self, work: Callable[[], Decision]) -> None: ...

    def poll(self, ticks: int) -> Decision | None:
        """Return the result of the work that started `ticks` ago, if it has arrived."""
        ...


class Latency:
    """A policy that takes exactly `steps` ticks. In `wait` mode the arm holds meanwhile; in `async` it runs on."""

    moves_a_robot = False

    def __init__(self, steps: int = 0, mode: Literal["wait", "async"] = "wait") -> None:
        self.delay, self.asynchronous = steps, mode == "async"

    def run(self, work: Callable[[], Decision]) -> Decision:
        return work()

    def start(self, work: Callable[[], Decision]) -> None:
        self._result = work()

    def poll(self, ticks: int) -> Decision | None:
        return self._result if ticks >= self.delay else None


class ControlLoop:
    """One episode. Its first chunk takes no ticks, since nothing moves before it."""

    def __init__(self, executor: Executor, inference: Inference | None = None) -> None:
        self._executor, self._inference = executor, inference or Latency()
        self.decisions: list[Decision] = []
        self.horizons: list[int] = []
        """As they ran, after any clipping or interrupt."""
        self.interrupts: list[int] = []
        """The ticks at which the rule ended a horizon early."""
        self.runs: list[int] = []
        """How many actions each chunk has supplied."""
        self.source: tuple[Prediction, int] | None = None
        """The chunk that the last action came from, and its index there."""
        self._interrupted: set[int] = set()  # of the decisions
        self._now = -1  # the tick under way
        self._next_query = 0  # in actions executed
        self._age: int | None = None  # of the query under way, in ticks

    def tick(self, look: Look, glance: Look | None = None) -> np.ndarray | None:
        """Return this tick's action, or None if the arm has to hold.

        It calls `look` only to make a query. For a rule that watches it calls `glance`, which is `look` by default.
        To go on after an error, call `restart` first.
        """
        self._now += 1
        self._collect()
        if self._executor.watches and self._age is None and self.decisions and self.source:
            self._watch(glance or look)
        if self._age is None and len(self._executor.executed) >= self._next_query:
            self._query(*look())
        if self._age is not None:
            self._age += 1
            if not self._inference.asynchronous:
                return None
        if self.source is None or not len(self._executor.remaining):
            return None
        self.runs[-1] += 1
        self.source = self.source[0], self.source[1] + 1
        return self._executor.next_action()

    def restart(self) -> None:
        """Drop the plan and any query under way. The next tick looks, and waits for its chunk as the first did."""
        self._executor.drop_plan()
        self.source, self._age, self._next_query = None, None, 0

    @property
    def clipped(self) -> int:
        """How many horizons latency has changed. The last is not settled if the rule is one that interrupts."""
        settled = zip(self.decisions, self.horizons[:-1] if self.interrupts else self.horizons, strict=False)
        return sum(made.horizon != ran for index, (made, ran) in enumerate(settled) if index not in self._interrupted)

    @property
    def ticks_to_query(self) -> int:
        """How many more ticks will pass before the one that looks. Where that is not known yet, the fewest."""
        if self._age is None:
            return 0 if self._executor.watches else self._next_query - len(self._executor.executed)
        return max(self._inference.delay - self._age, 0) + (not self._inference.asynchronous)

    def _watch(self, glance: Look) -> None:
        decision, now = self.decisions[-1], len(self._executor.executed)
        if not decision.step < now < self._next_query:
            return
        observation, draw = glance()
        if self._inference.asynchronous or self._inference.delay:
            draw = _refuse_to_draw
        if self._executor.interrupts(self._executor.context(observation, draw), decision):
            self._next_query, self.horizons[-1] = now, now - decision.step
            self.interrupts.append(self._now)
            self._interrupted.add(len(self.decisions) - 1)

    def _query(self, observation: Any, draw: Draw) -> None:
        executor, inference, is_first = self._executor, self._inference, self.source is None
        if is_first and not inference.asynchronous:
            self._adopt(inference.run(partial(executor.decide, executor.context(observation, draw))))
            return
        if is_first:  # a chunk to run until the first one arrives that the rule decides on
            self._switch(self._opening_chunk(observation, draw), 0)
            draw = partial(_with_later_noise, draw)
        context = executor.context(observation, draw, inference.delay if inference.asynchronous else 0)
        inference.start(partial(executor.decide, context))
        self._age = 0
        self._collect()

    def _opening_chunk(self, observation: Any, draw: Draw) -> Prediction:
        """On a robot, the rule can refuse it like any other."""
        if not self._inference.moves_a_robot:
            return draw([0], (), None)[0]
        context = self._executor.context(own_copy(observation), draw)
        return self._inference.run(partial(self._executor.decide, context)).prediction

    def _collect(self) -> None:
        if self._age is not None and (decision := self._inference.poll(self._age)):
            self._age = None
            self._adopt(decision)

    def _adopt(self, decision: Decision) -> None:
        horizon, length = decision.horizon, len(decision.prediction.chunk)
        if self._inference.asynchronous:
            delay = min(self._inference.delay, length // 2)
            horizon = max(min(horizon, length - delay), delay, 1)
        self._switch(decision.prediction, len(self._executor.executed) - decision.step)
        self._next_query = decision.step + horizon
        self.decisions.append(decision)
        self.horizons.append(horizon)

    def _switch(self, prediction: Prediction, stale: int) -> None:
        if stale < len(prediction.chunk):
            self._executor.follow(prediction.chunk[stale:])
            self.source = prediction, stale - 1
            self.runs.append(0)


def _with_later_noise(draw: Draw, indices: Any, needed: Any, guidance: Any) -> list[Prediction]:
    """The first observation is used twice, and its second chunk needs other noise."""
    return draw([index + 1 for index in indices], needed, guidance)


def _refuse_to_draw(*_: object) -> list[Prediction]:
    raise PlanError(
        "interrupt() cannot draw samples under latency or in the background, since its answer is due within one tick"
    )
