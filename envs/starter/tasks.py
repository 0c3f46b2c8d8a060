"""The starter's tasks, and the state that its policy sees in place of pictures."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import yaml

# It is data and not code, so that one task's line is no part of another task's identity.
TASKS: dict[str, list[str]] = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())


def object_state(task: Any) -> np.ndarray:
    """Return the state of each object, as `pace_actions.objects` lays it out."""
    if "_seen_objects" not in vars(task):
        task._seen_objects = _seen_objects(task)
    if not task._seen_objects:
        return np.empty(0)
    features, tips = [], (task.robot.get_left_tcp_pose()[:3], task.robot.get_right_tcp_pose()[:3])
    for actor, size in task._seen_objects:
        pose = actor.get_pose().to_transformation_matrix()
        features += [pose[:3, 3], pose[:3, 0], pose[:3, 2], size, *(pose[:3, 3] - tip for tip in tips)]
    return np.concatenate(features, dtype=np.float64)


def _seen_objects(task: Any) -> tuple[tuple[Any, np.ndarray], ...]:
    """Pair each object with its size. A list goes by where its objects begin: the left arm's first, nearest first."""
    actors = []
    for attribute in dict.fromkeys(TASKS.get(type(task).__name__, ())):
        held = getattr(task, attribute)
        actors += sorted(held, key=_place_on_table) if isinstance(held, list) else [held]
    return tuple((actor, np.multiply(actor.config["extents"], actor.config["scale"])) for actor in actors)


def _place_on_table(actor: Any) -> tuple[bool, float]:
    x, y, _ = actor.get_pose().p
    return x > 0, y
