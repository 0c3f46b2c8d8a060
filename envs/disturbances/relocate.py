"""An object is moved as a gripper nears it, after the relocation of LIBERO-MAX (github.com/liberomax/LIBERO-MAX)."""

from __future__ import annotations

from typing import Any

import numpy as np

from envs.disturbances import outlines
from envs.disturbances.base import Disturbance, checked_strength
from envs.disturbances.outlines import X, Y, Z
from envs.disturbances.sliding import headings, pushable, slide
from envs.robotwin.objects import bodies
from envs.starter.tasks import grip_points

APPROACH = 0.03  # m by which a gripper must have come nearer, if it began within the radius


class Relocate(Disturbance):
    """Once, slide the first object that a gripper comes within `radius` metres of by `distance` metres.

    The seed fixes an order of headings, and the first that is safe is taken. An object with none is left alone, and
    the next that a gripper nears is tried. So the tick follows the arm, and differs from rule to rule.
    """

    def __init__(self, distance: float = 0.06, radius: float = 0.18) -> None:
        self.distance, self.radius = checked_strength("distance", distance, 0.5), checked_strength("radius", radius, 1)

    def on_poses(self) -> Relocate:
        return self

    def on_tick(self, env: Any, clock: int) -> None:
        task = env.task
        if clock == 1:
            self._waiting = {name: _Target(task, thing, self.radius) for name, thing in pushable(task).items()}
        if self.events:
            return
        grips = grip_points(task)
        for name in [name for name, target in self._waiting.items() if target.is_neared(grips)]:
            shifts = self.distance * headings(np.random.default_rng(self.seed))
            if (shift := slide(task, self._waiting.pop(name).thing, shifts)) is not None:
                self.events.append({"tick": clock, "pushed": name, "by": shift[:2].round(4).tolist()})
                return


class _Target:
    def __init__(self, task: Any, thing: Any, radius: float) -> None:
        self.thing, outline = thing, outlines.of_bodies(bodies(thing))
        self._to_middle = 0 if outline is None else outline[:, [X, Y, Z]].mean(axis=0) - thing.get_pose().p
        self._radii = np.minimum(radius, self._distances(grip_points(task)) - APPROACH)

    def is_neared(self, grips: np.ndarray) -> bool:
        return bool((self._distances(grips) < self._radii).any())

    def _distances(self, grips: np.ndarray) -> np.ndarray:
        return np.linalg.norm(grips - (self.thing.get_pose().p + self._to_middle), axis=1)
