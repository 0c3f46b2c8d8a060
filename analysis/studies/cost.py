"""What does each rule cost in calls of the policy, and how smoothly does it move?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.compare import kinds
from analysis.compare.groups import Group, covers, shared_tasks
from analysis.load.episodes import SMOOTHNESS
from analysis.render import plots
from analysis.render.canvas import BLUE, GREY, VERMILION, canvas
from analysis.render.table import Drawing, Table, draws_extra_samples
from analysis.studies import PERCENT, SMOOTHNESS_UNITS, Evidence
from analysis.studies._means import HORIZON_COSTS, HORIZONS, Means, job_rows
from analysis.wording import over

PLACE = 4


def of_group(group: Group, evidence: Evidence) -> Iterator[Table]:
    main = group.main_rules
    table = _table("cost", "Success, cost and smoothness", Means(group, main, group.shared_tasks(main)))
    yield table if evidence.draws_everything(group) else replace(table, drawings=())
    rivals = group.rules_where(kinds.is_rival)
    if not set(rivals) <= set(main):
        tasks = shared_tasks(group.by_rule, subjects=rivals)
        beside = [rule for rule in (*main, *group.rules_where(kinds.is_matched)) if covers(group.by_rule[rule], tasks)]
        rules = [rule for rule in group.by_rule if rule in rivals or rule in beside]
        yield _table("rivals", "Rivals and controls", Means(group, rules, tasks))
    rows = job_rows((run for run in group.runs if len(run.episodes) and not run.superseded), _costs(group))
    note = f"{PERCENT} {HORIZONS} {SMOOTHNESS_UNITS}"
    yield Table("jobs", "Cost and smoothness of every job", note, rows, hidden=["episodes"])


def _costs(group: Group) -> list[str]:
    any_failed = any(run.means["failed_plans"] > 0 for run in group.runs)
    return [*HORIZON_COSTS, *(["failed_plans"] if any_failed else []), *SMOOTHNESS]


def _table(name: str, title: str, means: Means) -> Table:
    data = means.rows(_costs(means.group))
    drawn = data[data["rule"].isin(means.together)]
    drawings = []
    if drawn["calls"].notna().any():
        draw = partial(_draw_calls, drawn, means.group.reference)
        drawings.append(Drawing(f"{name}_queries", f"Success and calls of the policy, {over(means.tasks)}", draw))
    if drawn[list(SMOOTHNESS)].notna().any(axis=None):
        heading = f"Smoothness at a nominal 50 Hz, {over(means.tasks)}"
        drawings.append(Drawing(f"{name}_smoothness", heading, partial(_draw_smoothness, drawn)))
    note = f"{PERCENT} {means.scope()} {HORIZONS} {SMOOTHNESS_UNITS}"
    hidden = [name for name in ("tasks", "episodes") if not means.apart and data[name].nunique() == 1]
    return Table(name, title, note, data, contests=means.contests(data["rule"]), hidden=hidden, drawings=drawings)


def _draw_calls(data: pd.DataFrame, reference: str) -> Figure:
    costs = {"calls": "Calls per episode"}
    if draws_extra_samples(data):
        costs["samples"] = "Chunks drawn per episode"
    figure = canvas(5.5 + 1.5 * len(costs), 0.7 + 0.24 * len(data))
    left, *others = figure.subplots(1, 1 + len(costs), sharey=True)
    y, is_reference = np.arange(len(data)), (data["rule"] == reference).to_numpy()
    plots.row_points(left, y[~is_reference], data[~is_reference])
    plots.row_points(left, y[is_reference], data[is_reference], **plots.HIGHLIGHT)
    left.set_xlabel(plots.SUCCESS)
    for axes, (name, label) in zip(others, costs.items(), strict=True):
        plots.bars(axes, data[name], label, np.where(is_reference, VERMILION, BLUE))
    plots.name_rows(left, plots.marked_names(data["rule"], data))
    return figure


def _draw_smoothness(data: pd.DataFrame) -> Figure:
    figure = canvas(9, 1.1 + 0.24 * len(data))
    jumps, jerk, sparc = figure.subplots(1, 3, sharey=True)
    y = np.arange(len(data))
    handles = {
        "jump at boundaries": jumps.plot(data["boundary_jump"].to_numpy(), y, ls="", ms=5, **plots.HIGHLIGHT)[0],
        "jump inside chunks": jumps.plot(data["interior_jump"].to_numpy(), y, "o", color=BLUE, ms=5)[0],
    }
    jumps.set(xlabel="Velocity jump (rad/s)", xlim=(0, None))
    plots.bars(jerk, data["rms_jerk"], "RMS jerk (rad/s³)", GREY, decimals=0)
    plots.bars(sparc, data["sparc"], "SPARC (nearer 0 is smoother)", GREY, decimals=2)
    plots.name_rows(jumps, plots.marked_names(data["rule"], data))
    plots.legend(figure, handles)
    return figure
