"""Speed profiles of joint trajectories, and their valleys. Selection and calibration share them."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import find_peaks, savgol_filter

from pace_actions import JOINTS

Arms = tuple[tuple[int, ...], ...]
ArmsLike = str | Iterable[slice | Iterable[int]]
Kinematics = Callable[[int, np.ndarray], np.ndarray]
"""Maps an arm's index and its (T, joints) angles to (T, 3) end-effector positions."""

WINDOW, ORDER = 11, 3  # of the Savitzky–Golay filter
MAX_COLUMNS = 10_000


def parse_arms(arms: ArmsLike) -> Arms:
    """Return each arm's joint columns, given `"0:6,7:13"`, slices or lists of columns."""
    try:
        if isinstance(arms, str):
            bounds = [map(int, part.split(":")) for part in arms.split(",")]
            arms = [slice(start, stop) for start, stop in bounds]
        parsed = tuple(_columns(arm) for arm in arms)
    except (TypeError, ValueError):
        raise ValueError("arms must look like '0:6,7:13' or [range(0, 6), range(7, 13)]") from None
    columns = list(chain(*parsed))
    if not parsed or not all(parsed) or min(columns) < 0 or len(set(columns)) < len(columns):
        raise ValueError(f"each arm needs its own joint columns, counted from 0; got {parsed}")
    return parsed


def format_arms(arms: Arms) -> str:
    """Write runs of columns as `--arms` takes them."""
    return ",".join(f"{arm[0]}:{arm[-1] + 1}" for arm in arms)


def _columns(arm: slice | Iterable[int]) -> tuple[int, ...]:
    if isinstance(arm, slice):
        if arm.stop > MAX_COLUMNS:
            raise ValueError
        arm = range(arm.start or 0, arm.stop, arm.step or 1)
    return tuple(column.__index__() for column in arm)


def as_array(chunk: Any, what: str = "chunk") -> np.ndarray:
    """Return a float64 copy of a NumPy, Torch or JAX chunk, without a batch axis of 1. Its values are not checked."""
    try:
        if hasattr(chunk, "detach"):  # NumPy cannot read a Torch tensor with gradients, on a device or in bfloat16
            chunk = chunk.detach().cpu().double().numpy()
        array = np.array(chunk, dtype=np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"the {what} is not an array of numbers: {error}") from None
    return array[0] if array.ndim == 3 and len(array) == 1 else array


def as_actions(actions: ArrayLike, what: str = "chunk") -> np.ndarray:
    """Return `actions` as a finite, non-empty (steps, columns) float64 array, or say why it is not one."""
    array = as_array(actions, what)
    if array.size == 0:
        raise ValueError(f"the {what} is empty (shape {array.shape})")
    if array.ndim != 2:
        raise ValueError(f"the {what} must have shape (steps, columns), not {array.shape}")
    if not np.isfinite(array).all():
        step, column = np.argwhere(~np.isfinite(array))[0]
        raise ValueError(f"the {what} has a non-finite value at step {step}, column {column}")
    return array


def positive_integer(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")
    return int(value)


def finite_number(name: str, value: object, low: float = 0.0, high: float = math.inf) -> float:
    number = float(value) if isinstance(value, numbers.Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and low <= number <= high):
        bounds = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be a finite number {bounds}, not {value!r}")
    return number


@dataclass(frozen=True)
class Profiler:
    """How speed is measured. A threshold means something only under the profiler that calibrated it."""

    arms: Arms = JOINTS.arms
    fps: float = 50.0
    smoothing: bool = True
    min_distance: int = 10
    kinematics: Kinematics | None = None
    columns: int | None = None
    """The exact width to insist on. An assumed layout would silently misread another robot's actions."""

    @classmethod
    def of(
        cls, arms: ArmsLike | None, fps: float, smoothing: bool, min_distance: int, kinematics: Kinematics | None
    ) -> Profiler:
        """Build one from a caller's keywords, where `arms=None` means two-arm ALOHA's 14 columns."""
        if arms is None:
            return cls(JOINTS.arms, fps, smoothing, min_distance, kinematics, JOINTS.width)
        return cls(parse_arms(arms), fps, smoothing, min_distance, kinematics)

    def __post_init__(self) -> None:
        if finite_number("fps", self.fps) == 0:
            raise ValueError("fps must be above 0")
        if not isinstance(self.smoothing, bool | np.bool_):
            raise ValueError(f"smoothing must be true or false, not {self.smoothing!r}")
        positive_integer("min_distance", self.min_distance)

    def speeds(self, actions: ArrayLike, what: str = "chunk") -> np.ndarray:
        """Return (arms, T - 1) unsmoothed speeds: rad/s, or m/s with kinematics."""
        array = as_actions(actions, what)
        width, needed = array.shape[1], self.columns or max(map(max, self.arms)) + 1
        if width < needed or (self.columns and width != needed):
            raise ValueError(
                f"the {what} has shape {array.shape}, but the arm layout needs {needed} columns; "
                "name this robot's joint columns with `arms`"
            )
        paths = [array[:, arm] for arm in self.arms]
        if self.kinematics is not None:
            paths = [self.kinematics(index, path) for index, path in enumerate(paths)]
        return np.stack([np.linalg.norm(np.diff(path, axis=0), axis=1) for path in paths]) * self.fps

    def smooth(self, speeds: np.ndarray) -> np.ndarray:
        """Smooth along the last axis. The result may be negative, and is not clipped."""
        length = speeds.shape[-1]
        window = min(WINDOW, length if length % 2 else length - 1)
        return savgol_filter(speeds, window, ORDER) if self.smoothing and window >= 5 else speeds

    def valleys(self, profile: np.ndarray) -> np.ndarray:
        """Return the indices of one profile's local minima, thinned to `min_distance` apart."""
        if len(profile) < self.min_distance:
            return np.empty(0, dtype=np.intp)
        return find_peaks(-profile, distance=self.min_distance)[0]
