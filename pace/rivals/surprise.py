"""A control of ours: a long horizon, interrupted when an object that is not in a gripper has moved."""

from __future__ import annotations

import numpy as np

from pace.context import Context, PlanError
from pace.profiles import finite_number, positive_integer
from pace_actions import JOINTS, objects

OPEN = 0.8  # of a gripper's travel
WITHIN_GRIP = 0.2  # m from the point between the fingers to an object's origin, which may be at its far end


class Surprise:
    """Run `horizon` actions, unless an object moves by more than `distance` metres since the policy last looked.

    It reads the objects as the policy would, so it cannot tell pose noise from a push. An object counts as in a
    gripper while it is near one that is not open.
    """

    needs: tuple[str, ...] = ()

    def __init__(self, horizon: int = 25, distance: float = 0.015) -> None:
        self.length, self.distance = positive_integer("horizon", horizon), finite_number("distance", distance)

    def on_poses(self) -> Surprise:
        return self

    def on_estimates(self) -> Surprise:
        """Watch what the policy estimates. Each look then asks the policy, and counts as a call."""
        self.needs = objects.ESTIMATES, "samples"
        return self

    def horizon(self, chunk: np.ndarray, context: Context) -> int:
        found = context.output(objects.ESTIMATES) if self.needs else _true_objects(context)
        self._expected = np.reshape(found, (-1, objects.FEATURES))[:, objects.POSITION].copy()
        return min(self.length, len(chunk))

    def interrupt(self, context: Context) -> bool:
        found = context.predict()[0].reply[objects.ESTIMATES] if self.needs else _true_objects(context)
        seen = np.reshape(found, (-1, objects.FEATURES))
        positions = seen[:, objects.POSITION]
        for gripper, offset in zip(JOINTS.grippers, objects.GRIPPER_OFFSETS, strict=True):
            if context.observation.state[gripper] < OPEN:
                is_held = np.linalg.norm(seen[:, offset], axis=1) < WITHIN_GRIP
                self._expected[is_held] = positions[is_held]
        return bool(np.linalg.norm(positions - self._expected, axis=1).max() > self.distance)


def _true_objects(context: Context) -> np.ndarray:
    found = getattr(context.observation, "objects", ())
    if not len(found):
        raise PlanError("Surprise reads observation.objects, and this observation has none")
    return np.asarray(found)
