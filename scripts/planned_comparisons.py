"""Print the choices and comparisons of results/plan/README.md: python -m scripts.planned_comparisons [FOLDER]

The report corrects its p-values over whole tables. The plan corrects them over the comparisons of one question, so
the findings quote this script. A comparison whose jobs are missing is left out.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from statistics import fmean

import analysis
from analysis import published
from analysis.compare import kinds
from analysis.compare.groups import Group
from analysis.stats.pairing import Pairing, judge, pairs_of

CALM, PUSH, NOISE = CONDITIONS = "", "-push", "-pose_noise"
HORIZONS = "fixed_h50", "fixed_h25", "fixed_h10", "fixed_h5"  # a tie goes to the first
SURPRISES = {"surprise_horizon50": "fixed_h50", "surprise": "fixed_h25", "surprise_horizon10": "fixed_h10"}
Comparison = tuple[str, str, str]
"""A group's suffix, a rule, and the rule that is subtracted from it."""


def best_of(group: Group, rules: tuple[str, ...]) -> str:
    return max(rules, key=lambda rule: round(fmean(run.success for run in group.by_rule[rule].values()), 9))


def task_order(validation: Mapping[str, Group]) -> list[str]:
    def gap(task: str, condition: str) -> float:
        rates = [validation[condition].by_rule[rule][task].success for rule in HORIZONS]
        return max(rates) - min(rates)

    return sorted(published.six_tasks(), key=lambda task: (-round(gap(task, PUSH) + gap(task, NOISE), 9), task))


def questions(best: Mapping[str, str], surprise: str, variants: list[str]) -> Iterator[tuple[str, list[Comparison]]]:
    yield "Does PACE beat the best single horizon?", [(where, "pace", best[where]) for where in CONDITIONS]
    yield (
        "Does it matter where it cuts?",
        [(PUSH, "pace", "matched"), (NOISE, "pace", "matched"), (NOISE, "pace", "shuffled")],
    )
    rivals = "aac", "travel", "chunktrust", "upcycling", "dvac", surprise, f"{best[PUSH]}+medoid"
    yield "Which rule, and at what cost?", [(PUSH, rival, best[PUSH]) for rival in rivals]
    yield "Does AAC need its samples?", [(PUSH, "aac", "travel")]
    yield "What does watching gain?", [(PUSH, surprise, rule) for rule in sorted({best[PUSH], SURPRISES[surprise]})]
    yield "Do PACE's settings matter?", [(NOISE, "pace", variant) for variant in variants]
    modes = ("wait", ""), ("async", ""), ("async", "+rtc")
    yield (
        "Does it survive latency?",
        [
            (f"{PUSH}-latency{ticks}-{mode}", f"pace{sampler}", f"fixed_h25{sampler}")
            for ticks in (5, 10)
            for mode, sampler in modes
        ],
    )
    yield (
        "Does real-time chunking help?",
        [(f"{PUSH}-latency{ticks}-async", f"{rule}+rtc", rule) for ticks in (5, 10) for rule in ("fixed_h25", "pace")],
    )


def answers(groups: Mapping[str, Group], comparisons: list[Comparison]) -> Iterator[str]:
    pairs = {
        (where, rule, other): pairs_of(groups[where].by_rule[rule], groups[where].by_rule[other])
        for where, rule, other in comparisons
        if where in groups and {rule, other} <= groups[where].by_rule.keys()
    }
    pairing = Pairing(pair for own in pairs.values() for pair in own)
    differences = [pairing.difference(own) for own in pairs.values()]
    for (where, rule, other), found, judged in zip(pairs, differences, judge(differences), strict=True):
        if found:
            interval = f"{100 * found.value:+.1f} [{100 * found.low:+.1f}, {100 * found.high:+.1f}]"
            yield (
                f"  {groups[where].name}, {len(found.pairs)} tasks, {rule} minus {other}: {interval}, "
                f"corrected p {judged['p_holm']:.3f}, {judged['verdict']}"
            )


def main(folder: str = "results") -> None:
    groups = analysis.load(folder).groups
    test = {group.name.removeprefix("starter"): group for group in groups}
    validation = {where: test[f"-validation{where}"] for where in CONDITIONS}
    best = {where: best_of(group, HORIZONS) for where, group in validation.items()}
    surprise = best_of(validation[PUSH], tuple(SURPRISES))
    print(f"Best single horizon calm, pushed and under pose noise: {', '.join(best.values())}")
    print(f"Best surprise: {surprise}")
    print(f"Order of the six tasks: {', '.join(task_order(validation))}")
    variants = test[NOISE].rules_where(lambda run: kinds.is_pace(run) and run.rule != "pace")
    for question, comparisons in questions(best, surprise, variants):
        print(question, *answers(test, comparisons), sep="\n")
    print("The difference over training seeds is the report's starter-push-seeds/seeds_differences.")


if __name__ == "__main__":
    main(*sys.argv[1:])
