"""Forward kinematics from the robot's URDF, for Cartesian speed profiles."""

from __future__ import annotations

import numpy as np
import yourdfpy

from envs.settings import SimSettings
from envs.source import Source


class EndEffectors:
    """Maps an arm's index and (T, 6) joint angles to its last link's (T, 3) positions in the robot's frame."""

    def __init__(self, settings: SimSettings) -> None:
        folder, config = Source.find(settings).embodiment(settings.task_config)
        self._urdf = yourdfpy.URDF.load(str(folder / config["urdf_path"]), load_meshes=False)
        self._joints, self._links = config["arm_joints_name"], config["move_group"]

    def __call__(self, arm: int, angles: np.ndarray) -> np.ndarray:
        return np.array([self._position(arm, row) for row in angles])

    def _position(self, arm: int, angles: np.ndarray) -> np.ndarray:
        self._urdf.update_cfg(dict(zip(self._joints[arm], angles, strict=True)))
        return self._urdf.get_transform(self._links[arm])[:3, 3]
