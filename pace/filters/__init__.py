"""Ways to smooth over replanning. Each composes with any rule, and treats grippers like any other column."""

from pace.filters.blend import Blend
from pace.filters.ensemble import TemporalEnsemble
from pace.filters.lowpass import LowPass

__all__ = ["Blend", "LowPass", "TemporalEnsemble"]
