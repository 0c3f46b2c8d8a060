"""Read one thing at a time of what RoboTwin's `get_obs` reads all at once, with the same values."""

from __future__ import annotations

from copy import copy
from types import SimpleNamespace
from typing import Any

import numpy as np

from pace_actions import ArmPoses, CameraMatrices


def arm_poses(task: Any) -> ArmPoses:
    """Note the arms' poses now, and leave RoboTwin's arithmetic on them for when they are read."""
    robot = copy(task.robot)
    robot.left_ee = SimpleNamespace(global_pose=robot.left_ee.global_pose)
    robot.right_ee = SimpleNamespace(global_pose=robot.right_ee.global_pose)

    def measure() -> tuple[np.ndarray, np.ndarray]:
        left = [*robot.get_left_ee_pose(), robot.get_left_gripper_val()]
        right = [*robot.get_right_ee_pose(), robot.get_right_gripper_val()]
        return np.array(left + right), np.array([robot.get_left_tcp_pose(), robot.get_right_tcp_pose()])

    return ArmPoses(measure)


def colours(camera: Any) -> np.ndarray:
    """Return the last picture that the camera took, as (height, width, 3) uint8."""
    return _bytes(camera.get_picture("Color")[:, :, :3])


def depth(camera: Any) -> np.ndarray:
    """Return (height, width) metres along the optical axis, and 0 where there is nothing."""
    millimetres = (-camera.get_picture("Position")[..., 2] * 1000.0).astype(np.float64)
    return millimetres * (_bytes(camera.get_picture("Color")[:, :, 3]) / 255) / 1000


def matrices(camera: Any) -> CameraMatrices:
    return CameraMatrices(camera.get_intrinsic_matrix(), camera.get_extrinsic_matrix(), camera.get_model_matrix())


def _bytes(shares: np.ndarray) -> np.ndarray:
    return (shares * 255).clip(0, 255).astype(np.uint8)
