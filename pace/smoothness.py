"""How smooth an episode's commanded motion was.

Time is the action index at the nominal rate. RoboTwin retimes each action, so this is not simulated time.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from pace.profiles import ArmsLike, parse_arms
from pace_actions import JOINTS

PADDING = 16  # times the signal's length, rounded up to a power of two
MAX_FREQUENCY, MIN_MAGNITUDE = 10.0, 0.05  # in Hz, and as a share of the spectrum's peak


def smoothness(
    actions: ArrayLike, horizons: Sequence[int], arms: ArmsLike = JOINTS.arms, fps: float = 50.0
) -> dict[str, float | None]:
    """Measure (T, D) executed actions that came in runs of `horizons`. What T is too short for is None.

    `boundary_jump` is the mean change of joint velocity (rad/s) over three actions that span two chunks, and
    `interior_jump` over three from one chunk. `rms_jerk` is in rad/s³. `sparc` is of the joint speed.
    """
    joints = np.asarray(actions, dtype=np.float64)[:, list(chain(*parse_arms(arms)))]
    speeds, jumps, jerks = (np.linalg.norm(np.diff(joints, order, axis=0), axis=1) for order in (1, 2, 3))
    chunk_of = np.searchsorted(np.cumsum(horizons), np.arange(len(joints)), side="right")
    spans = chunk_of[2:] != chunk_of[:-2]
    return {
        "boundary_jump": float(jumps[spans].mean() * fps) if spans.any() else None,
        "interior_jump": float(jumps[~spans].mean() * fps) if not spans.all() else None,
        "rms_jerk": float(np.sqrt(np.mean(jerks**2)) * fps**3) if len(jerks) else None,
        "sparc": spectral_arc_length(speeds, fps) if len(jerks) and speeds.any() else None,
    }


def spectral_arc_length(speeds: np.ndarray, fps: float) -> float:
    """Return SPARC (Balasubramanian et al., 2015) of a speed profile. It is negative; nearer 0 is smoother."""
    size = PADDING * 2 ** (len(speeds) - 1).bit_length()
    spectrum = np.abs(np.fft.rfft(speeds, size))[np.fft.rfftfreq(size, 1 / fps) <= MAX_FREQUENCY]
    spectrum /= spectrum.max()
    last = np.flatnonzero(spectrum >= MIN_MAGNITUDE)[-1]
    return -float(np.hypot(1 / max(last, 1), np.diff(spectrum[: last + 1])).sum())
