"""How does each rule fare on each task?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from analysis import published
from analysis.compare.groups import Group
from analysis.load.runs import Run
from analysis.render.plots import success_by_task
from analysis.render.table import Drawing, Table
from analysis.stats import summary
from analysis.studies import PERCENT, Evidence, standing
from analysis.studies._means import MAX_NAMED, Means
from analysis.wording import MEAN, counted, joined, listed, over

PLACE = 1


def of_group(group: Group, evidence: Evidence) -> Iterator[Table]:
    rules = group.main_rules
    means = Means(group, rules, group.shared_tasks(rules))
    table = _by_task("main", "Success by task", means, sorted({task for rule in rules for task in group.by_rule[rule]}))
    others = [rule for rule in group.by_rule if rule not in rules]
    elsewhere = f"The table of jobs has {counted(len(others), 'more rule')}: {listed(others, MAX_NAMED)}."
    mean_rows = table.data[table.data["task"] == MEAN]
    unequal = ["The rules ran on different numbers of episodes."] if mean_rows["episodes"].nunique() > 1 else []
    yield replace(
        table,
        note=joined(table.note, elsewhere if others else ""),
        findings=standing(mean_rows, over(means.tasks)) + unequal,
        drawings=[Drawing("main", table.title, partial(success_by_task, table.data, group.reference))],
        prominent=True,
    )
    six = published.six_tasks()
    if set(six) <= set(means.tasks):
        yield _by_task("six_tasks", "The paper's six representative tasks", Means(group, rules, six), six)


def _by_task(name: str, title: str, means: Means, tasks: list[str]) -> Table:
    by_rule, together = means.group.by_rule, means.together
    best = {task: max(by_rule[rule][task].success for rule in together) for task in means.tasks}
    rows, mean_rows = [], []
    for rule in means.rules:
        runs = by_rule[rule]
        wins = {task: int(runs[task].success == best[task]) for task in best if rule in together}
        rows += [_row(task, [runs[task]], wins.get(task)) for task in tasks if task in runs]
        if rule in together:
            mean_rows.append(_row(MEAN, means.runs(rule), sum(wins.values())))
    fewest, most = (end(row["episodes"] for row in rows) for end in (min, max))
    size = f"{fewest} to {most}" if fewest < most else most
    note = f"{PERCENT} {size} episodes per cell. {means.scope('there is no mean')} A tie is a win for each rule in it."
    data = pd.DataFrame(rows + mean_rows).astype({"wins": "Int64"})
    return Table(name, title, note, data, wide=True, contests=list(data["task"]))


def _row(task: str, runs: list[Run], wins: int | None) -> dict[str, Any]:
    return {"task": task, "rule": runs[0].label, **summary.success(runs), "wins": wins, **summary.caveats(runs)}
