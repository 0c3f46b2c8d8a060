"""`rule=aac`, whose motion floor is that of `rule=travel`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from envs.settings import SimSettings
from pace.context import MAX_SAMPLES
from pace.rivals import Aac
from runners.fingerprint.revisions import Part
from runners.kinds.options import Count
from runners.kinds.rules.travel import TravelRule


class AacRule(TravelRule):
    name = "aac"
    samples: Annotated[Count, Field(ge=2, le=MAX_SAMPLES)] = 20

    def parts(self) -> list[Part]:
        return [Part(self.name, (Aac.__module__,), alone=(__name__, TravelRule.__module__))]

    def needs(self) -> Sequence[str]:
        return Aac.needs

    def build(self, sim: SimSettings) -> Aac:
        assert self.motion is not None
        return Aac(self.motion, self.samples)
