"""`rule=matched` and `rule=shuffled`: controls that take their horizons from another rule's finished job."""

from __future__ import annotations

from collections import Counter
from typing import Any, ClassVar

from envs.settings import SimSettings
from pace import FixedHorizon
from pace.rivals import Shuffled
from pace_actions import ActionSpace
from runners.fingerprint.revisions import Part
from runners.kinds.base import StageKind
from runners.kinds.rules.fixed import FixedRule


class Follower(StageKind):
    name: ClassVar[str]
    follows: StageKind
    counts: dict[int, int] = {}  # noqa: RUF012
    """How often the leader selected each horizon."""

    def label(self) -> str:
        leader = self.follows.label()
        return self.name + (leader.removeprefix("pace") if f"{leader}_".startswith("pace_") else f"_{leader}")

    def identity(self) -> dict[str, Any]:
        return {"name": self.name, "follows": self.follows.settings()}

    def per_task(self) -> list[str]:
        return ["horizon", "counts", *(f"follows.{name}" for name in self.follows.per_task())]

    def modules(self) -> list[str]:
        return [FixedHorizon.__module__, Shuffled.__module__]

    def parts(self) -> list[Part]:
        return [self._part(self.name)]

    def for_actions(self, space: ActionSpace) -> Follower:
        return self.updated(follows=self.follows.for_actions(space))

    def leader(self) -> StageKind:
        return self.follows

    def follow(self, leader: StageKind, horizons: Counter[int]) -> Follower:
        return self.updated(follows=leader, counts=dict(horizons))


class MatchedRule(Follower):
    name = "matched"

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"horizon": self.same_as().horizon}

    def same_as(self) -> FixedRule:
        return FixedRule(horizon=round(sum(h * n for h, n in self.counts.items()) / sum(self.counts.values())))

    def build(self, sim: SimSettings) -> FixedHorizon:
        return self.same_as().build(sim)


class ShuffledRule(Follower):
    name = "shuffled"

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"counts": sorted(map(list, self.counts.items()))}

    def build(self, sim: SimSettings) -> Shuffled:
        return Shuffled(self.counts)
