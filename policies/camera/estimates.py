"""What the camera policy believes of the objects, in the forms that its flow network and a rule read."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pace_actions import END_EFFECTORS
from policies.camera.perceiver import HARMONICS, ORDERS, PLAIN, PRESENCE, SIZE_UNIT, SIZES, UPRIGHTS

GRIPPER_LENGTH = 0.12  # m from an end effector to the point between its fingers
TRAIT_SCALE = 0.15
"""The flow network blows up no feature that varies by less than 0.05, and a trait that nothing shows is only noise."""


@dataclass(frozen=True)
class Estimates:
    """Each array may have leading axes, for several looks."""

    positions: np.ndarray
    """(objects, 3)."""
    traits: np.ndarray
    """(objects, TRAITS)."""
    end_effectors: np.ndarray
    """(16,)."""

    def features(self) -> np.ndarray:
        return self._if_present([self.positions, *self._offsets(), TRAIT_SCALE * self.traits])

    def object_states(self) -> np.ndarray:
        """Lay them out as `observation.objects`. An axis is the shorter, the less the pictures show of it."""
        real, imaginary = (self.traits[..., start : start + HARMONICS : len(ORDERS)] for start in (0, HARMONICS))
        plain = self.traits[..., -PLAIN:]
        axes = np.stack([real, imaginary, plain[..., UPRIGHTS]], -1)
        sizes = SIZE_UNIT * plain[..., SIZES]
        return self._if_present([self.positions, axes[..., 0, :], axes[..., 2, :], sizes, *self._offsets()])

    def _offsets(self) -> list[np.ndarray]:
        offsets = []
        for place, quaternion in zip(END_EFFECTORS.arms, END_EFFECTORS.quaternions, strict=True):
            w, x, y, z = np.moveaxis(self.end_effectors[..., quaternion], -1, 0)
            forward = np.stack([1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)], -1)
            offsets.append(self.positions - (self.end_effectors[..., place] + GRIPPER_LENGTH * forward)[..., None, :])
        return offsets

    def _if_present(self, parts: list[np.ndarray]) -> np.ndarray:
        is_present = self.traits[..., -PLAIN:][..., PRESENCE, None] > 0.5
        return (np.concatenate(parts, -1) * is_present).reshape(*self.positions.shape[:-2], -1)
