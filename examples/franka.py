"""PACE on a one-arm Franka at 15 Hz, with blending. Actions are joint positions, not velocities."""

import numpy as np

from pace import FRANKA, ChunkBroker, calibrate
from pace.filters import Blend

waypoints = np.random.default_rng(0).uniform(-1, 1, (12, 8))  # seven joints and the gripper
ease = (1 - np.cos(np.linspace(0, np.pi, 25, endpoint=False)))[:, None] / 2
demonstration = np.concatenate([waypoints[i] + ease * (waypoints[i + 1] - waypoints[i]) for i in range(11)])
calibration = calibrate([demonstration], arms=FRANKA.arms, fps=FRANKA.fps)  # or a calibration file's path


def policy(observation: dict) -> dict:
    return {"actions": demonstration[observation["step"] :][:40]}


broker = ChunkBroker.calibrated(policy, calibration, FRANKA, action_filter=Blend())
broker.reset()
for step in range(150):
    action = broker.infer({"step": step})["actions"]  # send these 8 targets to the robot
print("horizons", broker.horizons)
