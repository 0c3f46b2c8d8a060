"""Slide one of a task's objects across the table, where that is safe."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from envs.disturbances import outlines
from envs.disturbances.outlines import Outline, X, Y, Z
from envs.robotwin.objects import bodies, loose_bodies, task_objects

HEADINGS = 16
GAP = 0.005  # m that a pushed object keeps from everything else
GRIP_GAP = 0.02  # m from the point between the fingers, within which an object counts as in the gripper
FLAT = 0.003  # m above the table: a mat or a marking, which is never pushed, and is no obstacle if it is fixed
RESTING = 0.02  # m from the table's top, within which an object's underside lies on it
REACH = (0.25, 0.55)  # m from an arm's shoulder, within which it can grasp from above


def pushable(task: Any) -> dict[str, Any]:
    """Return the task's loose objects by name. Only if it has none, return its fixed ones."""
    found = task_objects(task)
    return {name: thing for name, thing in found.items() if loose_bodies(thing)} or found


def headings(generator: np.random.Generator) -> np.ndarray:
    """Return (HEADINGS, 3) level unit vectors, evenly spread, in a random order."""
    angles = 2 * np.pi * (generator.random() + generator.permutation(HEADINGS) / HEADINGS)
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(HEADINGS)])


def slide(task: Any, thing: Any, shifts: np.ndarray) -> np.ndarray | None:
    """Move it by the first of the shifts that is safe, and return that one."""
    things = with_contents(task, thing)
    return next(
        (shift for shift in safe_shifts(task, things, shifts) if move_unless_success(task, things, shift)), None
    )


def with_contents(task: Any, thing: Any) -> list[Any]:
    return [thing, *_contents(task, thing)]


def _contents(task: Any, thing: Any) -> Iterator[Any]:
    """Yield the loose entities that lie wholly inside `thing`, as rubbish does in a bin."""
    own = bodies(thing)
    if (outer := outlines.of_bodies(own)) is not None:
        for entity in task.scene.entities:
            inner = outlines.of_bodies(body for body in loose_bodies(entity) if body not in own)
            if inner is not None and outlines.inside(inner, outer):
                yield entity


def safe_shifts(task: Any, things: list[Any], shifts: np.ndarray) -> Iterator[np.ndarray]:
    """Yield those of the shifts by which an object and its contents can slide."""
    thing, own, robot = things[0], [body for moved in things for body in bodies(moved)], task.robot
    outline, table = outlines.of_bodies(own), outlines.of_bodies(bodies(getattr(task.table, "actor", task.table)))
    if outline is None or table is None or (loose_bodies(thing) and abs(outline[0, Z] - table[1, Z]) > RESTING):
        return
    if outline[1, Z] <= table[1, Z] + FLAT:  # it marks a goal, which `place_fan` notes when the scene is built
        return
    grips = (outlines.of_points(pose[:3]) for pose in (robot.get_left_tcp_pose(), robot.get_right_tcp_pose()))
    if any(outlines.within(outline, grip, GRIP_GAP) for grip in grips):
        return
    obstacles = list(_obstacles(task, own, table))
    shoulders = np.array(
        [joints[0].child_link.pose.p[:2] for joints in (robot.left_arm_joints, robot.right_arm_joints)]
    )
    for shift in shifts:
        after, path = outlines.moved(outline, shift), outlines.swept(outline, shift)
        is_clear = not any(outlines.within(path, obstacle, GAP) for obstacle in obstacles)
        if is_clear and _on_table(after, table) and _in_reach(outline, after, shoulders):
            yield shift


def _obstacles(task: Any, own: list[Any], table: Outline) -> Iterator[Outline]:
    for entity in task.scene.entities:
        for body in bodies(entity):
            outline = None if body in own else outlines.of_bodies([body])
            if outline is not None and (outline[1, Z] > table[1, Z] + FLAT or loose_bodies(entity)):
                yield outline


def _on_table(outline: Outline, table: Outline) -> bool:
    return bool((outline[0, [X, Y]] > table[0, [X, Y]]).all() and (outline[1, [X, Y]] < table[1, [X, Y]]).all())


def _in_reach(before: Outline, after: Outline, shoulders: np.ndarray) -> bool:
    """It stays with the same arm, which some success checks rely on, and gets no further out of its range."""
    old, new = (np.linalg.norm(shoulders - outline[:, [X, Y]].mean(axis=0), axis=1) for outline in (before, after))
    return old.argmin() == new.argmin() and min(REACH[0], old.min()) <= new.min() <= max(REACH[1], old.min())


def move_unless_success(task: Any, things: list[Any], shift: np.ndarray) -> bool:
    before, noted = [(thing, thing.get_pose()) for thing in things], copy(vars(task))
    sleeping = [body for thing in things for body in loose_bodies(thing) if body.is_sleeping]
    for thing, pose in before:
        thing.set_pose(type(pose)(pose.p + shift, pose.q))
    if completes := task.check_success():
        for thing, pose in before:
            thing.set_pose(pose)
    for body in sleeping:  # once awake, a lying bottle rolls off by itself
        body.put_to_sleep()
    vars(task).update(noted)  # some checks remember what they have seen
    return not completes
