"""The one way to call a policy, for an episode and for the doctor."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from envs.base import Environment
from pace import PlanError
from pace.context import Draw, Prediction
from pace.executor import reset_with_seed
from pace.profiles import as_array
from pace_actions import END_EFFECTORS, JOINTS, ActionSpace
from policies.actions import first_chunk_fault, wanted
from policies.base import Observation, Policy, PolicyError, gives
from records import digest
from runners.episode.frames import Frames

Seeds = Callable[[int | str], int]


class NotFiniteError(Exception):
    pass


def seed_stream(task: str, scene_seed: int, repeat: int) -> Seeds:
    """Return an episode's source of 32-bit seeds. It depends on no rule, worker or order."""
    return lambda use: int(digest([task, scene_seed, repeat, use]), 16) % 2**32


class Asker:
    """A policy in one episode, in an environment that has just been reset."""

    def __init__(self, env: Environment, policy: Policy, instruction: str, seeds: Seeds) -> None:
        reset_with_seed(policy, seeds("policy"))
        self.frames = Frames(env, policy, instruction)
        self.queries = self.samples = 0
        self.draws_at = Counter[int]()
        """How often the policy was asked at each query. A sampler may answer one from the old plan instead."""
        self.misfit = ""
        """How the first chunk seemed not to be this robot's, if it did."""
        self._policy, self._seeds, self._space = policy, seeds, env.space

    def look(self) -> tuple[Observation, Draw]:
        observation = self.frames.with_history()
        self.queries += 1
        return observation.copy(), partial(self._draw, observation, self.queries - 1)

    def _draw(
        self, observation: Observation, query: int, indices: Sequence[int], trace: bool, guidance: Any
    ) -> list[Prediction]:
        is_first, seeds = not self.samples, self._seeds
        # Extra samples count up from a seed of their own, which spreads them over a server's batch.
        noise = [(seeds(f"samples {query}") + index) % 2**32 if index else seeds(query) for index in indices]
        self.samples += len(noise)
        self.draws_at[query] += 1
        found = _predict(self._policy, self._space, observation, noise, trace, guidance)
        if is_first:
            present = observation.state if self._space is JOINTS else observation.end_effectors
            fault = first_chunk_fault(found[0].chunk, present, self._space)
            self.misfit = fault and f"{fault}. {wanted(self._space)}"
        return found


def _predict(
    policy: Any, space: ActionSpace, observation: Observation, seeds: list[int], trace: bool, guidance: Any
) -> list[Prediction]:
    """Each call gets its own observation, since policies often convert it in place."""
    asked = {"samples": len(seeds) > 1, "trace": trace, "guidance": guidance}
    if lacking := {name for name, is_asked in asked.items() if is_asked} - set(gives(policy)):
        raise PlanError(f"the rule or sampler asked for {lacking.pop()}, which is not in the policy's `gives`")
    if any(asked.values()) and hasattr(policy, "sample") and hasattr(policy, "gives"):
        reply: Mapping[str, Any] = policy.sample(observation.copy(), seeds, trace, guidance)
        if len(reply["actions"]) != len(seeds) or (trace and len(reply.get("trace", ())) != len(seeds)):
            raise PolicyError(
                f"the policy's sample() must return a chunk, and any trace, for each of {len(seeds)} seeds"
            )
        chunks = list(map(_chunk, reply["actions"]))
    else:  # each is copied at once, in case the policy writes them all into one buffer
        chunks = [_chunk(policy.predict(observation.copy(), seed)) for seed in seeds]
    for chunk in chunks:
        if chunk.shape[1:] != (space.width,) or not len(chunk):
            advice = '. For poses, its class says actions = "ee"' if chunk.shape[1:] == (END_EFFECTORS.width,) else ""
            raise PolicyError(f"the policy returned shape {chunk.shape}; a chunk is (steps, {space.width}){advice}")
        if not np.isfinite(chunk).all():  # wherever the value lies, so that all rules fare alike
            raise NotFiniteError(f"the chunk holds {chunk[~np.isfinite(chunk)][0]}")
    return [Prediction(chunk, as_array(reply["trace"][row]) if trace else None) for row, chunk in enumerate(chunks)]


def _chunk(reply: Any) -> np.ndarray:
    """Like the broker, take it bare or under `actions`."""
    try:
        return as_array(reply["actions"] if isinstance(reply, Mapping) and "actions" in reply else reply)
    except ValueError as error:
        raise PolicyError(str(error)) from None
