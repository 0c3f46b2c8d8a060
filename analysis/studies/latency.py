"""What does latency cost each rule, in success and in time?"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.compare import labels
from analysis.compare.conditions import name_variants
from analysis.compare.groups import Group, covers
from analysis.load.runs import Run
from analysis.load.settings import frozen, without
from analysis.render import plots
from analysis.render.canvas import canvas
from analysis.render.section import Section
from analysis.render.table import Drawing, Table, marks, number
from analysis.stats import intervals, summary
from analysis.studies import Evidence
from analysis.studies._across import (
    COSTS,
    Across,
    Cell,
    Layout,
    across,
    effect,
    is_compared,
    mean_tasks,
    means_table,
    task_table,
)
from analysis.wording import counted, joined, listed
from records.horizons import with_ran_as

PLACE = 21
TITLE = "Success and time to success against latency"
TICKS = (
    "Latency and time are in ticks. The time is over successful episodes alone, so a rule that fails on slow scenes "
    "looks quick."
)
HIDDEN = ("calls", "samples", "base_rule", "sampler", "curve_label")
MAX_ACROSS = 4  # panels
MEASURES = (("success", "ci", plots.SUCCESS), ("time_to_success", "time", "Time to success (ticks)"))


def of_report(evidence: Evidence) -> Iterator[Section]:
    for found in _comparisons(evidence):
        if len(found.groups) == 1:
            continue
        means, by_task = _tables(found)
        if means:
            most = means.data.loc[means.data["latency"] > 0, "tasks"].max()
            data = means.data[means.data["tasks"] == most]
            data = data[data.groupby("base_rule")["latency"].transform("any")]
            names = [f"{row.base_rule} {row.curve_label} at {row.latency}" for row in means.data.itertuples()]
            findings = [*effect(means.data, "Latency", names), *_slowest(data, found.reference)]
            means = replace(means, findings=findings, drawings=[Drawing(means.name, means.title, partial(_draw, data))])
        yield found.section("Latency", "latency", [table for table in (means, by_task) if table])


def of_group(group: Group, evidence: Evidence) -> Iterator[Table]:
    for found in _comparisons(evidence):
        if found.groups == [group] and not is_compared(group, evidence.groups):
            yield from filter(None, _tables(found))


def _comparisons(evidence: Evidence) -> Iterator[Across]:
    return across(evidence.groups, "latency", latency=0, mode="", latency_version="")


def _tables(found: Across) -> tuple[Table | None, Table | None]:
    cells = found.cells()
    cells.sort(key=lambda cell: (labels.order(cell.rule), cell.conditions.mode == "async", cell.conditions.mode_label))
    examples = {cell: next(iter(cell.runs.values())) for cell in cells}
    samplers = name_variants(examples.values(), "sampler")
    # A rule with a sampler is drawn with the same rule without one.
    bare = {cell: frozen(without(run.part(of_rule=True, per_task=False), "sampler")) for cell, run in examples.items()}
    base_rules = {bare[cell]: cell.rule for cell in cells if examples[cell] not in samplers}
    # A time over fewer tasks is not comparable, so a task that one row never solved is left out of every row's.
    tasks = set(mean_tasks(cells))
    solved = [{task for task in tasks if cell.runs[task].success} for cell in cells if covers(cell.runs, tasks)]
    untimed = tasks - (tasks.intersection(*filter(None, solved)) or tasks)

    def trailing(cell: Cell, runs: list[Run]) -> dict[str, Any]:
        time = _time_to_success([run for run in runs if len(runs) == 1 or run.task not in untimed])
        sampler = samplers.get(examples[cell], "")
        names = {"base_rule": base_rules.get(bare[cell], cell.rule), "sampler": sampler or None}
        curve_label = joined(cell.conditions.mode_in_words, sampler, by=" with ") if cell.conditions.latency else None
        return time | summary.costs(runs, COSTS) | names | {"curve_label": curve_label}

    layout = Layout("latency", TITLE, TICKS, _leading, trailing, HIDDEN)
    fewer = f"Times are over {listed(sorted(tasks - untimed))} alone, as some rows never solved the others."
    means = means_table(found, cells, replace(layout, note=joined(TICKS, fewer if untimed else "")))
    return means, task_table(found, cells, layout)


def _leading(cell: Cell, runs: list[Run]) -> dict[str, Any]:
    return {"rule": cell.rule, "mode": cell.conditions.mode_label or None, "latency": cell.conditions.latency}


def _time_to_success(runs: list[Run]) -> dict[str, float]:
    names = "time_to_success", "time_low", "time_high"
    if not runs or not all(run.success for run in runs):
        return dict.fromkeys(names, np.nan)
    tasks = []
    for run in runs:
        won = run.column("success") == 1
        tasks.append(intervals.Scenes.of((run.column("steps") + run.column("waited"))[won], run.column("scene")[won]))
    return dict(zip(names, vars(intervals.mean(tasks)).values(), strict=True))


def _slowest(data: pd.DataFrame, reference: str) -> Iterator[str]:
    """Give the reference rule's success and time at its longest latency."""
    rows = data[data["base_rule"].isin(data.loc[data["rule"] == reference, "base_rule"])]
    if not rows["latency"].any():
        return
    longest = rows["latency"].max()
    start = rows[(rows["latency"] == 0) & rows["sampler"].isna()].assign(curve_label="with no latency")
    shown, told = pd.concat([rows[rows["latency"] == longest], start]), []
    for row, mark in zip(shown.itertuples(), marks(shown), strict=True):
        time = f" ({row.time_to_success:.0f} ticks)" if pd.notna(row.time_to_success) else ""
        told.append(f"{number(row.success)}%{mark} {row.curve_label}{time}")
    rule = rows["base_rule"].iloc[0]
    yield f"At a latency of {counted(longest, 'tick')}, {rule} has this success (and time to it): {listed(told)}."


def _draw(data: pd.DataFrame) -> Figure:
    """Give each rule a pair of panels, with a curve for each mode and sampler that starts at no latency."""
    rules, curves = data.groupby("base_rule", sort=False), list(data["curve_label"].dropna().unique())
    columns, lines = min(len(rules), MAX_ACROSS), math.ceil(len(rules) / MAX_ACROSS)
    figure = canvas(max(7.5, 2.7 * columns), 4.2 * lines + 0.5)
    grid, handles = figure.subplots(2 * lines, columns, squeeze=False, sharex=True, sharey="row"), {}
    pairs = [grid[2 * line : 2 * line + 2, column] for line in range(lines) for column in range(columns)]
    for pair, (rule, rows) in zip(pairs, rules, strict=False):
        for name, delayed in rows.groupby("curve_label"):
            curve = pd.concat([rows[(rows["latency"] == 0) & rows["rule"].isin(delayed["rule"])], delayed])
            index = curves.index(name)
            x = curve["latency"] + 0.015 * data["latency"].max() * (index - (len(curves) - 1) / 2)
            for axes, (value, bounds, _) in zip(pair, MEASURES, strict=True):
                handles[name] = plots.points(axes, x, curve, value, bounds, **plots.style(index))
        clipped = rows.dropna(subset="ran_as").sort_values("latency")
        ran = listed(with_ran_as(f"at {row.latency}", row.ran_as) for row in clipped.itertuples())
        pair[0].set(title=joined(plots.marked_name(str(rule), rows), ran, by="\nasynchronous "), ylim=(-3, 103))
        pair[1].set_xticks(sorted(set(data["latency"])))
    for axes in np.ravel(pairs[len(rules) :]):
        axes.set_visible(False)
    for line, axes in enumerate(grid[:, 0]):
        axes.set_ylabel(MEASURES[line % 2][2])
    for axes in grid[-1]:
        axes.set_xlabel("Latency (ticks)")
    plots.legend(figure, {name: handles[name] for name in curves})
    return figure
