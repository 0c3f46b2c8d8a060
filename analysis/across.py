"""Tables that follow each rule across groups which differ only in their latency, or only in their disturbance."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis import labels, stats
from analysis.conditions import UNDISTURBED, Conditions, in_words
from analysis.differences import generator, shared_episodes
from analysis.experiments import PERCENT, pushed, summary
from analysis.groups import Group
from analysis.runs import SMOOTHNESS, Run, varying
from analysis.table import Table, percent
from analysis.wording import counted, listed

PAIRED = "The difference is in points, from the same rule with no {}, on the episodes that both ran."
TICKS = (
    "Latency and time to success are in ticks: actions, and holds while the arm waits. The time is a mean over "
    "successful episodes alone, so a rule that fails on slow scenes looks quick."
)


@dataclass(frozen=True, eq=False)
class _Cell:
    """One rule under one condition. The rule has the label that it has with no latency."""

    rule: str
    conditions: Conditions
    runs: dict[str, Run]
    baseline: dict[str, Run] | None
    """The same rule's runs without the condition. None for those runs themselves."""

    def pairs(self, runs: Iterable[Run]) -> list[tuple[Run, Run]]:
        """Return those of `runs` that have a baseline, each with it."""
        return [(run, self.baseline[run.task]) for run in runs if self.baseline and run.task in self.baseline]


Columns = Callable[[_Cell, list[Run]], dict[str, Any]]


def latency_tables(groups: Sequence[Group], reference: str) -> list[Table]:
    """Tabulate groups that share a disturbance, or have none."""
    cells = _cells(groups, lambda conditions: conditions.latency > 0)
    cells.sort(
        key=lambda cell: (labels.order(cell.rule), cell.conditions.mode not in ("", "wait"), cell.conditions.mode)
    )
    tasks = _common_tasks(cells)
    # A time over fewer tasks is not comparable, so a task that one row never solved is left out of every row's.
    solved = [found for cell in cells if (found := {task for task in tasks if cell.runs[task].successes.mean})]
    timed = set(tasks).intersection(*solved) or set(tasks)

    def columns(cell: _Cell, runs: list[Run]) -> dict[str, Any]:
        sampler = re.escape(str(runs[0].settings.get("sampler.name", "")).removeprefix("custom:"))
        drawn = re.search(rf"\+({sampler}[^+ ]*)", cell.rule) if sampler else None
        time = _time_to_success([run for run in runs if len(runs) == 1 or run.task in timed])
        return {
            "rule": cell.rule,
            "mode": cell.conditions.mode or None,
            "latency": cell.conditions.latency,
            "ran_as": runs[0].ran_as,
            **_success(cell, runs),
            **{"time_to_success": time.value, "time_low": time.low, "time_high": time.high},
            **_costs(runs),
            "base_rule": cell.rule.replace(drawn[0], "", 1) if drawn else cell.rule,
            "sampler": drawn[1] if drawn else None,
        }

    fewer = f"Times are over {listed(sorted(timed))} alone, as some rows never solved the others."
    notes = f"{PAIRED.format('latency')} {TICKS}", fewer * (timed != set(tasks))
    return _tables("latency", "Success and time to success against latency", notes, cells, columns, reference)


def disturbance_tables(groups: Sequence[Group], reference: str) -> list[Table]:
    """Tabulate groups that share a latency, or have none."""
    cells = _cells(groups, lambda conditions: conditions.disturbance != UNDISTURBED)

    def columns(cell: _Cell, runs: list[Run]) -> dict[str, Any]:
        return {
            "disturbance": cell.conditions.disturbance,
            "rule": cell.rule,
            "ran_as": runs[0].ran_as,
            **_success(cell, runs),
            "pushed": pushed(runs),
            **_costs(runs),
            "horizon": runs[0].settings.get("rule.horizon")
            if runs[0].is_plain("fixed") and not runs[0].older
            else None,
        }

    strengths = listed(
        in_words(group.runs[0].settings, "disturbance")
        for group in groups
        if group.conditions.disturbance != UNDISTURBED
    )
    notes = f"{PAIRED.format('disturbance')} The strengths are {strengths}.", ""
    # A rule that ran under one disturbance alone, on a few tasks, must not narrow the means of all the others.
    counts = Counter(cell.rule for cell in cells)
    everywhere = [cell for cell in cells if counts[cell.rule] == len(groups)]
    is_wider = everywhere and len(_common_tasks(everywhere)) > len(_common_tasks(cells))
    averaged = everywhere if is_wider else None
    return _tables("disturbances", "Success under each disturbance", notes, cells, columns, reference, averaged)


def _cells(groups: Sequence[Group], applies: Callable[[Conditions], bool]) -> list[_Cell]:
    """Return the cells of the rules that ran under the condition, with and without it."""
    rules = {group: {group.example(rule).unclipped: runs for rule, runs in group.by_rule.items()} for group in groups}
    baseline = next((rules[group] for group in groups if not applies(group.conditions)), {})
    tested = {rule for group in groups if applies(group.conditions) for rule in rules[group]}
    return [
        _Cell(rule, group.conditions, runs, baseline.get(rule, {}) if applies(group.conditions) else None)
        for group in groups
        for rule, runs in rules[group].items()
        if rule in tested
    ]


def _common_tasks(cells: list[_Cell]) -> list[str]:
    return sorted(set.intersection(*(set(cell.runs) for cell in cells)))


def _tables(
    name: str,
    title: str,
    notes: tuple[str, str],
    cells: list[_Cell],
    columns: Columns,
    reference: str,
    averaged: list[_Cell] | None = None,
) -> list[Table]:
    """Return the means over the tasks that all cells share, and each task's rows if those would add anything.

    `notes` are one for both tables, and one for the means alone. With `averaged`, only those cells have a mean.
    """

    def table(suffix: str, rows: list[dict[str, Any]], note: str) -> Table:
        data = pd.DataFrame(rows).astype({"ran_as": "Int64"})
        tested = data["p"].notna()
        data.loc[tested, "p_holm"] = stats.holm(data.loc[tested, "p"])
        hidden = {"tasks", "episodes", "p", "base_rule", "sampler", "horizon", *([] if suffix else ["task"])}
        hidden |= {"queries", "samples"} if name == "latency" else set()  # to fit a page
        note = " ".join(
            filter(None, [PERCENT, notes[0], "Holm's correction is over the rows.", note, _recalibrated(cells)])
        )
        options: dict[str, Any] = {"ranked": "disturbance" in data, "hidden": tuple(hidden), "reference": reference}
        return Table(name + suffix, title + suffix.replace("_by_", ", by "), note, data, **options)

    found, tasks = [], _common_tasks(averaged or cells)
    if tasks:
        scope = {"task": tasks[0] if len(tasks) == 1 else None, "tasks": len(tasks)}
        rows = [columns(cell, [cell.runs[task] for task in tasks]) | scope for cell in averaged or cells]
        shared = f"Every row is over {counted(len(tasks), 'task')}: {listed(tasks, most=6)}."
        shared += " Rules that did not run under every condition are in the table by task." * bool(averaged)
        found.append(table("", rows, f"{shared} {notes[1]}".strip()))
    tested = sorted({task for cell in cells if cell.baseline is not None for task in cell.runs})
    if len(tested) > 1 or not tasks:
        rows = [{"task": task} | columns(c, [c.runs[task]]) for task in tested for c in cells if task in c.runs]
        found.append(table("_by_task", rows, "" if tasks else "The rows share no task, so there is no mean."))
    return found


def _success(cell: _Cell, runs: list[Run]) -> dict[str, Any]:
    """Return the rate, and its paired difference from the baseline if every task has shared episodes."""
    rate = {name: value for name, value in summary(runs).items() if name not in runs[0].means}
    shared = [shared_episodes(run, baseline, ["success"]) for run, baseline in cell.pairs(runs)]
    changes = [stats.Scenes.of((ours - theirs)[0], scenes) for scenes, ours, theirs in shared if len(scenes)]
    change = stats.Difference(*[np.nan] * 5)
    if len(changes) == len(runs):
        change = stats.paired_difference(changes, generator(runs[0].task, "conditions"), binary=True)
        rate["finished"] &= all(baseline.finished for _, baseline in cell.pairs(runs))
    return rate | percent(change, "difference", "difference") | {"p": change.p, "p_holm": np.nan}


def _costs(runs: list[Run]) -> dict[str, float]:
    names = [name for name in runs[0].means if name not in (*SMOOTHNESS, "executed_horizon")]
    return {name: float(np.mean([run.means[name] for run in runs])) for name in names}


def _time_to_success(runs: list[Run]) -> stats.Estimate:
    won = [run.episodes[run.episodes["success"] == 1] for run in runs]
    if not all(map(len, won)):
        return stats.Estimate(*[np.nan] * 3)
    return stats.mean([stats.Scenes.of(rows["steps"] + rows["waited"], rows["scene"]) for rows in won])


def _recalibrated(cells: list[_Cell]) -> str:
    """Name the rules whose settings for a task changed between conditions. A follower's are meant to."""
    changed = [
        cell.rule
        for cell in cells
        for pair in cell.pairs(cell.runs.values())
        if pair[0].kind not in labels.FOLLOWERS and varying([run.part(of_rule=True, per_task=True) for run in pair])
    ]
    return f"The calibration of {listed(changed)} differs between rows as well." if changed else ""
