"""Measure by seeded simulation how often the report's 95% intervals hold the truth.

python scripts/interval_coverage.py [--trials 2000]
"""

from __future__ import annotations

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from analysis.stats import intervals as stats


@dataclass(frozen=True)
class Case:
    tasks: int
    scenes: int
    repeats: int
    correlation: float
    """Of a scene's repeats, on the normal scale beneath success. At 1 they always agree."""
    rates: tuple[float, float]
    """Two rules' true success."""


CASES = (
    Case(1, 10, 1, 0.0, (0.6, 0.5)),
    Case(1, 50, 1, 0.0, (0.6, 0.5)),
    Case(1, 50, 1, 0.0, (0.98, 0.95)),
    Case(1, 50, 1, 0.0, (0.02, 0.02)),
    Case(1, 300, 3, 0.0, (0.6, 0.5)),
    Case(1, 300, 3, 0.8, (0.6, 0.5)),
    Case(1, 300, 3, 1.0, (0.5, 0.5)),
    Case(1, 300, 3, 0.8, (0.99, 0.97)),
    Case(1, 300, 3, 0.8, (0.005, 0.005)),
    Case(10, 5, 1, 0.0, (0.6, 0.5)),
    Case(10, 50, 1, 0.0, (0.6, 0.6)),
    Case(10, 50, 3, 0.8, (0.99, 0.97)),
)
TRAININGS = ((2, 0.4), (3, 0.0), (3, 0.4), (5, 0.4))


def simulate(case: Case, trials: int, rng: np.random.Generator) -> dict[str, float]:
    """Return the share of trials in which each interval held the truth, and in which p was under 0.05."""
    scenes = np.repeat(np.arange(case.scenes), case.repeats)
    truth = case.rates[0] - case.rates[1]
    hits = []
    for _ in range(trials):
        # A scene is partly hard for both rules, and partly for each in its own way.
        scene = rng.normal(size=(case.tasks, case.scenes, 1)) + rng.normal(size=(2, case.tasks, case.scenes, 1))
        luck = rng.normal(size=(2, case.tasks, case.scenes, case.repeats))
        latent = np.sqrt(case.correlation / 2) * scene + np.sqrt(1 - case.correlation) * luck
        latent = latent.reshape(2, case.tasks, -1)
        first, second = (latent < ndtri(case.rates)[:, None, None]).astype(float)
        # A long-tailed cost, as jerk is, whose two rules have the same mean.
        costs = np.exp(latent[0] / 2) - np.exp(latent[1] / 2)

        rate = stats.rate([stats.Scenes.of(task, scenes) for task in first])
        naive = stats.wilson(first.mean(), first.size)
        paired = stats.paired_difference([stats.Scenes.of(d, scenes) for d in first - second], rng, binary=True)
        cost = stats.paired_difference([stats.Scenes.of(d, scenes) for d in costs], rng, binary=False)
        intervals = (rate, case.rates[0]), (naive, case.rates[0]), (paired, truth), (cost, 0)
        hits.append([*(found.low <= true <= found.high for found, true in intervals), paired.p < 0.05])
    return dict(zip(("rate", "naive", "paired", "cost", "rejected"), np.mean(hits, axis=0), strict=True))


def simulate_trainings(runs: int, spread: float, trials: int, rng: np.random.Generator) -> dict[str, float]:
    """Return how often intervals held a true rate of 60%, over training runs that meet the same 100 scenes.

    `spread` is the standard deviation between runs, on the normal scale beneath success.
    """
    hits = []
    for _ in range(trials):
        episode = (rng.normal(size=100) + rng.normal(size=(runs, 100))) / np.sqrt(2)
        success = (episode + spread * rng.normal(size=(runs, 1))) / np.hypot(1, spread) < ndtri(0.6)
        scenes_only = stats.rate([stats.Scenes.of(success.ravel(), np.tile(np.arange(100), runs))])
        pooled = stats.across_trainings(scenes_only, success.mean(axis=1))
        hits.append([found.low <= 0.6 <= found.high for found in (pooled, scenes_only)])
    return dict(zip(("pooled", "scenes only"), np.mean(hits, axis=0), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials = parser.parse_args().trials
    if trials < 1:
        parser.error("--trials must be at least 1")
    print("| Tasks × scenes × repeats | Correlation | True rates | Rate | Naive | Paired | Cost | p < 0.05 |")
    print("|---|---|---|---|---|---|---|---|")
    for case in CASES:
        shares = simulate(case, trials, np.random.default_rng(0))
        cells = [
            f"{case.tasks} × {case.scenes} × {case.repeats}",
            f"{case.correlation:g}",
            ", ".join(f"{100 * rate:g}" for rate in case.rates),
            *(f"{100 * share:.1f}" for share in shares.values()),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    print("\n| Training runs | Spread | Pooled | Scenes only |\n|---|---|---|---|")
    for runs, spread in TRAININGS:
        pooled, scenes_only = simulate_trainings(runs, spread, trials, np.random.default_rng(0)).values()
        print(f"| {runs} | {spread:g} | {100 * pooled:.1f} | {100 * scenes_only:.1f} |")


if __name__ == "__main__":
    main()
