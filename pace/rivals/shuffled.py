"""A control for where PACE cuts: the same horizons, in places that have nothing to do with the chunk."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from pace.profiles import as_actions, positive_integer


class Shuffled:
    """Draw each horizon in proportion to `counts`, which says how often PACE chose it."""

    def __init__(self, counts: Mapping[int, int]) -> None:
        if not counts:
            raise ValueError("there are no horizons to draw from")
        self._horizons = [positive_integer("a horizon", horizon) for horizon in sorted(counts)]
        self._ends = np.cumsum([positive_integer("a count", counts[horizon]) for horizon in self._horizons])
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._generator = np.random.default_rng(seed)

    def horizon(self, chunk: ArrayLike) -> int:
        index = np.searchsorted(self._ends, self._generator.random() * self._ends[-1], side="right")
        return min(self._horizons[index], len(as_actions(chunk)))
