"""The one rollout loop, for every rule, policy and setup."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from envs.base import Environment
from envs.track import Belief
from pace import Executor, PlanError
from pace.context import Draw, Prediction
from pace.timing import ControlLoop, Latency
from policies.base import Observation, Policy
from runners.episode.asking import Asker, NotFiniteError, Seeds


@dataclass
class Rollout:
    loop: ControlLoop
    termination: str = ""
    actions: list[np.ndarray] = field(default_factory=list)
    """Those that were executed, as commanded."""
    queries: int = 0
    calls: int = 0
    samples: int = 0
    waited: int = 0
    beliefs: list[Belief] = field(default_factory=list)

    @property
    def ticks(self) -> int:
        return len(self.actions) + self.waited


def roll_out(
    env: Environment,
    policy: Policy,
    executor: Executor,
    instruction: str,
    seeds: Seeds,
    latency: Latency | None = None,
    watchers: Sequence[Callable[[Rollout, bool], None]] = (),
) -> Rollout:
    """Run an environment that has just been reset to its end. Watchers are called before each action or hold."""
    executor.reset(seeds("rule"))
    rollout, asker = Rollout(ControlLoop(executor, latency)), Asker(env, policy, instruction, seeds, executor.rule)

    def look() -> tuple[Observation, Draw]:
        observation, draw = asker.look()
        return observation, partial(_long_enough, draw, latency.delay) if latency and latency.asynchronous else draw

    while env.termination is None:
        try:
            action = rollout.loop.tick(look, asker.glance)
        except NotFiniteError:
            break
        asker.frames.end_tick(rollout.loop.ticks_to_query)
        looked, rollout.queries = asker.queries > rollout.queries, asker.queries
        for watch in watchers:
            watch(rollout, looked)
        if action is None:
            env.step(rollout.actions[-1], counted=False)
            rollout.waited += 1
            continue
        env.step(action)
        if env.steps > len(rollout.actions):
            rollout.actions.append(action)
    rollout.termination = env.termination or "invalid_action"
    rollout.queries, rollout.samples, rollout.beliefs = asker.queries, asker.samples, asker.beliefs
    opened_twice = latency is not None and latency.asynchronous and asker.draws_at[0] > 1
    rollout.calls = len(asker.draws_at) + opened_twice
    return rollout


def _long_enough(draw: Draw, delay: int, *arguments: Any) -> list[Prediction]:
    found = draw(*arguments)
    length = len(found[0].chunk)
    if 2 * delay > length:
        raise PlanError(f"chunks of {length} steps allow latency.steps up to {length // 2}, or latency.mode=wait")
    return found
