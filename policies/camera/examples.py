"""What the perceiver learns from: frames of demonstrations, drawn anew each time with the objects moved at random."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Protocol

import numpy as np

from pace_actions.objects import POSITION
from policies.camera.perceiver import CAMERAS, CELL, Inputs, traits_of

LARGEST_SHIFT, LARGEST_LIFT, LARGEST_TURN = 0.05, 0.004, 0.5  # standard deviations, in metres and radians
LARGEST_SWAY = np.array([0.01] * 3 + [0.03] * 4)  # of a wrist camera's position and quaternion
ORDERING = np.array([1, 0.3, 0.3])
"""Objects that look alike are numbered along this direction, since no one picture says where each of them began."""


class Film(Protocol):
    """As `envs.expert.films.Film`."""

    @property
    def states(self) -> np.ndarray: ...
    @property
    def end_effectors(self) -> np.ndarray: ...
    @property
    def looks(self) -> tuple[str | None, ...]: ...
    @property
    def focal(self) -> float: ...
    def view(self, frame: int, moves: np.ndarray, sways: np.ndarray) -> tuple[np.ndarray, ...]: ...


@dataclass(frozen=True)
class Batch:
    inputs: Inputs
    positions: np.ndarray
    traits: np.ndarray
    shown: np.ndarray
    """(B, cells of all cameras, objects): whether the cell shows any of the object."""


class Examples:
    def __init__(self, films: Sequence[Film]) -> None:
        self.films, self.objects = films, len(films[0].looks)
        self._kinds = _kinds([{film.looks[index] for film in films} - {None} for index in range(self.objects)])

    def drawn(self, size: int, generator: np.random.Generator) -> Batch:
        films = [self.films[index] for index in generator.integers(len(self.films), size=size)]
        # Early frames count more, since an episode is mostly decided by how it first reaches.
        frames = [int(len(film.states) * generator.random() ** 1.3) for film in films]
        spreads = generator.random((size, self.objects, 1)) ** 2 * generator.standard_normal((size, self.objects, 4))
        moves = spreads * (LARGEST_SHIFT, LARGEST_SHIFT, LARGEST_LIFT, LARGEST_TURN)
        return self.batch(list(zip(films, frames, strict=True)), moves, _sways(size, generator))

    def as_filmed(self, film: Film, frames: np.ndarray, generator: np.random.Generator) -> Batch:
        """The objects stay where they were, and the cameras sway only as much as under a good policy."""
        moves, sways = np.zeros((len(frames), self.objects, 4)), _sways(len(frames), generator) / 3
        return self.batch([(film, frame) for frame in frames], moves, sways)

    def batch(self, frames: Sequence[tuple[Film, int]], moves: np.ndarray, sways: np.ndarray) -> Batch:
        views = [film.view(frame, move, sway) for (film, frame), move, sway in zip(frames, moves, sways, strict=True)]
        pictures, owners, extrinsics, objects = map(np.array, zip(*views, strict=True))
        states = np.array([film.states[frame] for film, frame in frames])
        inputs = Inputs.of(pictures, extrinsics, frames[0][0].focal, states, np.float32)
        order = self._order(objects)
        objects = np.take_along_axis(objects, order[..., None], 1)
        spots = [owners[..., row::CELL, column::CELL] for row in range(1, CELL, 3) for column in range(1, CELL, 3)]
        shown = (np.array(spots).reshape(len(spots), len(frames), -1, 1) == order[:, None]).any(axis=0)
        return Batch(inputs, objects[..., POSITION], traits_of(objects), shown)

    def _order(self, objects: np.ndarray) -> np.ndarray:
        """Return (B, objects): which true object each estimate is of. Absent ones come last."""
        places = np.where(objects.any(axis=-1), objects[..., POSITION] @ ORDERING, np.inf)
        order = np.tile(np.arange(self.objects), (len(objects), 1))
        for kind in set(self._kinds):
            alike = np.flatnonzero(self._kinds == kind)
            order[:, alike] = alike[places[:, alike].argsort(axis=1, kind="stable")]
        return order


def _sways(size: int, generator: np.random.Generator) -> np.ndarray:
    """The expert keeps an idle arm perfectly still. A network would come to rely on that camera's every pixel."""
    sways = generator.random((size, CAMERAS, 1)) * generator.standard_normal((size, CAMERAS, 7)) * LARGEST_SWAY
    sways[:, 0] = 0  # the head's camera is fixed
    return sways


def _kinds(looks: list[set[str | None]]) -> np.ndarray:
    """Number the objects so that two have one number if either has ever looked like the other."""
    kinds = np.arange(len(looks))
    for first, second in combinations(range(len(looks)), 2):
        if looks[first] & looks[second]:
            kinds[kinds == kinds[second]] = kinds[first]
    return kinds
