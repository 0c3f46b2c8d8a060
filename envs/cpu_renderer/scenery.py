"""A scene's triangles, and its pictures for any poses of its bodies. It needs no simulator."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from envs.cpu_renderer import raster


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray
    """(n, 3)."""
    faces: np.ndarray
    """(f, 3), anticlockwise from outside."""
    albedos: np.ndarray
    """(f, 3) linear RGB."""

    @classmethod
    def joined(cls, meshes: Sequence[Mesh]) -> Mesh:
        starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
        faces = np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)])
        vertices, albedos = ([getattr(mesh, name) for mesh in meshes] for name in ("vertices", "albedos"))
        return cls(np.concatenate(vertices), faces.astype(np.uint32), np.concatenate(albedos))

    def moved(self, pose: np.ndarray) -> Mesh:
        return Mesh(raster.placed(self.vertices, np.array([len(self.vertices)]), pose[None]), self.faces, self.albedos)


@dataclass(frozen=True)
class Lens:
    width: int
    height: int
    fovy: float
    near: float

    @property
    def focal(self) -> float:
        """In pixels. It is rounded as SAPIEN's is, which also hides how a machine rounds a tangent."""
        return float(np.float32(self.height / 2 / math.tan(self.fovy / 2)))


class Scenery:
    def __init__(self, bodies: Sequence[Mesh]) -> None:
        self._mesh = Mesh.joined(bodies)
        self._ends = np.cumsum([len(body.vertices) for body in bodies])
        self._bodies = np.repeat(np.arange(len(bodies)), [len(body.faces) for body in bodies])

    def posed(self, poses: np.ndarray) -> Still:
        """`poses` is (bodies, 7)."""
        mesh = self._mesh
        vertices = raster.placed(mesh.vertices, self._ends, poses)
        return Still(vertices, mesh.faces, raster.shaded(vertices, mesh.faces, mesh.albedos, self._bodies))


@dataclass(frozen=True)
class Still:
    """The scenery at one moment. A `camera` is a pose."""

    vertices: np.ndarray
    faces: np.ndarray
    samples: np.ndarray

    def colours(self, camera: np.ndarray, lens: Lens) -> np.ndarray:
        """Return (height, width, 3) uint8 RGB, with four samples for each pixel."""
        return raster.averaged(self._drawn(camera, lens, 2)[0])

    def colours_and_bodies(self, camera: np.ndarray, lens: Lens) -> tuple[np.ndarray, np.ndarray]:
        """Also return (height, width): the body at each pixel, counted from 1."""
        picture, _ = self._drawn(camera, lens, 2)
        return raster.averaged(picture), picture[::2, ::2] >> raster.BODY_SHIFT

    def depth(self, camera: np.ndarray, lens: Lens) -> np.ndarray:
        """Return (height, width) metres along the optical axis at each pixel's centre, and 0 where there is nothing."""
        _, nearness = self._drawn(camera, lens, 1)
        return np.divide(1, nearness, out=np.zeros(nearness.shape), where=nearness > 0)

    def _drawn(self, camera: np.ndarray, lens: Lens, fineness: int) -> tuple[np.ndarray, np.ndarray]:
        buffers = _buffers(fineness * lens.height, fineness * lens.width)
        raster.draw(self.vertices, self.faces, self.samples, camera, fineness * lens.focal, lens.near, *buffers)
        return buffers


@lru_cache(maxsize=4)
def _buffers(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Fresh memory for each picture would cost more than drawing it."""
    return np.empty((height, width), np.uint32), np.empty((height, width), np.float32)
