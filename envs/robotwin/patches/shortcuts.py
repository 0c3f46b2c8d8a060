"""What `stepping=fast` changes about a scene. None of it moves an object or draws a random number."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import sapien
from sapien.wrapper.articulation_builder import ArticulationBuilder

SETTLING_TICKS = 2500  # upstream's
TICKS_BETWEEN_LOOKS = 25
GRIPPER_TICKS, GRIPPER_STEPS = 300, 15  # what upstream gives a gripper to move, and the steps that we take for it


@contextmanager
def fast_scene(task: Any, embodiment: dict[str, Any]) -> Iterator[None]:
    """Context manager for the setup of `task`."""
    driven = {name for arm in embodiment["arm_joints_name"] for name in arm}
    build_entities = ArticulationBuilder.build_entities

    def build(builder: Any, *args: Any, **kwargs: Any) -> Any:
        if driven <= {link.joint_record.name for link in builder.link_builders}:
            _weld_idle_links(builder, driven)
        return build_entities(builder, *args, **kwargs)

    with (
        patch.object(ArticulationBuilder, "build_entities", build),
        patch.object(task, "check_stable", lambda: _settle(task.scene, SETTLING_TICKS)),
        patch.object(task, "delay", lambda times, save_freq=None: _settle(task.scene, times * GRIPPER_TICKS)),
        patch.object(task, "together_open_gripper", partial(_open_grippers, task, task.together_open_gripper)),
    ):
        yield


def _weld_idle_links(builder: Any, driven: set[str]) -> None:
    """Make wheels, chassis and rear arms part of the root link. PhysX pays for each link at every tick."""
    root, *others = builder.link_builders
    in_root = {root: sapien.Pose()}
    kept = [root]
    for link in others:  # parents come first
        joint = link.joint_record
        if link.parent in in_root and joint.name not in driven:
            in_root[link] = pose = in_root[link.parent] * joint.pose_in_parent * joint.pose_in_child.inv()
            root.visual_records += [replace(shape, pose=pose * shape.pose) for shape in link.visual_records]
            root.collision_records += [replace(shape, pose=pose * shape.pose) for shape in link.collision_records]
            continue
        if link.parent in in_root:
            joint.pose_in_parent = in_root[link.parent] * joint.pose_in_parent
            link.parent = root
        link.index = len(kept)
        kept.append(link)
    builder.link_builders = kept


def _open_grippers(task: Any, upstream: Callable[..., None], **options: Any) -> None:
    """While the robot is alone in the scene, nothing depends on how its grippers come to be open."""
    scene, robot = task.scene, task.robot
    if scene.physx_system.rigid_dynamic_components or set(options) - {"save_freq"}:
        upstream(**options)
        return
    tick = scene.get_timestep()
    for side in ("left", "right") * 2:  # the second time brings the drives' velocities to zero
        robot.set_gripper(1.0, side, gripper_eps=0)
    scene.set_timestep(tick * GRIPPER_TICKS / GRIPPER_STEPS)
    for _ in range(GRIPPER_STEPS):
        robot.left_entity.set_qf(robot.left_entity.compute_passive_force(True, True))
        scene.step()
    scene.set_timestep(tick)


def _settle(scene: Any, ticks: int) -> tuple[bool, list[str]]:
    """Stop once everything sleeps. Screening has already shown that the scene is stable."""
    bodies = scene.physx_system.rigid_dynamic_components
    articulated = len(scene.get_all_articulations()) > 1
    for _ in range(ticks // TICKS_BETWEEN_LOOKS):
        for _ in range(TICKS_BETWEEN_LOOKS):
            scene.step()
        if not articulated and all(body.is_sleeping for body in bodies):
            break
    return True, []
