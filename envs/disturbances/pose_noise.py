"""Object poses as wrist cameras would give them: wrong by an error that shrinks as a gripper comes near."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from envs.base import Snapshot
from envs.disturbances.base import Disturbance, checked_strength
from pace_actions.objects import FEATURES, GRIPPER_OFFSETS, POSITION


class PoseNoise(Disturbance):
    """Each object's x and y get a normal error of `share` times its distance to the nearer gripper, anew each tick."""

    needs = ("objects",)

    def __init__(self, share: float = 0.1) -> None:
        self.share = checked_strength("share", share, 1)

    def on_poses(self) -> PoseNoise:
        return self

    def seen(self, snapshot: Snapshot, clock: int) -> Snapshot:
        objects = snapshot.objects.reshape(-1, FEATURES).copy()
        nearest = np.min([np.linalg.norm(objects[:, offset], axis=1) for offset in GRIPPER_OFFSETS], axis=0)
        errors = np.random.default_rng([self.seed, clock]).standard_normal((len(objects), 3)) * (1, 1, 0)
        for part in POSITION, *GRIPPER_OFFSETS:
            objects[:, part] += self.share * nearest[:, None] * errors
        return replace(snapshot, objects=objects.ravel())
