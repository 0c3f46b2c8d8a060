"""Note the true state of a RoboTwin scene as an episode goes. It only reads, so it changes no outcome."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

import numpy as np
import sapien

from envs.robotwin.objects import bodies, loose_bodies, task_objects
from envs.track import APART, SIDES, Track

TICKS_BETWEEN_LOOKS = 3
OTHER_LINK = 2  # after the two fingers
SEPARATION = attrgetter("separation")


class Tracker:
    """Each look keeps what SAPIEN returns as it is, and `track` does the arithmetic for all of them at once."""

    def __init__(self, task: Any) -> None:
        self._robot, self._system = task.robot, task.scene.physx_system
        self._things = task_objects(task)
        self._table_height = 0.74 + task.table_z_bias  # upstream's
        self._owners = {body: index for index, thing in enumerate(self._things.values()) for body in bodies(thing)}
        self._links: dict[Any, tuple[int, int]] = {}
        wrists, self._points = [], []
        for arm, side in enumerate(SIDES):
            self._links |= {joint.child_link: (arm, OTHER_LINK) for joint in getattr(task.robot, f"{side}_arm_joints")}
            fingers = [joint.child_link for joint, _, _ in getattr(task.robot, f"{side}_gripper")]
            self._links |= {link: (arm, index % 2) for index, link in enumerate(fingers)}
            wrists.append(getattr(task.robot, f"{side}_ee").child_link.entity)
            tip = sapien.Pose(getattr(task.robot, f"get_{side}_tcp_pose")()[:3])
            self._points.append(wrists[-1].pose.inv() * tip)
        self._points += map(_centre, self._things.values())
        self._radii = np.array([_radius(thing) for thing in self._things.values()])
        self._followed = [*wrists, *self._things.values()]
        self._looks: list[tuple[int, float, float, list[Any]]] = []
        self._contacts: list[tuple[float, tuple[int, ...], np.ndarray]] = []

    def look(self, tick: int, is_last: bool = False) -> None:
        if tick % TICKS_BETWEEN_LOOKS and not is_last:
            return
        links, owners = self._links, self._owners
        for contact in self._system.get_contacts():
            first, second = contact.bodies
            link, thing = (
                (links.get(first), owners.get(second)) if first in links else (links.get(second), owners.get(first))
            )
            if link is not None and thing is not None:
                for point in sorted(contact.points, key=SEPARATION)[:1]:
                    normal = point.normal if first in links else -point.normal
                    self._contacts.append((point.separation, (len(self._looks), thing, *link), normal))
        poses = [followed.get_pose() for followed in self._followed]
        self._looks.append((tick, self._robot.left_gripper_val, self._robot.right_gripper_val, poses))

    def track(self) -> Track:
        ticks, left, right, poses = zip(*self._looks, strict=True)
        frames = np.array([[pose.to_transformation_matrix() for pose in look] for look in poses], dtype=np.float64)
        points = np.einsum("tnij,nj->tni", frames[:, :, :3], [[*point.p, 1] for point in self._points])
        gaps = np.full((len(ticks), len(self._things), len(SIDES), OTHER_LINK + 1), APART)
        normals = np.zeros((*gaps.shape, 3))
        for gap, place, normal in self._contacts:
            if gap < gaps[place]:
                gaps[place], normals[place] = gap, normal
        return Track(
            ticks=np.array(ticks),
            openings=np.column_stack([left, right]),
            tips=points[:, :2],
            names=list(self._things),
            is_loose=np.array(list(map(_is_loose, self._things.values())), dtype=bool),
            radii=self._radii,
            centres=points[:, 2:],
            rotations=frames[:, 2:, :3, :3],
            gaps=gaps,
            is_between=(normals[..., 0, :] * normals[..., 1, :]).sum(axis=-1) < 0,
            table_height=self._table_height,
        )


def _is_loose(thing: Any) -> bool:
    """A pot with a lid has joints, and can be carried all the same."""
    return thing.root.joint.type != "fixed" if hasattr(thing, "root") else bool(loose_bodies(thing))


def _radius(thing: Any) -> float:
    boxes = [body.get_global_aabb_fast() for body in bodies(thing) if body.collision_shapes]
    return float(np.ptp(np.concatenate(boxes), axis=0).max()) / 2 if boxes else 0.0


def _centre(thing: Any) -> sapien.Pose:
    """Return a loose object's centre of mass in its own frame, and any other's origin."""
    loose = loose_bodies(thing)
    return loose[0].cmass_local_pose if loose else sapien.Pose()
