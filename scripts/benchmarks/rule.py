"""Time one query under each rule and sampler, with the starter's own time for its chunks apart."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from pace import Executor, FixedHorizon, Pace, rivals, samplers
from pace.context import Prediction
from pace_actions import JOINTS
from pace_actions.objects import FEATURES
from policies.base import Observation
from policies.starter.network import CHUNK, StarterPolicy
from policies.starter.recipe import Recipe

RULES: dict[str, Any] = {
    "fixed": FixedHorizon(25),
    "pace": Pace(0.05),
    "pace_active": rivals.ActivePace(0.05),
    "gripper": rivals.GripperEvents(),
    "shuffled": rivals.Shuffled({10: 3, 30: 1}),
    "travel": rivals.Travel(0.2),
    "aac": rivals.Aac(0.2),
    "autohorizon": rivals.AutoHorizon(),
    "chunktrust": rivals.ChunkTrust(),
    "dvac": rivals.Dvac(),
    "upcycling": rivals.Upcycling(0.1),
    "surprise": rivals.Surprise(),
}
SAMPLERS: dict[str, Any] = {
    "bid": samplers.Bid(),
    "bid_masked": samplers.MaskedBid(),
    "keystone": samplers.KeyStone(),
    "medoid": samplers.Medoid(),
    "rtc": samplers.RealTimeChunking(),
}


def measure(queries: int = 200) -> dict[str, Any]:
    from policies.starter.training import train

    walk = np.random.default_rng(0).normal(0, 0.01, (200, JOINTS.width + FEATURES)).cumsum(axis=0)
    policy = StarterPolicy(train([(walk[:, : JOINTS.width], walk[:, JOINTS.width :])], Recipe(1, 100)))
    seen = Observation(walk[0, : JOINTS.width], "", objects=walk[0, JOINTS.width :])
    executors = {name: Executor(rule) for name, rule in RULES.items()}
    executors |= {name: Executor(FixedHorizon(25), sampler=sampler) for name, sampler in SAMPLERS.items()}
    return {"ms_per_query": {name: _time(executor, policy, seen, queries) for name, executor in executors.items()}}


def _time(executor: Executor, policy: StarterPolicy, seen: Observation, queries: int) -> dict[str, float]:
    seconds = {"own": 0.0, "policy": 0.0}
    attention = np.eye(CHUNK) + 0.01  # which the starter does not have

    def draw(indices: Sequence[int], needed: Sequence[str], guidance: Any) -> list[Prediction]:
        start = time.process_time()
        reply = policy.sample(seen, indices, "trace" in needed, guidance)
        seconds["policy"] += time.process_time() - start
        traces = reply.get("trace", reply["actions"])
        pairs = zip(reply["actions"], traces, strict=True)
        return [Prediction(chunk, {"trace": trace, "attention": attention}) for chunk, trace in pairs]

    for query in range(queries):
        if query % 20 == 0:
            executor.reset()
        start = time.process_time()
        decision = executor.decide(executor.context(seen, draw))
        seconds["own"] += time.process_time() - start
        executor.follow(decision.prediction.chunk)
        for _ in range(min(decision.horizon, 25)):
            executor.next_action()
    seconds["own"] -= seconds["policy"]
    return {name: round(1000 * total / queries, 3) for name, total in seconds.items()}
