"""An environment under a disturbance."""

from __future__ import annotations

import json
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from envs.base import Environment, Snapshot
from envs.settings import SimulatorError
from pace_actions import ActionSpace


class Disturbance:
    """Changes nothing. A subclass draws only from the episode's seed and clock, so every rule meets the same."""

    def begin(self, seed: int) -> None:
        self.seed = seed
        self.events: list[dict[str, Any]] = []
        """What happened, for the episode's record."""

    def on_tick(self, env: Environment, clock: int) -> None:
        """Called between two actions, before any observation is made."""

    def seen(self, snapshot: Snapshot, clock: int) -> Snapshot:
        return snapshot

    def executed(self, action: np.ndarray, clock: int) -> np.ndarray:
        return action


class DisturbedEnvironment:
    """Wraps an environment that has just been reset. Its clock counts actions and holds alike."""

    def __init__(self, env: Environment, disturbance: Disturbance, seed: int) -> None:
        self._env, self._disturbance, self._seed = env, disturbance, seed
        self._begin()

    @property
    def space(self) -> ActionSpace:
        return self._env.space

    @property
    def steps(self) -> int:
        return self._env.steps

    @property
    def termination(self) -> str | None:
        return self._env.termination

    @property
    def events(self) -> list[dict[str, Any]]:
        """The disturbance's, as JSON holds them."""
        try:
            text = json.dumps(self._disturbance.events, default=lambda array: array.tolist(), allow_nan=False)
            return [event | {"tick": operator.index(event["tick"])} for event in json.loads(text)]
        except (AttributeError, KeyError, TypeError, ValueError):
            raise SimulatorError(
                "each of a disturbance's events must be a dictionary of finite numbers and text, with a whole `tick`"
            ) from None

    def reset(self, seed: int) -> None:
        self._env.reset(seed)
        self._begin()

    def observe(self, cameras: Sequence[str] = (), depth: Sequence[str] = (), robotwin: bool = False) -> Snapshot:
        seen = self._disturbance.seen(self._env.observe(cameras, depth, robotwin), self._clock)
        if not isinstance(seen, Snapshot):
            raise SimulatorError(f"{type(self._disturbance).__name__}.seen must return a snapshot")
        return seen

    def step(self, action: np.ndarray, counted: bool = True) -> None:
        executed = self._disturbance.executed(np.array(action), self._clock)
        if np.shape(executed) != np.shape(action) or (np.isfinite(executed) < np.isfinite(action)).any():
            raise SimulatorError(f"{type(self._disturbance).__name__}.executed must return a finite action")
        self._env.step(executed, counted)
        self._clock += 1
        if self.termination is None:
            self._disturbance.on_tick(self._env, self._clock)

    def close(self) -> None:
        self._env.close()

    def _begin(self) -> None:
        self._clock = 0
        Disturbance.begin(self._disturbance, self._seed)  # a user's `begin` need not call it
        self._disturbance.begin(self._seed)


def checked_strength(name: str, value: float, most: float) -> float:
    if type(value) not in (int, float) or not 0 <= value <= most:
        raise ValueError(f"{name} must be a number from 0 to {most:g}, not {value!r}")
    return float(value)
