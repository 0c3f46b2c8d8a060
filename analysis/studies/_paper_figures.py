"""The figures of the paper's experiments, which our results and the published ones are both drawn in."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.render import plots
from analysis.render.canvas import BLUE, VERMILION, canvas


def sweeps(data: pd.DataFrame, reference: str) -> Figure:
    """Give each task a panel of success against the fixed horizon, with the reference at its mean horizon."""
    tasks = data.groupby("task")
    columns, width, height = (3, 2.7, 2.0) if len(tasks) <= 12 else (6, 1.75, 1.3)
    figure, found = plots.panels(len(tasks), columns, width, height)
    handles: dict[str, Any] = {}
    for axes, (task, rows) in zip(found, tasks, strict=True):
        is_fixed = rows["horizon"].notna()
        fixed, chosen = rows[is_fixed].sort_values("horizon"), rows[~is_fixed]
        handles["fixed horizon"] = plots.points(axes, fixed["horizon"], fixed, color=BLUE, marker="o", ms=2.5)
        if len(chosen) and chosen["selected_horizon"].notna().all():
            where = chosen["selected_horizon"]
            handles[f"{plots.short(reference)}, at its mean"] = plots.points(
                axes, where, chosen, ls="", **plots.HIGHLIGHT
            )
        elif len(chosen):  # a copy of the authors' results may lack the horizons
            handles[f"{plots.short(reference)}, horizon unknown"] = axes.axhline(
                chosen["success"].iloc[0], color=VERMILION
            )
        axes.set_title(plots.marked_name(str(task), rows), fontsize=8)
        axes.set_xlim(0, None)
    for axes in found[-columns:]:
        axes.set_xlabel("Horizon")
    plots.legend(figure, handles)
    return figure


def ablation(data: pd.DataFrame) -> Figure:
    figure = canvas(6.5, 1.8)
    left, right = figure.subplots(1, 2, sharey=True)
    plots.row_points(left, np.arange(len(data)), data)
    left.set_xlabel(plots.SUCCESS)
    plots.bars(right, data["selected_horizon"], "Mean selected horizon")
    names = [f"{row.space}, {'smoothed' if row.smoothing else 'raw'}" for row in data.itertuples()]
    plots.name_rows(left, plots.marked_names(names, data))
    return figure


def sensitivity(data: pd.DataFrame) -> Figure:
    figure = canvas(7.5, 2.7)
    left, right = figure.subplots(1, 2, sharex=True)
    percentiles, distances, handles = sorted(set(data["percentile"])), data.groupby("min_distance"), {}
    for index, (distance, rows) in enumerate(distances):
        x = np.array(list(map(percentiles.index, rows["percentile"]))) + 0.16 * (index - (len(distances) - 1) / 2)
        handles[plots.marked_name(f"d_min = {distance}", rows)] = plots.points(left, x, rows, **plots.style(index))
        right.plot(x, rows["selected_horizon"].to_numpy(), lw=1, ms=4, **plots.style(index))
    for axes, label in (left, plots.SUCCESS), (right, "Mean selected horizon"):
        axes.set_xticks(range(len(percentiles)), [f"{value:g}" for value in percentiles])
        axes.set(xlabel="Calibration percentile ρ", ylabel=label)
    plots.legend(figure, handles)
    return figure
