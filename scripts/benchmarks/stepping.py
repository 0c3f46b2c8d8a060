"""Time exact and fast stepping beside upstream's `take_action`, on the same actions."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from envs.settings import SimSettings
from scripts.benchmarks.replays import JOINTS, Outcome, fresh_replays, make_replays, run_replay

NUDGE = 1e-5


def measure(sim: SimSettings, timed: int, replays: int) -> dict[str, Any]:
    """All `replays` run under exact and fast stepping, and the first `timed` under upstream's as well."""
    runs: dict[str, list[Outcome]] = {"upstream": [], "exact": [], "fast": []}
    disagreements = Counter[str]()
    for index, replay in enumerate(islice(make_replays(sim), max(timed, replays))):
        for kind, outcomes in runs.items():
            if kind != "upstream" or index < timed:
                outcomes.append(run_replay(sim, kind, replay))
        if runs["exact"][-1].success != runs["fast"][-1].success:
            disagreements["another scene" if replay.drift is None else f"drift {replay.drift:g}"] += 1
    upstream, exact, fast = runs.values()
    cost = {kind: _ms_per_action(outcomes[:timed]) for kind, outcomes in runs.items()}
    return {
        "exact_speedup": round(cost["upstream"] / cost["exact"], 2),
        "fast_speedup": round(cost["upstream"] / cost["fast"], 2),
        "ms_per_action": {kind: round(ms, 2) for kind, ms in cost.items()},
        "timed_replays": timed,
        "bit_identical": sum(a.states == b.states for a, b in zip(upstream, exact, strict=False)),
        "replays": len(exact),
        "exact_successes": sum(outcome.success for outcome in exact),
        "fast_successes": sum(outcome.success for outcome in fast),
        "fast_agreement": round(1 - disagreements.total() / len(exact), 4),
        "disagreements": dict(disagreements),
        "resets_per_second": {
            kind: round(len(outcomes) / sum(outcome.reset_seconds for outcome in outcomes), 2)
            for kind, outcomes in runs.items()
        },
    }


def fresh_agreement(sim: SimSettings, replays: int) -> dict[str, Any]:
    """The yardstick is how often exact stepping agrees with itself once each target is nudged by 0.00001 rad."""
    successes, unsettled, unexplained, disagreements = 0, 0, 0, Counter[str]()
    for replay in islice(fresh_replays(sim), replays):
        noise = NUDGE * np.random.default_rng(replay.seed).normal(size=replay.actions.shape) * JOINTS
        exact, fast = (run_replay(sim, kind, replay).success for kind in ("exact", "fast"))
        nudged = run_replay(sim, "exact", replace(replay, actions=replay.actions + noise)).success
        successes += exact
        unsettled += exact != nudged
        unexplained += exact == nudged != fast
        disagreements[replay.task] += exact != fast
    found = {"replays": replays, "exact_successes": successes, "agree": replays - disagreements.total()}
    found |= {"exact_agrees_with_itself": replays - unsettled, "fast_differs_from_both": unexplained}
    return {"fresh": found | {"differ": dict(+disagreements)}}


def _ms_per_action(outcomes: list[Outcome]) -> float:
    return 1000 * sum(outcome.seconds for outcome in outcomes) / sum(outcome.steps for outcome in outcomes)
