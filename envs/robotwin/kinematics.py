"""Forward kinematics from the robot's URDF, through Pinocchio, for Cartesian speed profiles."""

from __future__ import annotations

from xml.etree import ElementTree as xml

import numpy as np

from envs.robotwin.patches.startup import import_sapien
from envs.robotwin.source import Source
from envs.settings import SimSettings


class EndEffectors:
    """Maps an arm's index and (T, 6) joint angles to its last link's (T, 3) positions in the robot's frame."""

    def __init__(self, settings: SimSettings) -> None:
        folder, config = Source.find(settings).embodiment(settings.task_config)
        urdf = xml.parse(folder / config["urdf_path"]).getroot()
        names = [joint.get("name") for joint in urdf.findall("joint") if joint.get("type") != "fixed"]
        self._model = import_sapien().PinocchioModel(xml.tostring(urdf, encoding="unicode"), [0, 0, -9.81])
        self._model.set_joint_order(names)
        self._model.set_link_order(config["move_group"])
        self._columns = [list(map(names.index, arm)) for arm in config["arm_joints_name"]]
        self._joints = len(names)

    def __call__(self, arm: int, angles: np.ndarray) -> np.ndarray:
        return self.poses(arm, angles)[:, :3]

    def poses(self, arm: int, angles: np.ndarray) -> np.ndarray:
        """Return (T, 7): each position with its quaternion."""
        configurations = np.zeros((len(angles), self._joints))
        configurations[:, self._columns[arm]] = angles
        poses = np.empty((len(angles), 7))
        for row, configuration in zip(poses, configurations, strict=True):
            self._model.compute_forward_kinematics(configuration)
            pose = self._model.get_link_pose(arm)
            row[:3], row[3:] = pose.p, pose.q
        return poses
