"""Notice chunks in other units than the demonstrations had. A threshold in degrees never cuts a chunk in radians."""

from __future__ import annotations

from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pace.profiles import Arms, as_actions

STRETCH = 20  # frames
MARGIN = 8  # about midway, as a ratio, between the same units and degrees for radians
MAX_RADIANS = 10.0  # beyond a joint's reach
NEAR_ZERO = 0.1
LARGE = 20.0  # well past any angle in radians


class Scale(NamedTuple):
    """How far from zero the furthest joint gets within `STRETCH` frames of the demonstrations."""

    least: float
    greatest: float
    rest: int | None = None
    """The most frames in a row for which every joint stays under `LARGE`. Files before format 3 do not say."""

    @classmethod
    def of(cls, demonstration: np.ndarray, arms: Arms) -> Scale:
        reach = np.abs(demonstration[:, list(chain(*arms))]).max(axis=1)
        peaks = np.lib.stride_tricks.sliding_window_view(reach, STRETCH).max(axis=1)
        large_frames = [-1, *np.flatnonzero(reach >= LARGE), len(reach)]
        return cls(float(peaks.min()), float(peaks.max()), int(np.diff(large_frames).max()) - 1)

    @classmethod
    def over(cls, scales: list[Scale]) -> Scale:
        least, greatest, rests = zip(*scales, strict=True)
        return cls(min(least), max(greatest), max(rests))

    @property
    def could_be_radians(self) -> bool:
        return self.greatest <= MAX_RADIANS


class UnitsCheck:
    """Called with each of a policy's chunks, it raises ValueError for one that is far off the `scale`.

    Small values may be an arm near its zero pose, in any units. So they count against a policy only if the
    demonstrations were not in radians, no earlier chunk has settled the matter, and either the demonstrations never
    stayed so near zero, or the arm has been on the move for longer than they ever took to leave it.
    """

    def __init__(self, scale: Scale | None, arms: Arms) -> None:
        self._scale, self._columns = scale, list(chain(*arms))
        self._settled = False
        self._moving_since: int | None = None

    def __call__(self, chunk: ArrayLike, step: int = 0) -> None:
        """`step` is how many actions of this episode ran before the chunk's first."""
        if self._scale is None:  # files of format 1 have none
            return
        joints = as_actions(chunk)[:, self._columns]
        reach = np.abs(joints).max()
        self.refuse_if_too_large(chunk)
        if self._too_small(joints, step, self._scale):
            raise _other_units(reach, self._scale)
        self._settled |= bool(reach > MAX_RADIANS and MARGIN * reach > self._scale.least)

    def refuse_if_too_large(self, actions: ArrayLike) -> None:
        """Unlike a call, this can judge a single action, and remembers nothing."""
        reach = np.abs(np.asarray(actions)[..., self._columns]).max()
        if self._scale and reach > max(MARGIN * self._scale.greatest, MAX_RADIANS):
            raise _other_units(reach, self._scale)

    def _too_small(self, joints: np.ndarray, step: int, scale: Scale) -> bool:
        if self._settled or scale.could_be_radians:
            return False
        reach = np.abs(joints).max()
        noise = max(NEAR_ZERO, 4 * np.abs(np.diff(joints, axis=0)).max(initial=0))
        share = min(1, len(joints) / STRETCH) ** 2  # a short chunk gets less far from rest
        if reach > noise and MARGIN * reach < scale.least * share:
            return True
        self._note_motion(joints, step, noise)
        if scale.rest is None or self._moving_since is None or reach > 2 * np.pi:
            return False
        end = step + len(joints)
        return end > scale.rest and end - self._moving_since >= STRETCH

    def _note_motion(self, joints: np.ndarray, step: int, noise: float) -> None:
        if not step:
            self._moving_since = None
        travel = np.abs(joints - joints[0]).max(axis=1)
        if self._moving_since is None and travel.max() > noise:
            self._moving_since = step + int(np.argmax(travel > NEAR_ZERO))


def _other_units(reach: float, scale: Scale) -> ValueError:
    return ValueError(
        f"the chunk's joints reach {reach:.3g}, and the demonstrations' {scale.least:.3g} to {scale.greatest:.3g}: "
        "they seem to be in other units, such as radians and degrees. Calibrate on demonstrations in the policy's units"
    )
