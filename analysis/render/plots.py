"""Pieces that several figures share. Rules differ in marker as well as in colour."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from analysis.render.canvas import BLUE, COLOURS, MARKERS, VERMILION, canvas
from analysis.render.table import marks, total_caveats
from analysis.wording import MEAN, printable

SUCCESS = "Success (%)"
HIGHLIGHT: dict[str, Any] = {"color": VERMILION, "marker": "D"}  # the reference rule


def short(name: str) -> str:
    text = printable(name)
    return text if len(text) <= 44 else f"{text[:28]}…{text[-15:]}"


def marked_name(name: str, rows: pd.DataFrame) -> str:
    """Name a task or a panel, with the marks of all its rows together."""
    return short(name) + total_caveats(rows).mark


def marked_names(names: Iterable[str], rows: pd.DataFrame) -> list[str]:
    return [short(name) + mark for name, mark in zip(names, marks(rows), strict=True)]


def style(index: int, colours: Sequence[str] = (BLUE, VERMILION, *COLOURS[2:])) -> dict[str, Any]:
    return {"color": colours[index % len(colours)], "marker": MARKERS[index % len(MARKERS)]}


def _intervals(places: Any, rows: pd.DataFrame, bounds: str) -> tuple[Any, Any, Any]:
    """Return the places of the rows that have an interval, and its low and high ends."""
    low, high = rows.reindex(columns=[f"{bounds}_low", f"{bounds}_high"]).to_numpy(float).T
    places = np.asarray(places, dtype=float)
    known = np.isfinite(places + low)
    return places[known], low[known], high[known]


def points(axes: Axes, x: Any, rows: pd.DataFrame, value: str = "success", bounds: str = "ci", **look: Any) -> Any:
    """Draw values with upright intervals, and return their handle for a legend."""
    axes.vlines(*_intervals(x, rows, bounds), color=look["color"], linewidth=0.8, alpha=0.45)
    return axes.plot(np.asarray(x, dtype=float), rows[value].to_numpy(float), **{"ms": 4, "lw": 1, **look})[0]


def row_points(axes: Axes, y: Any, rows: pd.DataFrame, value: str = "success", **look: Any) -> Any:
    """Draw values with level intervals, and return their handle for a legend."""
    look = {"color": BLUE, "marker": "o", "ms": 4, "ls": "", **look}
    axes.hlines(*_intervals(y, rows, "ci"), color=look["color"], linewidth=1)
    return axes.plot(rows[value].to_numpy(float), y, **look)[0]


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Name the rows from the top down. Plain texts are several times quicker to draw than ticks."""
    axes.set(ylim=(len(names) - 0.5, -0.5), yticks=[])
    for row, name in enumerate(names):
        axes.text(-0.015, row, name, ha="right", va="center", transform=axes.get_yaxis_transform())


def legend(figure: Figure, handles: Mapping[str, Any]) -> None:
    # The space keeps Matplotlib from hiding a name that starts with an underscore.
    names = [f" {short(name)}" for name in handles]
    room, widths = 13 * figure.get_figwidth(), [len(name) + 7 for name in names]  # in characters
    columns = len(names) if sum(widths) < room else max(1, int(room / max(widths)))
    if names:
        figure.set_figheight(figure.get_figheight() + 0.2 * ((len(names) - 1) // columns))
        figure.legend(list(handles.values()), names, loc="lower center", ncols=columns)


def panels(count: int, most_across: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` panels of about that size, with success on the axis of each line's first."""
    across = min(count, most_across)
    down = math.ceil(count / across)
    figure = canvas(width * across + 0.5, height * down + 0.7)
    grid = figure.add_gridspec(down, across)
    found = [figure.add_subplot(grid[index]) for index in range(count)]
    for index, axes in enumerate(found):
        axes.set(ylim=(-5, 107), yticks=[0, 50, 100])
        axes.locator_params("x", nbins=3)
        axes.tick_params(labelleft=index % across == 0)
        axes.set_ylabel(SUCCESS if index % across == 0 else "")
    return figure, found


def success_by_task(data: pd.DataFrame, reference: str) -> Figure:
    """Draw a row for each task, with a point for each rule."""
    if "robot" in data:
        data = data.assign(task=(data["robot"] + ": " + data["task"]).fillna(MEAN))
    tasks = sorted(set(data["task"]), key=lambda task: (task == MEAN, task))
    rules = data.groupby("rule", sort=False)
    spacing = 0.1 if len(tasks) < 20 else 0
    figure = canvas(7, 1.1 + len(tasks) * (spacing + 0.07 * max(len(rules), 2)))
    axes, handles = figure.add_subplot(), {}
    for index, (rule, rows) in enumerate(rules):
        y = np.array(list(map(tasks.index, rows["task"]))) + 0.75 * ((index + 0.5) / len(rules) - 0.5)
        handles[str(rule)] = row_points(axes, y, rows, **(HIGHLIGHT if rule == reference else style(index, COLOURS)))
    axes.hlines(np.arange(1, len(tasks)) - 0.5, -2, 102, color="#DDDDDD", linewidth=0.6)
    names = {task: marked_name(str(task), rows) for task, rows in data.groupby("task")}
    name_rows(axes, [names[task] for task in tasks])
    axes.set(xlim=(-2, 102), xlabel=SUCCESS)
    legend(figure, handles)
    return figure


def leads(data: pd.DataFrame) -> Figure:
    """Draw a row for each difference in success."""
    figure = canvas(6.5, 0.7 + 0.2 * len(data))
    axes = figure.add_subplot()
    axes.axvline(0, color="black", linewidth=0.8)
    row_points(axes, np.arange(len(data)), data, "difference")
    name_rows(axes, marked_names((f"{row.against} ({row.tasks})" for row in data.itertuples()), data))
    axes.set_xlabel(f"Lead of {short(data['rule'].iloc[0])} in points (and over how many tasks)")
    return figure


def bars(axes: Axes, values: pd.Series, label: str, colour: Any = BLUE, decimals: int = 1) -> None:
    """Draw a bar for each row, with its value at its end in place of a scale."""
    lengths = values.abs().fillna(0).to_numpy()
    axes.hlines(np.arange(len(values)), 0, lengths, colors=colour, linewidth=8)
    for row, (value, length) in enumerate(zip(values, lengths, strict=True)):
        axes.text(length, row, " not recorded" if np.isnan(value) else f" {value:.{decimals}f}", va="center")
    axes.set(xlabel=label, xlim=(0, 1.35 * lengths.max() or 1), xticks=[])


def name_points(
    axes: Axes, points: np.ndarray, names: list[str], colours: list[str], inches: tuple[float, float]
) -> None:
    """Put each name in the nearest free place, in a panel of about that size.

    Where no place is free, a name crosses a line sooner than it stands by another point or covers anything.
    """
    axes.autoscale_view()
    to_points = axes.transScale + axes.transLimits + Affine2D().scale(72 * inches[0], 72 * inches[1])
    spots = to_points.transform(points)
    taken = [(x - 3, y - 3, x + 3, y + 3) for x, y in spots]
    paths = [to_points.transform_path(line.get_path()) for line in axes.lines if line.get_linestyle() != "None"]
    lines = [(x, y, x, y) for path in paths if len(path) > 1 for x, y in np.asarray(path.interpolated(20).vertices)]
    # The longest names go first, since they have the fewest places.
    for index in sorted(range(len(names)), key=lambda index: -len(names[index])):
        (x, y), name = spots[index], names[index]
        width = 4.7 * len(name)
        places: list[tuple[Any, ...]] = []
        for rise in 6, -6, 0, 15, -15, 24, -24, 33, -33, 42, -42:
            for side in 1, -1:
                left = x + 5 if side > 0 else x - 5 - width
                box = left, y + rise - 4.5, left + width, y + rise + 4.5
                outside = left < 0 or box[2] > 72 * inches[0] or box[1] < 0 or box[3] > 72 * inches[1]
                by_another = np.hypot(*(spots - (x + 5 * side, y + rise)).T).min() < math.hypot(5, rise) - 1
                faults = _overlaps(box, taken) + outside, by_another, _overlaps(box, lines)
                places.append((faults, len(places), side, rise, box))
        _, _, side, rise, box = min(places)
        taken.append(box)
        pointer = (
            {"arrowstyle": "-", "color": "#999999", "lw": 0.5, "relpos": (side < 0, 0.5)} if abs(rise) > 6 else None
        )
        look: dict[str, Any] = {
            "ha": "left" if side > 0 else "right",
            "va": "center",
            "fontsize": 8,
            "color": colours[index],
            "arrowprops": pointer,
        }
        axes.annotate(name, points[index], (5 * side, rise), textcoords="offset points", in_layout=False, **look)


def _overlaps(box: Sequence[float], others: Iterable[Sequence[float]]) -> int:
    return sum(box[0] < x1 and x0 < box[2] and box[1] < y1 and y0 < box[3] for x0, y0, x1, y1 in others)
