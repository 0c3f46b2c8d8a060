"""Demonstrations that can be drawn again at any frame, with the objects moved. Drawing them needs no physics."""

from __future__ import annotations

import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np

from envs.cpu_renderer import raster
from envs.cpu_renderer.scenery import Lens, Scenery
from envs.cpu_renderer.shapes import numbers
from envs.expert.attempts import attempt
from envs.robotwin import sensors
from envs.robotwin.renderers import renderer_for
from envs.scenes import Attempt
from envs.settings import SimSettings
from envs.starter.tasks import seen_objects
from pace_actions.objects import FEATURES, POSITION, X_AXIS, Z_AXIS
from pace_storage import digest

NO_OBJECT = -1


@dataclass(frozen=True)
class Film:
    """T frames of one demonstration, of a task with N objects, through its head, left and right cameras."""

    states: np.ndarray
    """(T, 14)."""
    end_effectors: np.ndarray
    """(T, 16)."""
    objects: np.ndarray
    """(T, N, FEATURES)."""
    looks: tuple[str | None, ...]
    """For each object, a name that it shares with all that look the same. An absent one has none."""
    scenery: Scenery
    owners: np.ndarray
    """For each body, the object that it is part of."""
    poses: np.ndarray
    """(T, bodies, 7)."""
    cameras: np.ndarray
    """(T, 3, 7)."""
    lens: Lens

    @property
    def focal(self) -> float:
        return self.lens.focal

    def view(self, frame: int, moves: np.ndarray, sways: np.ndarray) -> tuple[np.ndarray, ...]:
        """Draw a frame with each object's (4,) move: a shift, and a turn about the vertical.

        `sways` are added to the cameras' (3, 7) poses. Return the (3, height, width, 3) pictures, the object at each
        pixel, the (3, 3, 4) extrinsics, and the objects' poses and sizes.
        """
        poses, objects = self.poses[frame].astype(float), self.objects[frame].copy()
        for index in (index for index, look in enumerate(self.looks) if look):
            own, centre, (*shift, angle) = self.owners == index, objects[index, POSITION].copy(), moves[index]
            turn = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
            poses[own, :3] = (poses[own, :3] - centre) @ turn + centre + shift
            half_turned = poses[own, :2:-1] * (-1, -1, 1, 1)  # each quaternion, after half a turn about the vertical
            poses[own, 3:] = np.cos(angle / 2) * poses[own, 3:] + np.sin(angle / 2) * half_turned
            objects[index, POSITION] += shift
            for axis in X_AXIS, Z_AXIS:
                objects[index, axis] = objects[index, axis] @ turn
        still, cameras = self.scenery.posed(poses), self.cameras[frame] + sways
        cameras[:, 3:] /= np.linalg.norm(cameras[:, 3:], axis=1, keepdims=True)
        drawn = [still.colours_and_bodies(camera, self.lens) for camera in cameras]
        pictures, bodies = map(np.array, zip(*drawn, strict=True))
        owners = np.append(NO_OBJECT, self.owners).astype(np.int8)[bodies]
        return pictures, owners, np.array([raster.extrinsic(camera) for camera in cameras]), objects


def filmed(settings: SimSettings, name: str, seed: int) -> Attempt:
    """Run the expert. If it succeeds, the attempt has a film. `settings` name the CPU's renderer."""
    frames: list[tuple[np.ndarray, ...]] = []
    still_parts: dict[str, Any] = {}

    def note(task: Any) -> None:
        task._update_render()
        rig = task.cameras
        cameras = rig.static_camera_list[rig.head_camera_id], rig.left_camera, rig.right_camera
        still_parts.update(still_parts or _still_parts(task, cameras[0].lens))
        poses = np.array([numbers(camera.entity.pose) for camera in cameras])
        frames.append((sensors.arm_poses(task).measured[0], task.scene.stage.poses(), poses))

    made = attempt(settings, name, seed, record=True, film=note, drawing=renderer_for(settings).building())
    if made.skipped:
        return made
    end_effectors, poses, cameras = (np.array(part, np.float32) for part in zip(*frames, strict=True))
    objects = made.objects.reshape(len(made.objects), -1, FEATURES)
    film = Film(made.states, end_effectors, objects, poses=poses, cameras=cameras, **still_parts)
    return Attempt(seed, made.placeholders, film=pickle.dumps(film))


def _still_parts(task: Any, lens: Lens) -> dict[str, Any]:
    stage, looks = task.scene.stage, []
    owners = np.full(len(stage.entities), NO_OBJECT)
    for index, thing in enumerate(seen_objects(task)):
        parts = [] if thing is None else getattr(thing.actor, "links", None)
        entities = [thing.actor] if parts is None else [link.entity for link in parts]
        own = [number for number, entity in enumerate(stage.entities) if entity in entities]
        owners[own] = index
        meshes = [stage.meshes[number] for number in own]
        looks.append(
            digest(b"".join(mesh.vertices.tobytes() + mesh.albedos.tobytes() for mesh in meshes)) if own else None
        )
    return {"looks": tuple(looks), "scenery": stage.scenery, "owners": owners, "lens": lens}
