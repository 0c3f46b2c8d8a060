"""A policy in RoboTwin's convention that costs nothing to run. Its actions change with any pixel that it reads."""

import zlib
from collections import deque
from typing import Any

import numpy as np

REACH = 0.3  # rad in one chunk, at most


class Model:
    def __init__(self, window: int, length: int) -> None:
        self.frames: deque[dict[str, Any]] = deque(maxlen=window)
        self.length = length

    def get_action(self) -> np.ndarray:
        pictures = [camera["rgb"].tobytes() for frame in self.frames for camera in frame["observation"].values()]
        state = self.frames[-1]["joint_action"]["vector"]
        move = np.random.default_rng(zlib.crc32(b"".join(pictures))).uniform(0, REACH, len(state))
        return state + np.linspace(0, 1, self.length + 1)[1:, None] * (move - state / 2)


def get_model(usr_args: dict[str, Any]) -> Model:
    return Model(usr_args["window"], usr_args["length"])


def reset_model(model: Model) -> None:
    model.frames.clear()


def eval(task_env: Any, model: Model, observation: dict[str, Any]) -> None:
    if not model.frames:
        model.frames.append(observation)
    for action in model.get_action():
        task_env.take_action(action)
        model.frames.append(task_env.get_obs())
