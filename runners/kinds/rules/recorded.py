"""The horizons of one stored episode, so that it can be played again without the rule that chose them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np

from envs.settings import SimSettings
from runners.fingerprint.revisions import Part
from runners.kinds.base import StageKind


class RecordedHorizons:
    def __init__(self, horizons: Sequence[int]) -> None:
        self._horizons = chain(horizons, repeat(horizons[-1]))

    def horizon(self, chunk: np.ndarray) -> int:
        return min(next(self._horizons), len(chunk))


class RecordedRule(StageKind):
    horizons: list[int]

    def parts(self) -> list[Part]:
        return []  # no job has this rule

    def build(self, sim: SimSettings) -> RecordedHorizons:
        return RecordedHorizons(self.horizons)
