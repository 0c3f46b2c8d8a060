"""Filter end-effector actions. A mean of quaternions as plain numbers is no rotation: q and −q would cancel."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from pace.executor import Filter
from pace_actions import END_EFFECTORS

QUATERNIONS = np.array(END_EFFECTORS.quaternions)
SCALAR_LAST = QUATERNIONS[:, [1, 2, 3, 0]]  # as SciPy has them
OTHERS = np.setdiff1d(np.arange(END_EFFECTORS.width), QUATERNIONS)


class OnPoses:
    """For a filter that takes weighted means. It is given matrices, and the rotations nearest its results are used."""

    def __init__(self, inner: Filter) -> None:
        self._inner = inner

    def reset(self) -> None:
        self._inner.reset()

    def apply(self, chunk: np.ndarray, executed: int) -> np.ndarray:
        quaternions = chunk[:, SCALAR_LAST].reshape(-1, 4)
        is_rotation = np.linalg.norm(quaternions, axis=1) > 0
        matrices = np.zeros((len(quaternions), 3, 3))
        matrices[is_rotation] = Rotation.from_quat(quaternions[is_rotation]).as_matrix() if is_rotation.any() else 0
        filtered = self._inner.apply(np.hstack([chunk[:, OTHERS], matrices.reshape(len(chunk), -1)]), executed)
        nearest = _nearest_rotations(filtered[:, len(OTHERS) :].reshape(-1, 3, 3))
        signs = np.where((nearest * quaternions).sum(axis=1) < 0, -1, 1) * is_rotation  # an invalid action stays so
        plan = np.empty_like(chunk)
        plan[:, OTHERS] = filtered[:, : len(OTHERS)]
        plan[:, SCALAR_LAST] = (nearest * signs[:, None]).reshape(len(chunk), -1, 4)
        return plan


def _nearest_rotations(matrices: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrices)
    left[:, :, -1] *= np.linalg.det(left @ right)[:, None]
    return Rotation.from_matrix(left @ right).as_quat()
