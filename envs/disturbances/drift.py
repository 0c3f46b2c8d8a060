"""An object keeps moving until it is touched, after DOMINO (github.com/H-EmbodVis/DOMINO)."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from envs.disturbances.base import Disturbance, checked_strength
from envs.disturbances.sliding import headings, move_unless_success, pushable, safe_shifts, with_contents
from envs.robotwin.objects import bodies

STRETCHES = 0.12, 0.06  # m; the shorter is for a scene with no room for the longer
TOUCHING = 0.001  # m


class Drift(Disturbance):
    """From the first tick, slide an object to and fro by `speed` metres a tick, until anything that moves touches it.

    The seed fixes an order of objects and headings, and the first whose whole stretch is safe is taken. It also
    turns back where going on would complete the task.
    """

    def __init__(self, speed: float = 0.001) -> None:
        self.speed = checked_strength("speed", speed, 0.01)

    def on_poses(self) -> Drift:
        return self

    def on_tick(self, env: Any, clock: int) -> None:
        if clock == 1:
            self._slide = _first_safe_slide(env.task, np.random.default_rng(self.seed), self.speed)
            if self._slide:
                self.events.append({"tick": clock, "drifts": self._slide.name, "towards": _level(self._slide.end)})
        if self._slide and self._slide.is_touched(env.task):
            self.events.append({"tick": clock, "stopped": self._slide.name, "by": _level(self._slide.shift)})
            self._slide = None
        if self._slide:
            self._slide.advance(env.task)


@dataclass
class _Slide:
    name: str
    things: list[Any]
    end: np.ndarray
    """Of its stretch, from where it began."""
    step: float
    """As a share of the stretch. It is negative on the way back."""
    share: float = 0.0

    @property
    def shift(self) -> np.ndarray:
        return self.share * self.end

    def advance(self, task: Any) -> None:
        if 0 <= self.share + self.step <= 1 and move_unless_success(task, self.things, self.step * self.end):
            self.share += self.step
        else:
            self.step = -self.step

    def is_touched(self, task: Any) -> bool:
        own = [body for thing in self.things for body in bodies(thing)]
        for contact in task.scene.physx_system.get_contacts():
            others = [body for body in contact.bodies if body not in own]
            can_move = len(others) == 1 and hasattr(others[0], "linear_velocity")
            if can_move and any(point.separation < TOUCHING for point in contact.points):
                return True
        return False


def _first_safe_slide(task: Any, generator: np.random.Generator, speed: float) -> _Slide | None:
    objects, directions = pushable(task), headings(generator)
    for stretch, name in product(STRETCHES, generator.permutation(sorted(objects)).tolist()):
        things = with_contents(task, objects[name])
        if (end := next(safe_shifts(task, things, stretch * directions), None)) is not None:
            return _Slide(name, things, end, speed / stretch)
    return None


def _level(shift: np.ndarray) -> list[float]:
    return shift[:2].round(4).tolist()
