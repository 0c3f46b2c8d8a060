"""What did the paper find? Its figures, under the names and columns of the measured tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from analysis import published
from analysis.render.plots import success_by_task
from analysis.render.section import Section
from analysis.render.table import Drawing, Table
from analysis.stats.summary import percent
from analysis.studies import Evidence, _paper_figures
from analysis.wording import MEAN
from records.rates import wilson

PLACE = 80
CAPTION = "Setup: paper, as published by PACE's authors (arXiv 2606.00537). Not measured here."
SWEEP_EPISODES = 300
BARE = "Percent. No intervals were published."
BANDS = f"Percent. Intervals are ours, and take each point's {SWEEP_EPISODES} episodes as independent."


def of_report(evidence: Evidence) -> Iterator[Section]:
    if evidence.with_published:
        yield Section("Published figures", "published", CAPTION, tables(), constants={"setup": "published"})


def tables() -> list[Table]:
    matched, sweeps = [], []
    for task, figures in published.figures()["tasks"].items():
        for horizon, rate in enumerate(figures.get("sweep", []), start=1):
            row = {"task": task, "rule": f"fixed_h{horizon}", "horizon": horizon}
            sweeps.append(row | percent(wilson(rate / 100, SWEEP_EPISODES)))
        if found := figures.get("matched"):
            fixed = {"selected_horizon": float(found["horizon"]), "success": found["success"]}
            pace = {"selected_horizon": found["pace_horizon"], "success": published.success(task, "pace")}
            matched += [{"task": task, "rule": "matched", **fixed}, {"task": task, "rule": "pace", **pace}]
            sweeps.append(matched[-1])
    by_task, by_horizon = (partial(draw, reference="pace") for draw in (success_by_task, _paper_figures.sweeps))
    ablation, sensitivity, robots = map(published.experiment, ("ablation", "sensitivity", "real_robot"))
    return [
        _table(
            "main", "Success by task", _by_task(published.tasks()), by_task, f"{BARE} 900 episodes per cell.", wide=True
        ),
        _table("six_tasks", "The six representative tasks", _by_task(published.six_tasks()), None, wide=True),
        _table("sweeps", "Horizon sweeps", pd.DataFrame(sweeps).astype({"horizon": "Int64"}), by_horizon, BANDS),
        _table("matched", "Matched horizon", pd.DataFrame(matched), by_task),
        _table("ablation", "Profile ablation", ablation, _paper_figures.ablation),
        _table("sensitivity", "Sensitivity to d_min and ρ", sensitivity, _paper_figures.sensitivity),
        _table("real_robot", "Real robots", robots.astype({"trials": "Int64"}), by_task),
    ]


def _table(
    name: str,
    title: str,
    data: pd.DataFrame,
    draw: Callable[[pd.DataFrame], Figure] | None,
    note: str = BARE,
    **options: Any,
) -> Table:
    drawings = [Drawing(name, title, partial(draw, data))] if draw else []
    contests = list(data["task"]) if "task" in data else [name] * len(data)
    return Table(name, title, note, data, contests=contests, drawings=drawings, **options)


def _by_task(tasks: list[str]) -> pd.DataFrame:
    rows = [(task, rule, published.success(task, rule)) for rule in published.figures()["rules"] for task in tasks]
    frame = pd.DataFrame(rows, columns=["task", "rule", "success"])
    frame["wins"] = (frame["success"] == frame.groupby("task")["success"].transform("max")).astype(int)
    means = frame.groupby("rule", sort=False).agg({"success": "mean", "wins": "sum"}).reset_index()
    return pd.concat([frame, means.assign(task=MEAN)], ignore_index=True)
