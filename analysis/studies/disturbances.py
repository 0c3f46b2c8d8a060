"""How much does each disturbance cost each rule?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.compare import kinds
from analysis.compare.conditions import UNDISTURBED, disturbance_in_words, is_pushed
from analysis.compare.groups import Group
from analysis.load.runs import Run
from analysis.render import plots
from analysis.render.canvas import BLUE, COLOURS, GREY
from analysis.render.section import Section
from analysis.render.table import Drawing, Table
from analysis.stats import summary
from analysis.studies import Evidence
from analysis.studies._across import COSTS, Across, Cell, Layout, across, effect, is_compared, means_table, task_table
from analysis.wording import counted, listed

PLACE = 20
TITLE = "Success under each disturbance"
MAX_PANELS = 48  # in the figure by task


def of_report(evidence: Evidence) -> Iterator[Section]:
    for found in across(evidence.groups, "disturbance", disturbance=UNDISTURBED):
        if len(found.groups) == 1:
            continue
        means, by_task = _tables(found)
        if means:
            names = [f"{row.rule} under {row.disturbance}" for row in means.data.itertuples()]
            drawing = Drawing(means.name, means.title, partial(_draw, means.data, found.reference, ["disturbance"]))
            means = replace(means, findings=effect(means.data, "A disturbance", names), drawings=[drawing])
        if by_task and by_task.data["task"].nunique() * len(found.groups) <= MAX_PANELS:
            draw = partial(_draw, by_task.data, found.reference, ["task", "disturbance"])
            by_task = replace(by_task, drawings=[Drawing(by_task.name, by_task.title, draw)])
        yield found.section("Disturbances", "disturbances", [table for table in (means, by_task) if table])


def of_group(group: Group, evidence: Evidence) -> Iterator[Table]:
    for found in across(evidence.groups, "disturbance", disturbance=UNDISTURBED):
        if found.groups == [group] and not is_compared(group, evidence.groups):
            yield from filter(None, _tables(found))


def _tables(found: Across) -> tuple[Table | None, Table | None]:
    strengths = listed(filter(None, (disturbance_in_words(group.runs[0].settings) for group in found.groups)))
    hidden = "horizon", "undisturbed"
    layout = Layout("disturbances", TITLE, f"The strengths are {strengths}.", _leading, _trailing, hidden)
    cells = found.cells()
    return means_table(found, cells, layout), task_table(found, cells, layout)


def _leading(cell: Cell, runs: list[Run]) -> dict[str, Any]:
    return {"disturbance": cell.conditions.disturbance, "rule": cell.rule}


def _trailing(cell: Cell, runs: list[Run]) -> dict[str, Any]:
    pushed = 100 * fmean(run.column("disturbed").mean() for run in runs) if is_pushed(runs[0].settings) else np.nan
    baseline = [other.success for _, other in cell.pairs(runs)]
    undisturbed = 100 * fmean(baseline) if len(baseline) == len(runs) else np.nan
    horizon = kinds.plain_horizon(runs[0])
    return {"pushed": pushed, **summary.costs(runs, COSTS), "horizon": horizon, "undisturbed": undisturbed}


def _draw(data: pd.DataFrame, reference: str, by: list[str]) -> Figure:
    """Give each disturbance a panel of success against horizon, over the undisturbed curve on the same tasks."""
    others = list(data.loc[data["horizon"].isna(), "rule"].unique())
    parts = [rows for _, rows in data.groupby([data[name] for name in by], sort=False)]
    figure, panels = plots.panels(len(parts), min(data["disturbance"].nunique(), 4), 2.6, 2.2 if len(by) == 1 else 1.7)
    handles: dict[str, Any] = {}
    for axes, rows in zip(panels, parts, strict=True):
        scope = rows["task"].iloc[0]
        if "tasks" in rows:
            rows = rows[rows["tasks"] == rows["tasks"].max()]
            scope = counted(rows["tasks"].iloc[0], "task")
        fixed = rows.dropna(subset="horizon").sort_values("horizon")
        still = fixed.dropna(subset="undisturbed")
        if len(still):
            x, y = still[["horizon", "undisturbed"]].to_numpy(float).T
            (handles["fixed, undisturbed"],) = axes.plot(x, y, ".--", color=GREY, lw=0.8)
        if len(fixed):
            handles["fixed horizon"] = plots.points(axes, fixed["horizon"], fixed, color=BLUE, marker="o", ms=3)
        for rule, row in rows[rows["horizon"].isna()].groupby("rule", sort=False):
            look = plots.HIGHLIGHT if rule == reference else plots.style(others.index(rule) + 1, COLOURS[2:])
            handles[str(rule)] = plots.points(axes, row["selected_horizon"], row, ls="", **look)
        name = rows["disturbance"].iloc[0]
        share = f" (in {rows['pushed'].mean():.0f}% of episodes)" if rows["pushed"].notna().any() else ""
        axes.set_title(f"{plots.marked_name('undisturbed' if name == UNDISTURBED else name, rows)}{share}\n{scope}")
        axes.set(xlim=(0, None), xlabel="Mean selected horizon" if others else "Horizon")
    plots.legend(figure, handles)
    return figure
