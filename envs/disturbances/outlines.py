"""How far a SAPIEN body reaches in each of a fixed set of directions. Bodies that are apart in one do not touch."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np

_ANGLES = np.arange(8) * np.pi / 8
DIRECTIONS = np.vstack([np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros(8)]), [0, 0, 1]])
X, Y, Z = 0, 4, 8  # rows of DIRECTIONS
CORNERS = np.array(list(product((-1, 1), repeat=3)))

Outline = np.ndarray
"""(2, 9): the least and the greatest extent along each of DIRECTIONS."""


def of_points(points: Any) -> Outline:
    along = np.reshape(points, (-1, 3)) @ DIRECTIONS.T
    return np.array([along.min(axis=0), along.max(axis=0)])


def of_bodies(bodies: Iterable[Any]) -> Outline | None:
    """Return the outline of these PhysX components together, or None if they have no shape that ends."""
    points = [
        np.c_[corners, np.ones(len(corners))] @ (body.entity.pose * shape.local_pose).to_transformation_matrix()[:3].T
        for body in bodies
        for shape in body.collision_shapes
        if (corners := _corners(shape)) is not None
    ]
    return of_points(np.concatenate(points)) if points else None


def moved(outline: Outline, shift: np.ndarray) -> Outline:
    return outline + DIRECTIONS @ shift


def swept(outline: Outline, shift: np.ndarray) -> Outline:
    return np.sort([*outline, *moved(outline, shift)], axis=0)[[0, -1]]


def within(first: Outline, second: Outline, gap: float) -> bool:
    return bool((first[0] < second[1] + gap).all() and (second[0] < first[1] + gap).all())


def inside(inner: Outline, outer: Outline) -> bool:
    return bool((inner[0] >= outer[0]).all() and (inner[1] <= outer[1]).all())


def _corners(shape: Any) -> np.ndarray | None:
    if hasattr(shape, "vertices"):
        return shape.vertices * shape.scale
    if hasattr(shape, "half_size"):
        return CORNERS * shape.half_size
    if hasattr(shape, "radius"):  # a sphere, or a capsule or cylinder along x
        return CORNERS * (shape.radius + np.array([getattr(shape, "half_length", 0), 0, 0]))
    return None  # the ground
