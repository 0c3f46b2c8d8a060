"""Build RoboTwin's scenes so that their cameras draw on the CPU, and answer as SAPIEN's do."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import sapien

from envs.cpu_renderer import raster, shapes
from envs.cpu_renderer.scenery import Lens, Mesh, Scenery, Still
from envs.cpu_renderer.shapes import Body, numbers, undrawable
from envs.robotwin.patches.rendering import PhysicsOnlyScene, without_vulkan

POLICY_CAMERAS = ("head_camera", "front_camera", "left_camera", "right_camera")


class CpuRenderer:
    def __init__(self, picture_size: tuple[int, int] | None) -> None:
        self._picture_size = picture_size

    @contextmanager
    def building(self) -> Iterator[None]:
        bodies: list[tuple[Any, Body]] = []
        with without_vulkan(lambda: Scene(Stage(bodies), self._picture_size), shapes.STAND_INS, bodies):
            yield

    def watching_for_faults(self) -> AbstractContextManager[None]:
        return nullcontext()

    def colours(self, camera: Camera) -> np.ndarray:
        return camera.stage.still.colours(camera.pose, camera.lens)

    def depth(self, camera: Camera) -> np.ndarray:
        return camera.stage.still.depth(camera.pose, camera.lens)

    def clear_cache(self) -> None:
        pass

    def check(self) -> str:
        return "the CPU"


class Stage:
    """What the cameras of one scene see. `built` is filled as the scene is built, and first read for a picture."""

    def __init__(self, built: list[tuple[Any, Body]]) -> None:
        self._built = built

    @cached_property
    def entities(self) -> list[Any]:
        return [entity for entity, body in self._built if body.shapes and entity.scene is not None]

    @cached_property
    def meshes(self) -> list[Mesh]:
        return [body.mesh() for entity, body in self._built if entity in self.entities]

    @cached_property
    def scenery(self) -> Scenery:
        return Scenery(self.meshes)

    @cached_property
    def still(self) -> Still:
        return self.scenery.posed(self.poses())

    def poses(self) -> np.ndarray:
        return np.array([numbers(entity.pose) for entity in self.entities])

    def update(self) -> None:
        vars(self).pop("still", None)


class Scene(PhysicsOnlyScene):
    def __init__(self, stage: Stage, picture_size: tuple[int, int] | None) -> None:
        super().__init__([sapien.physx.PhysxCpuSystem()])
        self.stage, self._picture_size = stage, picture_size

    def add_camera(self, name: str, width: int, height: int, fovy: float, near: float, far: float) -> Camera:
        if self._picture_size and name in POLICY_CAMERAS:
            width, height = self._picture_size
        return Camera(self.stage, Lens(width, height, float(fovy), near))

    def update_render(self) -> None:
        self.stage.update()


class Camera:
    """Has what RoboTwin uses of SAPIEN's camera. It draws when a picture is read, and not when it is taken."""

    def __init__(self, stage: Stage, lens: Lens) -> None:
        self.stage, self.lens, self.entity = stage, lens, sapien.Entity()
        self.width, self.height, self.fovy = lens.width, lens.height, lens.fovy

    @property
    def pose(self) -> np.ndarray:
        return np.array(numbers(self.entity.pose))

    def take_picture(self) -> None:
        pass

    def get_picture(self, name: str) -> np.ndarray:
        """Return (height, width, 4) floats. Of `Position`, RoboTwin's depth reads only z."""
        picture = np.ones((self.height, self.width, 4), np.float32)
        if name == "Color":  # RoboTwin multiplies by 255 and rounds down
            picture[..., :3] = (self.stage.still.colours(self.pose, self.lens) + np.float32(0.5)) / 255
        elif name == "Position":
            picture[..., :2], picture[..., 2] = np.nan, -self.stage.still.depth(self.pose, self.lens)
        else:
            raise undrawable(f"their {name.lower()}")
        return picture

    def get_picture_cuda(self, name: str) -> None:
        raise undrawable("point clouds")

    def get_intrinsic_matrix(self) -> np.ndarray:
        focal = self.lens.focal
        return np.array([[focal, 0, self.width / 2], [0, focal, self.height / 2], [0, 0, 1]], np.float32)

    def get_extrinsic_matrix(self) -> np.ndarray:
        return raster.extrinsic(self.pose).astype(np.float32)

    def get_model_matrix(self) -> np.ndarray:
        pose, matrix = self.pose, np.eye(4, dtype=np.float32)
        matrix[:3, :3], matrix[:3, 3] = raster.extrinsic(pose)[:, :3].T * (1, -1, -1), pose[:3]
        return matrix
