"""The one way to call a policy, for an episode and for its examination."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from functools import cache, partial
from typing import Any

import numpy as np

from envs.base import Environment
from envs.track import Belief
from pace import PlanError
from pace.context import Draw, Prediction, own_copy
from pace.executor import reset_with_seed
from pace.profiles import as_array
from pace_actions import END_EFFECTORS, ActionSpace
from pace_actions.objects import ESTIMATES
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

    def __init__(self, env: Environment, policy: Policy, instruction: str, seeds: Seeds, rule: object = None) -> None:
        reset_with_seed(policy, seeds("policy"))
        self.frames = Frames(env, policy, instruction, rule)
        self.queries = self.samples = 0
        self.draws_at = Counter[int | str]()
        """How often the policy was asked at each query or glance. A sampler may answer from the old plan instead."""
        self.beliefs: list[Belief] = []
        """One for each query, if the policy gives its estimates."""
        self._policy, self._seeds, self._space = policy, seeds, env.space

    def look(self) -> tuple[Observation, Draw]:
        observation = self.frames.with_history()
        self.queries += 1
        return self.frames.for_rule(observation), partial(self._draw, observation, self.queries - 1)

    def glance(self) -> tuple[Observation, Draw]:
        """Observe for a rule that watches. The policy's cameras render only if it draws, and no query's noise moves."""
        seen, for_policy = self.frames.for_rule(), cache(self.frames.with_history)
        return seen, lambda *arguments: self._draw(for_policy(), f"glance {seen.step}", *arguments)

    def _draw(
        self, observation: Observation, query: int | str, indices: Sequence[int], needed: Sequence[str], guidance: Any
    ) -> list[Prediction]:
        seeds = self._seeds
        # Asynchronous latency asks twice about the start, which any policy must allow.
        is_extra = len(indices) > 1 or isinstance(query, str) or (query != 0 and any(indices))
        asked = {"samples": is_extra, "guidance": guidance, **dict.fromkeys(needed, True)}
        if lacking := {name for name, is_asked in asked.items() if is_asked} - set(gives(self._policy)):
            raise PlanError(f"the rule or sampler asked for {lacking.pop()}, which is not in the policy's `gives`")
        # Extra samples count up from a seed of their own, which spreads them over a server's batch.
        noise = [(seeds(f"samples {query}") + index) % 2**32 if index else seeds(query) for index in indices]
        self.samples += len(noise)
        self.draws_at[query] += 1
        notes_belief = ESTIMATES in gives(self._policy) and isinstance(query, int)
        needed = list(dict.fromkeys([*needed, ESTIMATES])) if notes_belief else needed
        replies = _replies(self._policy, observation, noise, needed, guidance)
        found = [_prediction(reply, needed, self._space) for reply in replies]
        if notes_belief and self.draws_at[query] == 1:
            self.beliefs.append(Belief(observation.step, found[0].reply[ESTIMATES], observation.objects))
        return found


def _replies(
    policy: Any, observation: Observation, seeds: list[int], needed: Sequence[str], guidance: Any
) -> Iterator[Mapping[str, Any]]:
    """Yield a reply for each seed. Each call gets its own observation, since policies often convert it in place."""
    if not ((len(seeds) > 1 or needed or guidance) and hasattr(policy, "sample") and hasattr(policy, "gives")):
        for seed in seeds:
            reply = policy.predict(observation.copy(), seed)
            yield reply if isinstance(reply, Mapping) and "actions" in reply else {"actions": reply}
        return
    told = {"outputs": tuple(needed)} if "outputs" in inspect.signature(policy.sample).parameters else {}
    batch = policy.sample(observation.copy(), seeds, "trace" in needed, guidance, **told)
    for name in "actions", *needed:
        if not isinstance(batch.get(name), Sized) or len(batch[name]) != len(seeds):
            raise PolicyError(f"the policy's sample() must return its {name} for each of {len(seeds)} seeds")
    for row in range(len(seeds)):
        yield {name: batch[name][row] for name in ("actions", *needed)}


def _prediction(reply: Mapping[str, Any], needed: Sequence[str], space: ActionSpace) -> Prediction:
    """It is all copied at once, in case the policy writes each reply into one buffer."""
    try:
        chunk = as_array(reply["actions"])
    except ValueError as error:
        raise PolicyError(str(error)) from None
    if chunk.shape[1:] != (space.width,) or not len(chunk):
        advice = '. For poses, its class says actions = "ee"' if chunk.shape[1:] == (END_EFFECTORS.width,) else ""
        raise PolicyError(f"the policy returned shape {chunk.shape}; a chunk is (steps, {space.width}){advice}")
    if not np.isfinite(chunk).all():  # wherever the value lies, so that all rules fare alike
        raise NotFiniteError(f"the chunk holds {chunk[~np.isfinite(chunk)][0]}")
    if lacking := [name for name in needed if name not in reply]:
        raise PolicyError(f"the policy's `gives` lists {lacking[0]}, so it must return a mapping that holds it")
    return Prediction(chunk, {name: own_copy(reply[name]) for name in needed})
