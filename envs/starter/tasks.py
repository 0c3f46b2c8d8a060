"""The starter's tasks, and the state that its policy sees in place of pictures."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pace_actions.objects import FEATURES

# It is data and not code, so that one task's line is no part of another task's identity.
TASKS: dict[str, list[str]] = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())


def object_state(task: Any) -> np.ndarray:
    """Return the state of each object, as `pace_actions.objects` lays it out. An absent one is all zeros.

    A user's own task is not in `TASKS`, and has none.
    """
    things = seen_objects(task)
    features = np.zeros((len(things), FEATURES))
    tips = grip_points(task)
    for row, thing in zip(features, things, strict=True):
        if thing is not None:
            frame = _frame(thing)
            row[:] = np.concatenate([frame[:3, 3], frame[:3, 0], frame[:3, 2], _size(thing), *(frame[:3, 3] - tips)])
    return features.ravel()


def seen_objects(task: Any) -> list[Any]:
    """Return the objects that `object_state` describes. Their order is fixed when this is first called."""
    if "_seen_objects" not in vars(task):
        task._seen_objects = _in_order(task)
    return task._seen_objects


def grip_points(task: Any) -> np.ndarray:
    """Return (2, 3): the point between each gripper's fingers."""
    if "_seen_tips" not in vars(task):
        task._seen_tips = [_tip(task.robot, side) for side in ("left", "right")]
    return np.array([(wrist.global_pose * tip).p for wrist, tip in task._seen_tips], dtype=np.float64)


def _in_order(task: Any) -> list[Any]:
    """A list goes by where its objects begin: the left arm's first, nearest first. None stands for one it lacks."""
    things = []
    for attribute, count in Counter(TASKS.get(type(task).__name__, ())).items():
        held = getattr(task, attribute)
        things += [*sorted(held, key=_place_on_table), *[None] * (count - len(held))] if type(held) is list else [held]
    return things


def _tip(robot: Any, side: str) -> tuple[Any, Any]:
    """Return a wrist, and the point between its fingers in its frame. RoboTwin's own getter is ten times slower."""
    wrist = getattr(robot, f"{side}_ee")
    turn = getattr(robot, f"{side}_global_trans_matrix") @ getattr(robot, f"{side}_delta_matrix")
    return wrist, type(wrist.global_pose)(turn[:, 0] * getattr(robot, f"{side}_gripper_bias"))


def _frame(thing: Any) -> np.ndarray:
    """An object with joints is seen where it is first grasped, which moves with its lid, door or drawer."""
    if hasattr(thing, "get_qpos"):
        return thing.get_contact_point(0, "matrix")
    return thing.get_pose().to_transformation_matrix()


def _size(thing: Any) -> np.ndarray:
    """A marking on the table has no annotation, and RoboTwin's own jointed objects have no size in theirs."""
    annotation = getattr(thing, "config", {})
    return np.multiply(annotation.get("extents", (0, 0, 0)), annotation.get("scale", 1))


def _place_on_table(actor: Any) -> tuple[bool, float]:
    x, y, _ = actor.get_pose().p
    return x > 0, y
