"""What the robot's actions and observations are, for every other package. It needs only NumPy."""

from pace_actions.sensing import ArmPoses, CameraMatrices
from pace_actions.spaces import END_EFFECTORS, JOINTS, SPACES, ActionSpace

__all__ = ["END_EFFECTORS", "JOINTS", "SPACES", "ActionSpace", "ArmPoses", "CameraMatrices"]
