"""Time the CPU's renderer beside SAPIEN's on whichever Vulkan device there is."""

from __future__ import annotations

import time
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from envs.robotwin.quiet import muted
from envs.settings import SimSettings
from policies.base import CAMERAS
from runners.episode import worker

TASKS, SEED = ("hanging_mug", "place_burger_fries", "put_bottles_dustbin", "rotate_qrcode"), 100_000
REACHING = np.array([-0.3, 1.2, 1.0, -0.6, 0, 0, 1, 0.3, 1.3, 1.0, -0.7, 0, 0.3, 0.5])
SETTINGS: dict[str, tuple[dict[str, Any], int]] = {
    "vulkan": ({"shader": "default"}, 4),
    "cpu": ({"shader": "cpu"}, 300),
    "cpu_at_96x72": ({"shader": "cpu", "picture_size": (96, 72)}, 1000),
}


def measure(sim: SimSettings) -> dict[str, Any]:
    """Return the milliseconds of CPU time, on all threads, for a whole observation with three pictures."""
    found = {
        name: fmean(_milliseconds(replace(sim, stepping="fast", **changes), task, looks) for task in TASKS)
        for name, (changes, looks) in SETTINGS.items()
    }
    speedup = round(found["vulkan"] / found["cpu"])
    return {"pictures": {name: round(value, 2) for name, value in found.items()} | {"speedup": speedup}}


def _milliseconds(sim: SimSettings, task: str, looks: int) -> float:
    env = worker.environment(sim, task, True)
    with muted():
        env.reset(SEED)
    env.step(REACHING)
    env.observe(CAMERAS)
    began = time.process_time()
    for _ in range(looks):
        env.observe(CAMERAS)
    return 1000 * (time.process_time() - began) / looks
