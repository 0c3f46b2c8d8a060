"""A z-buffer for flat-shaded triangles, compiled by numba.

It uses only the arithmetic that IEEE 754 defines to the bit, in a fixed order, so every machine draws the same pixels.
A pose is seven numbers: a position, and a quaternion as w, x, y, z. A camera looks along its x axis, with z up.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numba import njit

compiled: Any = njit(cache=True, error_model="numpy", boundscheck=False)

AMBIENT = 0.5
LIGHTS = np.array([[0, -0.45, 0.89, 0.24], [0.69, 0, 0.72, 0.1], [-0.69, 0, 0.72, 0.1]])
"""RoboTwin's three lights as they reach the table: the direction towards each, and its strength."""
LEVELS = 4096
GAMMA = (255 * np.linspace(0, 1, LEVELS) ** (1 / 2.2)).round().astype(np.uint32)
BODY_SHIFT = 24
"""A sample holds red, green and blue in its lower bytes, and then the number of its body, counted from 1."""


@compiled
def rotation(pose: np.ndarray) -> np.ndarray:
    w, x, y, z = pose[3], pose[4], pose[5], pose[6]
    matrix = np.empty((3, 3))
    matrix[0, 0], matrix[0, 1], matrix[0, 2] = 1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)
    matrix[1, 0], matrix[1, 1], matrix[1, 2] = 2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)
    matrix[2, 0], matrix[2, 1], matrix[2, 2] = 2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)
    return matrix


@compiled
def extrinsic(camera: np.ndarray) -> np.ndarray:
    """Return the (3, 4) map from the world to the camera's right, down and forward."""
    turn, matrix = rotation(camera), np.zeros((3, 4))
    for row, (column, sign) in enumerate(((1, -1), (2, -1), (0, 1))):
        for axis in range(3):
            matrix[row, axis] = sign * turn[axis, column]
            matrix[row, 3] -= matrix[row, axis] * camera[axis]
    return matrix


@compiled
def placed(points: np.ndarray, ends: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Move (n, 3) points by their bodies' poses. Body i has those up to `ends[i]`."""
    moved, start = np.empty((len(points), 3)), 0
    for body in range(len(ends)):
        turn = rotation(poses[body])
        for index in range(start, ends[body]):
            x, y, z = points[index, 0], points[index, 1], points[index, 2]
            for axis in range(3):
                moved[index, axis] = turn[axis, 0] * x + turn[axis, 1] * y + turn[axis, 2] * z + poses[body, axis]
        start = ends[body]
    return moved


@compiled
def shaded(vertices: np.ndarray, faces: np.ndarray, albedos: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    """Return each face's sample."""
    samples = np.empty(len(faces), np.uint32)
    for face in range(len(faces)):
        a, b, c = _point(vertices, faces[face, 0]), _point(vertices, faces[face, 1]), _point(vertices, faces[face, 2])
        x, y, z = _cross((b[0] - a[0], b[1] - a[1], b[2] - a[2]), (c[0] - a[0], c[1] - a[1], c[2] - a[2]))
        direct = 0.0
        for light in range(len(LIGHTS)):
            direct += LIGHTS[light, 3] * max(x * LIGHTS[light, 0] + y * LIGHTS[light, 1] + z * LIGHTS[light, 2], 0.0)
        brightness = AMBIENT + direct / max(math.sqrt(x * x + y * y + z * z), 1e-30)
        sample = (bodies[face] + 1) << BODY_SHIFT
        for channel in range(3):
            sample |= GAMMA[int(min(albedos[face, channel] * brightness, 1.0) * (LEVELS - 1))] << (8 * channel)
        samples[face] = sample
    return samples


@compiled
def draw(
    vertices: np.ndarray,
    faces: np.ndarray,
    samples: np.ndarray,
    camera: np.ndarray,
    focal: float,
    near: float,
    picture: np.ndarray,
    nearness: np.ndarray,
) -> None:
    """Fill `picture` with samples, and `nearness` with one over their depths. Both are 0 where there is nothing.

    A face covers the pixels on one side of four lines: its edges, and its crossing of the near plane. Those follow
    from the corners without dividing by their depths, so no face has to be clipped.
    """
    height, width = picture.shape
    picture[:], nearness[:] = 0, 0
    seen = _in_pixels(vertices, camera, focal, width, height)
    for face in range(len(faces)):
        a, b, c = _point(seen, faces[face, 0]), _point(seen, faces[face, 1]), _point(seen, faces[face, 2])
        first = _cross(c, b)
        volume = a[0] * first[0] + a[1] * first[1] + a[2] * first[2]
        if volume <= 0 or max(a[2], b[2], c[2]) < near:  # it faces away, or is behind the near plane
            continue
        top, bottom = _range(a[1], b[1], c[1], a[2], b[2], c[2], height)
        left, right = _range(a[0], b[0], c[0], a[2], b[2], c[2], width)
        if top >= bottom or left >= right:
            continue
        second, third = _cross(a, c), _cross(b, a)
        plane = (
            (first[0] + second[0] + third[0]) / volume,
            (first[1] + second[1] + third[1]) / volume,
            (first[2] + second[2] + third[2]) / volume,
        )
        lines = _solved(first), _solved(second), _solved(third), _solved((-plane[0], -plane[1], 1 / near - plane[2]))
        for row in range(top, bottom):
            start, end = float(left), float(right)
            for side, slope, offset in lines:
                crossing = slope * row + offset
                if side > 0:
                    start = max(start, crossing)
                elif side < 0:
                    end = min(end, crossing)
                elif crossing < 0:
                    end = 0.0
            if start < end:
                span = np.uint64(math.ceil(start)), np.uint64(math.ceil(end))
                _fill(picture, nearness, row, span, plane, samples[face])


@compiled
def averaged(picture: np.ndarray) -> np.ndarray:
    """Return (height, width, 3) uint8 from 2 × 2 samples for each pixel."""
    height, width = picture.shape[0] // 2, picture.shape[1] // 2
    colours, mixed = np.empty((height, 3 * width), np.uint8), np.empty(width, np.uint32)
    outer, green = np.uint32(0xFF00FF), np.uint32(0xFF00)
    for row in range(height):
        upper, lower, line = picture[2 * row], picture[2 * row + 1], colours[row]
        for column in range(width):  # red and blue are summed in one word
            a, b, c, d = upper[2 * column], upper[2 * column + 1], lower[2 * column], lower[2 * column + 1]
            mixed[column] = (((a & outer) + (b & outer) + (c & outer) + (d & outer)) >> 2 & outer) | (
                ((a & green) + (b & green) + (c & green) + (d & green)) >> 2 & green
            )
        for column in range(width):
            line[3 * column] = mixed[column]
            line[3 * column + 1] = mixed[column] >> 8
            line[3 * column + 2] = mixed[column] >> 16
    return colours.reshape(height, width, 3)


@compiled
def _in_pixels(vertices: np.ndarray, camera: np.ndarray, focal: float, width: int, height: int) -> np.ndarray:
    """Return each vertex as its column and its row, both times its depth, and then that depth."""
    turn, seen = rotation(camera), np.empty((len(vertices), 3))
    for index in range(len(vertices)):
        x, y, z = vertices[index, 0] - camera[0], vertices[index, 1] - camera[1], vertices[index, 2] - camera[2]
        depth = turn[0, 0] * x + turn[1, 0] * y + turn[2, 0] * z
        seen[index, 0] = (width - 1) / 2 * depth - focal * (turn[0, 1] * x + turn[1, 1] * y + turn[2, 1] * z)
        seen[index, 1] = (height - 1) / 2 * depth - focal * (turn[0, 2] * x + turn[1, 2] * y + turn[2, 2] * z)
        seen[index, 2] = depth
    return seen


@compiled
def _range(a: float, b: float, c: float, depth_a: float, depth_b: float, depth_c: float, size: int) -> tuple[int, int]:
    """Return the rows or columns that a face may cover."""
    if max(a, b, c) < 0 or min(a - size * depth_a, b - size * depth_b, c - size * depth_c) > 0:
        return 0, 0
    if min(depth_a, depth_b, depth_c) <= 0:
        return 0, size
    a, b, c = a / depth_a, b / depth_b, c / depth_c
    return math.ceil(max(min(a, b, c), 0.0)), math.floor(min(max(a, b, c), size - 1.0)) + 1


@compiled
def _solved(line: tuple[float, float, float]) -> tuple[float, float, float]:
    """Solve `line · (column, row, 1) = 0` for the column. Return the side that is inside, a slope and an offset."""
    if line[0] == 0:  # it is level, and the last two say which rows are inside
        return line
    return line[0], -line[1] / line[0], -line[2] / line[0]


@njit(cache=True, inline="always")
def _fill(picture: Any, nearness: Any, row: int, span: Any, plane: Any, sample: Any) -> None:
    slope, offset = np.float32(plane[0]), np.float32(plane[1] * row + plane[2])
    line = np.uint64(row)  # numba vectorises only over indices that cannot be negative
    for column in range(span[0], span[1]):
        near, before = slope * np.float32(np.int32(column)) + offset, nearness[line, column]
        picture[line, column] = sample if near > before else picture[line, column]
        nearness[line, column] = max(near, before)


@njit(cache=True, inline="always")
def _point(points: np.ndarray, index: int) -> tuple[float, float, float]:
    return points[index, 0], points[index, 1], points[index, 2]


@njit(cache=True, inline="always")
def _cross(a: Any, b: Any) -> tuple[float, float, float]:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
