"""How do the rules fare on real robots? Trials are independent, and nothing pairs one rule's with another's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from analysis.compare.groups import covers, shared_tasks
from analysis.render.plots import success_by_task
from analysis.render.section import Section
from analysis.render.table import Drawing, Table
from analysis.stats.intervals import Scenes, holm, rate, unpaired_difference
from analysis.stats.summary import percent
from analysis.studies import Evidence, standing
from analysis.wording import MEAN, over

PLACE = 10
CAPTION = "Setup: real robots, from the trial sheet."
NOTE = "Full success and the score with partial credit, in percent, with 95% intervals."


def of_report(evidence: Evidence) -> Iterator[Section]:
    if evidence.trials is not None and len(evidence.trials):
        found = real_robot_tables(evidence.trials, evidence.trial_reference)
        yield Section("Real robots", "", CAPTION, found, constants={"setup": "real"})


def real_robot_tables(trials: pd.DataFrame, reference: str = "pace") -> list[Table]:
    """Tabulate what `read_trials` returned, and compare `reference` with each other rule."""
    cells = dict(iter(trials.groupby(["robot", "task", "rule"], observed=True)))
    tables = [_by_task(cells, list(trials["rule"].sort_values().unique()), reference)]

    keys = ["robot", "task", "object", "rule"]
    by_object = trials[trials["object"] != ""].groupby(keys, observed=True)
    rows = [dict(zip(keys, key, strict=True)) | _row([cell]) for key, cell in by_object]
    if rows:
        tables.append(Table("real_robot_objects", "Real robots, by object", NOTE, pd.DataFrame(rows)))

    rows = []
    for (robot, task, rule), cell in cells.items():
        if rule != reference and (robot, task, reference) in cells:
            estimate, p = unpaired_difference(cells[robot, task, reference]["success"], cell["success"])
            rows.append({"robot": robot, "task": task, "against": rule, **percent(estimate, "difference"), "p": p})
    if rows:
        data = pd.DataFrame(rows)
        data["p_holm"] = holm(data["p"])
        note = "Percentage points of full success, unpaired: Newcombe's 95% interval and Fisher's exact test."
        tables.append(Table("real_robot_differences", f"Real robots: {reference} minus each other rule", note, data))
    return tables


def _by_task(cells: dict[Any, pd.DataFrame], rules: list[str], reference: str) -> Table:
    by_rule: dict[str, dict[str, pd.DataFrame]] = {rule: {} for rule in rules}
    rows = []
    for (robot, task, rule), cell in cells.items():
        by_rule[rule][f"{robot}: {task}"] = cell
        rows.append({"robot": robot, "task": task, "rule": rule, **_row([cell])})
    tasks, note = shared_tasks(by_rule), NOTE
    together = [rule for rule in rules if covers(by_rule[rule], tasks)]
    means = [{"task": MEAN, "rule": rule, **_row([by_rule[rule][task] for task in tasks])} for rule in together]
    if len(tasks) > 1:
        rows += means
        note += f" Means are over {len(tasks)} tasks, for the rules that have them all."
    data = pd.DataFrame(rows)
    return Table(
        "real_robot",
        "Real robots",
        note,
        data,
        contests=[(row.get("robot"), row["task"]) for row in rows],
        findings=standing(pd.DataFrame(means), over(tasks)),
        drawings=[Drawing("real_robot", "Real robots", partial(success_by_task, data, reference))],
        prominent=True,
    )


def _row(tasks: Sequence[pd.DataFrame]) -> dict[str, Any]:
    row = {
        "trials": sum(map(len, tasks)),
        "successes": sum(int(task["success"].sum()) for task in tasks),
        **percent(rate([Scenes.of(task["success"]) for task in tasks])),
    }
    if all(task["score"].notna().all() for task in tasks):
        # A score from 0 to 1 varies no more than a success of the same mean, so this interval errs wide.
        row |= percent(rate([Scenes.of(task["score"]) for task in tasks]), "score", "score")
    return row
