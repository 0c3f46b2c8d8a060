"""Is the reference rule better or cheaper than each other rule, and how many episodes would it take to tell?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from analysis.compare.groups import Group
from analysis.load.episodes import SMOOTHNESS
from analysis.load.runs import Run
from analysis.render.plots import leads
from analysis.render.table import Drawing, Table
from analysis.stats.intervals import episodes_needed
from analysis.stats.pairing import STOPPED, Difference, Pair, Pairing, judge, pairs_of
from analysis.studies import SMOOTHNESS_UNITS, Evidence
from analysis.wording import joined, listed, marked

PLACE = 2
BEST_FIXED, BEST_SWEPT = "best fixed", "best swept"
HINDSIGHT = (
    "The best horizon is picked for each task after the fact, which favours it: among the main table's (best fixed) "
    "or all of a sweep's (best swept)."
)
OVER_TASKS = "Higher and lower count the tasks. Holm's correction is over a metric's rows."
PER_TASK = "Holm's correction is over the tasks of one comparison and metric."
ONLY_IN_CSV = ["standard_error", "rule", "stopped"]


def of_group(group: Group, evidence: Evidence) -> Iterator[Table]:
    rule = group.reference
    pairs = {against: pairs_of(group.by_rule[rule], runs) for against, runs in _opponents(group).items()}
    extra = any(run.means["samples"] > run.means["calls"] for runs in group.by_rule.values() for run in runs.values())
    metrics = ["success", "calls", *(["samples"] if extra else []), *SMOOTHNESS]
    pairing = Pairing([pair for own in pairs.values() for pair in own], metrics)
    if not pairing.changes:
        return
    means = pd.DataFrame([row for metric in metrics for row in _mean_rows(pairing, pairs, metric)])
    means = means.sort_values("position", kind="stable").drop(columns="position")
    by_task = pd.DataFrame(
        [row for name in pairs for metric in metrics for row in _task_rows(pairing, name, pairs[name], metric)]
    )
    notes = {
        HINDSIGHT: bool(pairs.keys() & {BEST_FIXED, BEST_SWEPT}),
        STOPPED: means["stopped"].any(),
        "Invalid episodes are those of both rules together.": means["invalid"].any(),
    }
    method = joined("Paired by scene, with 95% intervals.", *(text for text, applies in notes.items() if applies))

    def tables(name: str, what: str, unit: str, of_success: bool) -> Iterator[Table]:
        for frame, suffix, words, scope in (means, "", "", OVER_TASKS), (by_task, "_by_task", ", by task", PER_TASK):
            data = frame[(frame["metric"] == "success") == of_success].reset_index(drop=True)
            hidden = [*ONLY_IN_CSV, "metric"] if of_success else [*ONLY_IN_CSV]
            if not data["stopped"].any():
                data = data.drop(columns=["stopped", "verdict"])
            title, note = f"{what}: {rule} minus each other rule{words}", joined(unit, method, scope)
            if len(data):
                yield Table(name + suffix, title, note, data, hidden=hidden, decimals=1 if of_success else 2)

    overall, each = tables("differences", "Success", "Percentage points.", of_success=True)
    title = joined(overall.title, "(each best is picked after the fact)" if notes[HINDSIGHT] else "")
    is_asked_for = "stopped" in overall.data or group.asked_reference is not None
    yield replace(
        overall, drawings=[Drawing(overall.name, title, partial(leads, overall.data))], prominent=is_asked_for
    )
    yield each
    yield from _resolution(overall.data, evidence.resolve)
    unit = f"Queries are calls of the policy, per episode. {SMOOTHNESS_UNITS}"
    yield from tables("cost_differences", "Cost and smoothness", unit, of_success=False)


def _opponents(group: Group) -> dict[str, dict[str, Run]]:
    opponents = {label: runs for label, runs in group.by_rule.items() if label != group.reference}
    for label, choices in (BEST_FIXED, group.fixed_runs(group.main_rules)), (BEST_SWEPT, group.swept_runs):
        # Reversed, so that a tie goes to the longer and cheaper horizon.
        best = {
            task: max(reversed(runs), key=lambda run: run.success)
            for task, runs in choices.items()
            if len(runs) > 1 and all(run.label != group.reference for run in runs)
        }
        if best and best != opponents.get(BEST_FIXED):
            opponents[label] = best
    return opponents


def _mean_rows(pairing: Pairing, pairs: dict[str, list[Pair]], metric: str) -> Iterator[dict[str, Any]]:
    """Where a sweep stopped only some of the tasks, each part gets a row, and the smaller ones name their tasks."""
    rows, differences = [], []
    for position, (against, own) in enumerate(pairs.items()):
        for index, part in enumerate(pairing.parts(own) if metric == "success" else [own]):
            where = f"on {listed((run.task for run, _ in part), most=3)}" if index else ""
            if found := pairing.difference(part, metric):
                rows.append({"rule": part[0][0].label, "against": marked(against, where), "position": position})
                differences.append(found)
    for row, found, judged in zip(rows, differences, judge(differences), strict=True):
        yield row | _columns(found, metric, judged)


def _task_rows(pairing: Pairing, against: str, pairs: list[Pair], metric: str) -> Iterator[dict[str, Any]]:
    differences = [found for pair in pairs if (found := pairing.difference([pair], metric, seed=pair[0].task))]
    for found, judged in zip(differences, judge(differences), strict=True):
        ((run, other),) = found.pairs
        picked = None if other.label == against else other.label
        row = {"rule": run.label, "against": against, "picked": picked, "task": run.task}
        row |= _columns(found, metric, judged)
        yield {name: value for name, value in row.items() if name not in ("tasks", "higher", "lower")}


def _columns(found: Difference, metric: str, judged: dict[str, Any]) -> dict[str, Any]:
    scale = 100 if metric == "success" else 1
    return {
        "metric": "queries" if metric == "calls" else metric,
        "tasks": len(found.pairs),
        "episodes": found.episodes,
        "difference": scale * found.value,
        "ci_low": scale * found.low,
        "ci_high": scale * found.high,
        **judged,
        "higher": found.higher,
        "lower": found.lower,
        "standard_error": scale * found.standard_error,
        "invalid": found.invalid,
        "finished": found.finished,
        "stopped": found.stopped is not None,
    }


def _resolution(means: pd.DataFrame, resolve: Sequence[float]) -> Iterator[Table]:
    pilots = means[means["standard_error"].notna() & (means["episodes"] > 0)]
    data = pilots[["rule", "against", "tasks", "episodes"]].reset_index(drop=True)
    for points in resolve:
        data[f"for_{points:g}_points"] = [
            episodes_needed(points / 100, row.standard_error / 100, row.episodes) for row in pilots.itertuples()
        ]
    note = (
        "Episodes of each rule, summed over the tasks, that would detect a true difference in mean success 80% of the "
        "time at the 5% level. A difference on one task needs about as many on that task alone."
    )
    if len(data):
        yield Table("resolution", "Episodes that would resolve a difference", note, data)
