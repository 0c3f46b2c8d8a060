"""The network that estimates a task's objects from three pictures. It runs on NumPy's arrays and on Torch's alike.

Convolutions take each picture to a grid of cells. Every cell votes for every object: where it is, how it is turned
and how large it is. The votes are lifted into the world through the cameras' poses, and a softmax over the cells of
all three cameras weighs them. Arrays have their channels last.

An orientation is given by harmonics of the object's axes about the vertical. Those that a picture cannot tell, as the
first does for an object that looks the same from behind, are learned as zero, and the higher ones still hold the rest.
So no object's symmetry has to be known.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pace_actions import JOINTS
from pace_actions.objects import SIZE, X_AXIS, Z_AXIS

PICTURE_SIZE = 96, 72
CELL = 8  # pixels
CAMERAS = 3
ORDERS = 1, 2, 4
HARMONICS = 3 * len(ORDERS)  # complex numbers
UPRIGHTS, SIZES, PRESENCE = slice(0, 3), slice(3, 6), 6
PLAIN = 7  # numbers that do not turn with the camera
TRAITS = 2 * HARMONICS + PLAIN
SIZE_UNIT = 0.1  # m
VOTE = 5 + TRAITS  # two weights, a direction and a depth come first
RESTING_HEIGHT = 0.76  # m: about where an object on the table is
GEOMETRY, WIDTH, HEAD = 8, 48, 96
CONVOLUTIONS = {  # channels in and out, the kernel's side, and the stride
    "stem": (3, 32, 6, 4),
    "fine": (32, 32, 3, 1),
    "quarter": (32, WIDTH, 3, 2),
    "near": (WIDTH, WIDTH, 3, 1),
    "far": (WIDTH, WIDTH, 3, 1),
}


@dataclass(frozen=True)
class Library:
    """NumPy or Torch, with the operations that the two spell differently."""

    xp: Any
    positive: Callable[[Any], Any]
    dense: Callable[[Any, Any, Any], Any]
    """Takes values, an (out, in) matrix and a bias."""
    convolve: Callable[[Any, Any, Any, int, int], Any]
    """Takes (B, H, W, C) values, an (out, side × side × C) matrix, a bias, the side and the stride. It pads by one."""


def shapes(objects: int) -> dict[str, tuple[int, int]]:
    """Return the shape of each layer's matrix. Each also has a `NAME_bias`."""
    found = {name: (out, side * side * channels) for name, (channels, out, side, _) in CONVOLUTIONS.items()}
    return found | {
        "geometry": (WIDTH, GEOMETRY),
        "context": (HEAD, CAMERAS * WIDTH + JOINTS.width),
        "cell": (HEAD, WIDTH),
        "mix": (HEAD, HEAD),
        "vote": (objects * VOTE, HEAD),
    }


@dataclass(frozen=True)
class Inputs:
    """A batch of B looks."""

    pictures: Any
    """(B, 3, 72, 96, 3), with white at 0."""
    states: Any
    origins: Any
    """(B, 3, 3): where each camera is."""
    axes: Any
    """(B, 3, 3, 3): its right, down and forward, the first two as long as a cell is wide at a depth of 1."""
    rays: Any
    """(B, 3, cells, 3): through each cell's centre, to a depth of 1."""
    headings: Any
    """(B, 3, 2, HARMONICS): each harmonic of the camera's heading, as its real and imaginary part."""
    geometry: Any
    """(B, 3, cells, GEOMETRY): where a cell looks."""

    @classmethod
    def of(cls, pictures: np.ndarray, extrinsics: np.ndarray, focal: float, states: np.ndarray, dtype: Any) -> Inputs:
        """`pictures` are uint8, and `extrinsics` are (B, 3, 3, 4)."""
        turns, offsets = extrinsics[..., :3].astype(float), extrinsics[..., 3:].astype(float)
        origins, axes = -(turns * offsets).sum(axis=-2), turns * np.array([[CELL / focal], [CELL / focal], [1]])
        across, down = (np.arange(side // CELL) - (side // CELL - 1) / 2 for side in PICTURE_SIZE)
        cells = np.array([(column, row, 1) for row in down for column in across])
        rays = cells @ axes
        right = turns[..., 0, 0] + 1j * turns[..., 0, 1]
        heading = right / np.maximum(np.abs(right), 1e-6)
        harmonics = heading[..., None] ** np.tile(ORDERS, 3)
        depths = _resting_depth(origins[..., None, 2], rays[..., 2])
        spots = origins[..., None, :2] + depths[..., None] * rays[..., :2]
        is_head = np.broadcast_to(np.arange(CAMERAS) == 0, heading.shape)
        of_camera = (part[..., None] for part in (turns[..., 0, 2], heading.real, heading.imag, is_head))
        parts = np.broadcast_arrays(4 * spots[..., 0], 4 * spots[..., 1], rays[..., 2], np.log(3 * depths), *of_camera)
        arrays = states, origins, axes, rays, np.stack([harmonics.real, harmonics.imag], -2), np.stack(parts, -1)
        return cls((pictures.astype(dtype) - 240) / 64, *(array.astype(dtype) for array in arrays))


@dataclass(frozen=True)
class Votes:
    """Each of (B, cells of all cameras, objects) has these."""

    weights: Any
    """(..., 2): for the position and for the traits. They sum to 1 over the cells."""
    positions: Any
    traits: Any

    def pooled(self) -> tuple[Any, Any]:
        """Return the (B, objects, 3) positions and the (B, objects, TRAITS) traits."""
        return (self.weights[..., :1] * self.positions).sum(1), (self.weights[..., 1:] * self.traits).sum(1)


def raw_votes(library: Library, layers: Mapping[str, Any], inputs: Inputs) -> Any:
    """Return (B, 3, cells, objects, VOTE)."""
    batch, xp, positive = len(inputs.pictures), library.xp, library.positive

    def dense(name: str, values: Any) -> Any:
        return library.dense(values, layers[name], layers[f"{name}_bias"])

    def convolved(name: str, values: Any) -> Any:
        return library.convolve(values, layers[name], layers[f"{name}_bias"], *CONVOLUTIONS[name][2:])

    grid = positive(convolved("stem", inputs.pictures.reshape(-1, *inputs.pictures.shape[2:])))
    grid = grid + positive(convolved("fine", grid))
    grid = convolved("quarter", grid)
    grid = positive(grid + dense("geometry", inputs.geometry).reshape(grid.shape))
    grid = grid + positive(convolved("near", grid))
    grid = grid + positive(convolved("far", grid))
    cells = grid.reshape(batch, CAMERAS, -1, WIDTH)
    context = dense("context", xp.concatenate([xp.amax(cells, 2).reshape(batch, -1), inputs.states], 1))
    cells = positive(dense("cell", cells) + context[:, None, None])
    cells = cells + positive(dense("mix", cells))
    return dense("vote", cells).reshape(*cells.shape[:3], -1, VOTE)


def lifted(xp: Any, raw: Any, inputs: Inputs) -> Votes:
    """A vote's depth is relative to that of an object that rests on the table, which most do."""
    origins, axes = inputs.origins[:, :, None, None], inputs.axes[:, :, None, None]
    rays = inputs.rays[:, :, :, None] + raw[..., 2:3] * axes[..., 0, :] + raw[..., 3:4] * axes[..., 1, :]
    depths = _resting_depth(origins[..., 2], rays[..., 2]) * xp.exp((raw[..., 4] / 8).clip(-3, 2))
    positions = origins + depths[..., None] * rays
    real, imaginary, plain = raw[..., 5 : 5 + HARMONICS], raw[..., 5 + HARMONICS : -PLAIN], raw[..., -PLAIN:]
    cos, sin = inputs.headings[:, :, None, None, 0], inputs.headings[:, :, None, None, 1]
    traits = xp.concatenate([real * cos - imaginary * sin, real * sin + imaginary * cos, plain], -1)
    logits, positions, traits = (
        part.reshape(len(raw), -1, *part.shape[3:]) for part in (raw[..., :2], positions, traits)
    )
    weights = xp.exp(logits - xp.amax(logits, 1)[:, None])
    return Votes(weights / weights.sum(1)[:, None], positions, traits)


def traits_of(objects: np.ndarray) -> np.ndarray:
    """Return (..., TRAITS) for true object states. Those of an absent object are zeros."""
    x, z = objects[..., X_AXIS], objects[..., Z_AXIS]
    axes = np.stack([x, np.cross(z, x), z], -2)
    harmonics = ((axes[..., 0] + 1j * axes[..., 1])[..., None] ** np.array(ORDERS)).reshape(*x.shape[:-1], -1)
    parts = harmonics.real, harmonics.imag, axes[..., 2], objects[..., SIZE] / SIZE_UNIT, x.any(-1, keepdims=True)
    return np.concatenate(parts, -1)


def _resting_depth(height: Any, descent: Any) -> Any:
    """Return the depth at which a ray comes down to the table, kept within what an arm can reach."""
    return ((height - RESTING_HEIGHT).clip(0.05, None) / (-descent).clip(0.05, None)).clip(0.1, 1)
