"""One demonstration as the HDF5 file that RoboTwin's own data collection would write, with object states added."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence

import h5py
import numpy as np

from envs.robotwin.source import simulator_imports
from runners.episode.installation import Installation

JOINT_COLUMNS = {
    "vector": slice(None),
    "left_arm": slice(0, 6),
    "left_gripper": 6,
    "right_arm": slice(7, 13),
    "right_gripper": 13,
}


def episode_file(states: np.ndarray, objects: np.ndarray, pictures: Mapping[str, Sequence[bytes]]) -> bytes:
    """Return the file of (T, 14) joint targets, (T, F) object states, and T JPEGs for each camera."""
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        for name, columns in JOINT_COLUMNS.items():
            file[f"joint_action/{name}"] = states[:, columns]
        if objects.size:
            file["object_state"] = objects
        for camera, jpegs in pictures.items():
            file[f"observation/{camera}/rgb"] = np.array(jpegs)
    return content.getvalue()


def with_pictures(installation: Installation, seed: int, cameras: Sequence[str]) -> bytes:
    """On a worker, have the expert solve the scene again before the cameras, and return the file of that run."""
    with simulator_imports():
        import cv2

        from envs.expert.filming import film_expert

        frames = film_expert(installation.local_settings(), installation.task, seed, cameras)
    # As in RoboTwin, RGB goes to OpenCV unswapped, so decoding with OpenCV gives RGB.
    jpegs = {name: [cv2.imencode(".jpg", frame.images[name])[1].tobytes() for frame in frames] for name in cameras}
    states, objects = np.array([frame.state for frame in frames]), np.array([frame.objects for frame in frames])
    return episode_file(states, objects, jpegs)
