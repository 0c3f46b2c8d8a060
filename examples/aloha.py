"""PACE on a two-arm ALOHA. Replace the made-up motion with your demonstrations, policy and robot."""

import numpy as np

from pace import ALOHA, ChunkBroker, calibrate


def motion(start: int, length: int) -> np.ndarray:
    """(length, 14) joint targets that come to rest every 30 steps."""
    phase = 2 * np.pi * np.arange(start, start + length) / 30
    return np.outer(phase - np.sin(phase), np.full(14, 0.02))


def policy(observation: dict) -> np.ndarray:  # or openpi's WebsocketClientPolicy
    return motion(observation["step"], 50)


broker = ChunkBroker.calibrated(policy, calibrate([motion(0, 300)]), ALOHA)
broker.reset()
for step in range(120):
    action = broker.infer({"step": step})["actions"]  # send these 14 targets to the robot
print("horizons", broker.horizons)
