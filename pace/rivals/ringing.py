"""Calibrate above the low mode of the scores, which is the smoothing filter ringing while the arm pauses."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pace.calibration import Calibration
from pace.profiles import finite_number


def above_ringing(calibration: Calibration, floor: float = 0.05) -> Calibration:
    """Drop scores under `floor` times the 90th percentile, which is a real move, and take the threshold anew."""
    if not calibration.scores:
        raise ValueError("the calibration holds a threshold but not its scores; calibrate from demonstrations")
    scores = np.array(calibration.scores)
    kept = scores[scores >= finite_number("floor", floor, high=1) * np.percentile(scores, 90)]
    threshold = float(np.percentile(kept, calibration.percentile))
    return replace(calibration, threshold=threshold, segments=len(kept), scores=tuple(kept.tolist()))
