"""The files of the starter's robot and objects. Importing this loads trimesh, which only making them needs."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import trimesh
import yaml
from scipy.spatial.transform import Rotation

from envs.starter import embodiment
from envs.starter.model import PAINTS, Colour, Grasp, Model, Part, Point, Ring, Shape
from envs.starter.objects import MODELS

FROM_SIDE = Rotation.from_euler("z", 90, degrees=True)
RING_SIDES = 8


def generate() -> dict[str, bytes]:
    files = {
        embodiment.URDF_FILE: embodiment.urdf(),
        embodiment.CONFIG_FILE: yaml.safe_dump(embodiment.CONFIG).encode(),
    }
    for name, model in MODELS.items():
        for number, millimetres in model.sizes.items():
            size = np.array(millimetres) / 1000
            turn = Rotation.from_euler("y", -90 if number in model.turned else 0, degrees=True)
            for folder, shape in (("visual", model.look), ("collision", model.collision)):
                meshes = list(_meshes(shape, size, turn, PAINTS[number % len(PAINTS)]))
                files[f"objects/{name}/{folder}/base{number}.glb"] = trimesh.Scene(meshes).export(file_type="glb")
            files[f"objects/{name}/model_data{number}.json"] = json.dumps(_annotation(model, size, turn)).encode()
    return files


def _meshes(shape: Shape, size: np.ndarray, turn: Rotation, paint: Colour) -> Iterator[trimesh.Trimesh]:
    """Yield convex meshes, each of which SAPIEN makes a collision shape of its own."""
    for part in shape:
        colour = (np.array([*(part.colour or paint), 255]) / 255) ** 2.2
        material = trimesh.visual.material.PBRMaterial(baseColorFactor=colour, metallicFactor=0, roughnessFactor=0.7)
        for piece in _ring_pieces(part) if isinstance(part, Ring) else [_solid(part)]:
            visual = trimesh.visual.TextureVisuals(material=material)
            yield trimesh.Trimesh(turn.apply(piece.vertices * size), piece.faces, visual=visual)


def _ring_pieces(ring: Ring) -> Iterator[trimesh.Trimesh]:
    """The ring's flat sides face along x and z, where it is grasped, and lie at the section's radii."""
    half = np.pi / RING_SIDES
    wedge = [(radius, height, side * radius * np.tan(half)) for radius, height in ring.section for side in (-1, 1)]
    for index in range(RING_SIDES):
        yield trimesh.convex.convex_hull(Rotation.from_euler("y", 2 * half * index).apply(wedge))


def _solid(part: Part) -> trimesh.Trimesh:
    if part.shape == "box":
        unit = trimesh.creation.box()
    elif part.shape == "ball":
        unit = trimesh.creation.icosphere(subdivisions=2, radius=0.5)
    else:
        half = np.eye(3)["xyz".index(part.shape[-1])] / 2
        unit = trimesh.creation.cylinder(radius=0.5, segment=[-half, half], sections=16)
    return trimesh.Trimesh(unit.vertices * part.size + part.centre, unit.faces)


def _annotation(model: Model, size: np.ndarray, turn: Rotation) -> dict[str, Any]:
    def frame(rotation: Rotation, point: Point) -> list[list[float]]:
        matrix = np.eye(4)
        matrix[:3, :3] = (turn * rotation).as_matrix()
        matrix[:3, 3] = turn.apply(size * (point.across, point.height, point.along))
        return matrix.round(6).tolist()

    def contact(grasp: Grasp) -> list[list[float]]:
        rotation = Rotation.from_euler("y", grasp.turn, degrees=True)
        return frame(rotation * FROM_SIDE if grasp.from_side else rotation, grasp)

    return {
        "scale": [1, 1, 1],
        "center": [0, size[1] / 2, 0],
        "extents": np.abs(turn.apply(size)).round(6).tolist(),
        "contact_points_pose": [contact(grasp) for grasp in model.grasps],
        "functional_matrix": [frame(Rotation.from_euler("x", at.tilt, degrees=True), at) for at in model.anchors],
    }
