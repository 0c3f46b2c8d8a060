"""Execution rules for action chunks, on any robot. Importing this loads only NumPy and SciPy."""

from pace.calibration import Calibration, calibrate
from pace.executor import Executor, Filter
from pace.rules import Explanation, FixedHorizon, Rule
from pace.selection import Pace

__all__ = ["Calibration", "Executor", "Explanation", "Filter", "FixedHorizon", "Pace", "Rule", "calibrate"]
