"""Parts of an observation that an environment makes and a policy reads."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np


class CameraMatrices(NamedTuple):
    intrinsic: np.ndarray
    """(3, 3), in pixels."""
    extrinsic: np.ndarray
    """(3, 4), from the world to the camera in OpenCV's convention."""
    to_world: np.ndarray
    """(4, 4), from the camera in OpenGL's convention to the world."""


class ArmPoses:
    """Where the arms were at one moment. It is worked out when it is first read, since most policies never do."""

    def __init__(self, measure: Callable[[], tuple[np.ndarray, ...]] = lambda: (np.empty(0), np.empty(0))) -> None:
        """`measure` returns the (16,) end effectors and the (2, 7) tool centres of that moment."""
        self._measure = measure

    @cached_property
    def measured(self) -> tuple[np.ndarray, ...]:
        return self._measure()

    def __reduce__(self) -> tuple[Any, ...]:
        return ArmPoses, (partial(tuple, self.measured),)
