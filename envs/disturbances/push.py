"""Once during the approach, one of the task's objects is moved across the table."""

from __future__ import annotations

from typing import Any

import numpy as np

from envs.disturbances.base import Disturbance, checked_strength
from envs.disturbances.sliding import headings, pushable, slide


class Push(Disturbance):
    """At a tick from 1 to `latest`, slide an object by `distance` metres, with whatever lies inside it.

    The seed fixes the tick, and an order of objects and headings. The first of them that is safe is taken. If none
    is, as when the only object is already held, there is no push, and the episode's record shows none.
    """

    def __init__(self, distance: float = 0.05, latest: int = 24) -> None:
        self.distance, self.latest = checked_strength("distance", distance, 0.5), latest
        if type(latest) is not int or latest < 1:
            raise ValueError(f"latest must be a whole number of at least 1, not {latest!r}")

    def on_poses(self) -> Push:
        return self

    def begin(self, seed: int) -> None:
        super().begin(seed)
        self._generator = np.random.default_rng(seed)
        self._tick = self._generator.integers(1, self.latest + 1)

    def on_tick(self, env: Any, clock: int) -> None:
        if clock != self._tick:
            return
        objects, shifts = pushable(env.task), self.distance * headings(self._generator)
        for name in self._generator.permutation(sorted(objects)).tolist():
            if (shift := slide(env.task, objects[name], shifts)) is not None:
                self.events.append({"tick": clock, "pushed": name, "by": shift[:2].round(4).tolist()})
                return
