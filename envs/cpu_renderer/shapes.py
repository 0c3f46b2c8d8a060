"""Stand-ins for SAPIEN's render classes. They note what a scene is built of, and give it as triangles."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, cast

import numpy as np
import sapien
import trimesh

from envs.cpu_renderer.scenery import Mesh
from envs.robotwin.patches.files import damaged
from envs.settings import SimulatorError

DECIMALS = 6
"""Of a metre. A vertex's last bits depend on the library that made it."""


def undrawable(what: str) -> SimulatorError:
    return SimulatorError(
        f"robotwin.shader=cpu draws only plainly coloured shapes, such as the starter's, and not {what}. "
        "Use robotwin.shader=default or rt"
    )


def numbers(pose: Any) -> list[float]:
    return [*pose.p.tolist(), *pose.q.tolist()]


class Material:
    def __init__(self, base_color: Sequence[float] = (1, 1, 1, 1), **_: object) -> None:
        self.base_color = base_color


def texture(*_: object) -> None:
    raise undrawable("textures")


class Shape:
    def __init__(self, unit: str, scale: Any, material: Material | None) -> None:
        """`unit` is a file, or one of `UNITS`."""
        self._unit, self._scale, self._material = unit, scale, material
        self.local_pose = sapien.Pose()

    def mesh(self) -> Mesh:
        unit = _unit(self._unit)
        albedos = unit.albedos
        if self._material:
            albedos = np.tile(np.array(self._material.base_color[:3], float), (len(unit.faces), 1))
        return Mesh(unit.vertices * self._scale, unit.faces, albedos).moved(np.array(numbers(self.local_pose)))


class Body:
    def __init__(self) -> None:
        self.shapes: list[Shape] = []

    def attach(self, shape: Shape) -> None:
        self.shapes.append(shape)

    def mesh(self) -> Mesh:
        return Mesh.joined([shape.mesh() for shape in self.shapes])


STAND_INS = {
    "RenderMaterial": Material,
    "RenderTexture2D": texture,
    "RenderBodyComponent": Body,
    "RenderShapePlane": lambda scale, material: Shape("plane", scale, material),
    "RenderShapeBox": lambda half_size, material: Shape("box", half_size, material),
    "RenderShapeSphere": lambda radius, material: Shape("sphere", radius, material),
    "RenderShapeCylinder": lambda radius, half_length, material: Shape(
        "cylinder", (half_length, radius, radius), material
    ),
    "RenderShapeTriangleMesh": Shape,
}
UNITS = {
    "plane": lambda: trimesh.Trimesh([(0, -1, -1), (0, 1, -1), (0, 1, 1), (0, -1, 1)], [(0, 1, 2), (0, 2, 3)]),
    "box": lambda: trimesh.creation.box((2, 2, 2)),
    "sphere": lambda: trimesh.creation.icosphere(subdivisions=2),
    "cylinder": lambda: trimesh.creation.cylinder(1, segment=[(-1, 0, 0), (1, 0, 0)]),
}


@cache
def _unit(name: str) -> Mesh:
    if name in UNITS:
        return _mesh(UNITS[name](), (1, 1, 1))
    if not name.endswith(".glb"):
        raise undrawable(name)
    try:
        parts = cast(Any, trimesh.load(name, force="scene")).dump()
    except Exception as error:  # trimesh raises many kinds
        raise damaged(f"{name}: {error}") from error
    materials: list[Any] = [getattr(part.visual, "material", None) for part in parts]
    if any(getattr(one, "baseColorFactor", None) is None or one.baseColorTexture for one in materials):
        raise undrawable(name)
    return Mesh.joined([_mesh(part, one.baseColorFactor[:3] / 255) for part, one in zip(parts, materials, strict=True)])


def _mesh(solid: Any, albedo: Any) -> Mesh:
    faces = np.array(solid.faces)
    return Mesh(np.array(solid.vertices).round(DECIMALS), faces, np.tile(np.array(albedo, float), (len(faces), 1)))
