"""PACE (arXiv 2606.00537): execute a chunk up to its first clear slowdown."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from pace.profiles import ArmsLike, Kinematics, Profiler, finite_number, positive_integer
from pace.rules import ArmProfile, Explanation


class Pace:
    """Cut at the first valley of any arm's speed that scores at least `threshold`.

    `arms` names each arm's joint columns, grippers left out; the default is two-arm ALOHA's 14 columns.
    `fps` is the nominal action rate. With `kinematics`, speed is the end effector's, not the joints'.
    All of these, and `smoothing` and `min_distance`, must be as they were in calibration.
    """

    def __init__(
        self,
        threshold: float,
        *,
        arms: ArmsLike | None = None,
        fps: float = 50.0,
        smoothing: bool = True,
        min_distance: int = 10,
        max_horizon: int = 50,
        kinematics: Kinematics | None = None,
    ) -> None:
        self.threshold = finite_number("threshold", threshold)
        self.max_horizon = positive_integer("max_horizon", max_horizon)
        self.profiler = Profiler.of(arms, fps, smoothing, min_distance, kinematics)

    def horizon(self, chunk: ArrayLike) -> int:
        return self.explain(chunk).horizon

    def explain(self, chunk: ArrayLike) -> Explanation:
        return self.explain_speeds(self.profiler.speeds(chunk))

    def explain_speeds(self, speeds: np.ndarray) -> Explanation:
        """Decide from (arms, L - 1) unsmoothed speeds."""
        profiles = tuple(map(self._profile, speeds, self.profiler.smooth(speeds)))
        longest = min(self.max_horizon, speeds.shape[1] + 1)
        cuts = [
            (int(valley), arm)
            for arm in self.deciding_arms(speeds)
            for valley in profiles[arm].valleys[profiles[arm].scores >= self.threshold]
            if valley <= longest
        ]
        horizon, arm = min(cuts, default=(longest, None))
        return Explanation(horizon, arm, profiles)

    def deciding_arms(self, speeds: np.ndarray) -> list[int]:
        """Return the arms whose valleys may cut. In the paper, all of them."""
        return list(range(len(speeds)))

    def _profile(self, raw: np.ndarray, smoothed: np.ndarray) -> ArmProfile:
        valleys = self.profiler.valleys(smoothed)
        if not len(valleys):
            return ArmProfile(raw, smoothed, valleys, np.empty(0))
        # Always measured from the chunk's start, which makes it differ from SciPy's prominence.
        scores = np.maximum.accumulate(smoothed)[valleys] - np.maximum(smoothed[0], smoothed[valleys])
        return ArmProfile(raw, smoothed, valleys, scores)
