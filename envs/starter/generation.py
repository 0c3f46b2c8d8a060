"""The files of the starter's robot and objects. Importing this loads trimesh, which only making them needs."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from xml.etree import ElementTree as xml

import numpy as np
import trimesh
import yaml
from scipy.spatial.transform import Rotation

from envs.starter import embodiment
from envs.starter.model import PAINTS, Colour, Joint, Model, Part, Point, Ring, Shape
from envs.starter.objects import MODELS

RING_SIDES = 8
AS_A_URDF = Rotation.from_matrix([[0, 0, -1], [-1, 0, 0], [0, 1, 0]])  # z is up, and the front is at -x
JOINT_DAMPING = 0.05
Place = Callable[[Any], np.ndarray]
"""Maps (..., 3) shares of an object's size to metres in the frame that RoboTwin expects."""


def generate() -> dict[str, bytes]:
    files = {
        embodiment.URDF_FILE: embodiment.urdf(),
        embodiment.CONFIG_FILE: yaml.safe_dump(embodiment.CONFIG).encode(),
    }
    for name, model in MODELS.items():
        for number in model.sizes:
            made = _jointed(model, model.joint, number) if model.joint else _rigid(model, number)
            files |= {f"objects/{name}/{path}": content for path, content in made.items()}
    return files


def _rigid(model: Model, number: int) -> dict[str, bytes]:
    size, is_flipped = np.array(model.sizes[number]) / 1000, number in model.upside_down
    turn = Rotation.from_euler("YZ", [model.turns.get(number, 0), 180 * is_flipped], degrees=True)

    def place(shares: Any) -> np.ndarray:
        return turn.apply(shares * size) + np.array([0, size[1] * is_flipped, 0])

    annotation = {
        "scale": [1, 1, 1],
        "center": [0, size[1] / 2, 0],
        "extents": np.abs(turn.apply(size)).round(6).tolist(),
        "contact_points_pose": [_frame(grasp, place, turn) for grasp in model.grasps],
        "functional_matrix": [_frame(anchor, place, turn) for anchor in model.anchors],
    }
    return {
        f"visual/base{number}.glb": _glb(model.look, place, number),
        f"collision/base{number}.glb": _glb(model.collision, place, number),
        f"model_data{number}.json": json.dumps(annotation).encode(),
    }


def _jointed(model: Model, joint: Joint, number: int) -> dict[str, bytes]:
    size, hinge = np.array(model.sizes[number]) / 1000, _shares(joint.at)
    places: dict[str, Place] = {
        "body": lambda shares: AS_A_URDF.apply((shares - np.array([0, 0.5, 0])) * size),
        "part": lambda shares: AS_A_URDF.apply((shares - hinge) * size),
    }
    files, robot = {}, xml.Element("robot", name="stand_in")
    for name, owner in ("body", model), ("part", joint):
        link = xml.SubElement(robot, "link", name=name)
        for role, shape in ("visual", owner.look), ("collision", owner.collision):
            files[f"{name}_{role}.glb"] = _glb(shape, places[name], number)
            xml.SubElement(
                xml.SubElement(xml.SubElement(link, role), "geometry"), "mesh", filename=f"{name}_{role}.glb"
            )
    element = xml.SubElement(robot, "joint", name="joint", type=joint.kind)
    xml.SubElement(element, "parent", link="body")
    xml.SubElement(element, "child", link="part")
    xml.SubElement(element, "origin", xyz=_text(places["body"](hinge)))
    xml.SubElement(element, "axis", xyz=_text(AS_A_URDF.apply(joint.axis)))
    xml.SubElement(element, "limit", lower="0", upper=str(joint.travel), effort="100", velocity="100")
    xml.SubElement(element, "dynamics", damping=str(JOINT_DAMPING), friction="0")

    def points(own: Sequence[Point]) -> list[dict[str, Any]]:
        base = "part" if joint.carries_points else "body"
        return [{"base": base, "matrix": _frame(point, places[base], AS_A_URDF)} for point in own]

    raised = np.eye(4)
    raised[2, 3] = 0 if model.is_mounted else size[1] / 2
    annotation = {
        "scale": 1,
        "transform_matrix": raised.tolist(),
        "extents": np.abs(AS_A_URDF.apply(size)).round(6).tolist(),
    }
    annotation |= {"contact_points": points(model.grasps), "functional_points": points(model.anchors)}
    files |= {"mobility.urdf": xml.tostring(robot), "model_data.json": json.dumps(annotation).encode()}
    return {f"{number}/{name}": content for name, content in files.items()}


def _glb(shape: Shape, place: Place, number: int) -> bytes:
    return trimesh.Scene(list(_meshes(shape, place, PAINTS[number % len(PAINTS)]))).export(file_type="glb")


def _meshes(shape: Shape, place: Place, paint: Colour) -> Iterator[trimesh.Trimesh]:
    """Yield convex meshes, each of which SAPIEN makes a collision shape of its own."""
    for part in shape:
        colour = (np.array([*(part.colour or paint), 255]) / 255) ** 2.2
        material = trimesh.visual.material.PBRMaterial(baseColorFactor=colour, metallicFactor=0, roughnessFactor=0.7)
        for piece in _ring_pieces(part) if isinstance(part, Ring) else [_solid(part)]:
            visual = trimesh.visual.TextureVisuals(material=material)
            yield trimesh.Trimesh(place(np.array(piece.vertices)), piece.faces, visual=visual)


def _ring_pieces(ring: Ring) -> Iterator[trimesh.Trimesh]:
    """The ring's flat sides face along x and z, where it is grasped, and lie at the section's radii."""
    half = np.pi / RING_SIDES
    wedge = [(radius, height, side * radius * np.tan(half)) for radius, height in ring.section for side in (-1, 1)]
    for index in range(RING_SIDES):
        yield trimesh.convex.convex_hull(
            Rotation.from_euler("y", 2 * half * index).apply(wedge) + np.array([0, 0, ring.along])
        )


def _solid(part: Part) -> trimesh.Trimesh:
    if part.shape == "box":
        unit = trimesh.creation.box()
    elif part.shape == "ball":
        unit = trimesh.creation.icosphere(subdivisions=2, radius=0.5)
    else:
        half = np.eye(3)["xyz".index(part.shape[-1])] / 2
        unit = trimesh.creation.cylinder(radius=0.5, segment=[-half, half], sections=16)
    lean = Rotation.from_euler("z", part.lean, degrees=True)
    return trimesh.Trimesh(lean.apply(np.array(unit.vertices) * part.size) + part.centre, unit.faces)


def _frame(point: Point, place: Place, turn: Rotation) -> list[list[float]]:
    matrix = np.eye(4)
    matrix[:3, :3] = (turn * Rotation.from_euler("YXZ", [point.turn, point.tilt, point.roll], degrees=True)).as_matrix()
    matrix[:3, 3] = place(_shares(point))
    return matrix.round(6).tolist()


def _shares(point: Point) -> np.ndarray:
    return np.array([point.across, point.height, point.along])


def _text(values: np.ndarray) -> str:
    return " ".join(map(str, values.round(6)))
