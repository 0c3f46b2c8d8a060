"""How does success depend on a fixed horizon?"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import pandas as pd

from analysis.compare import kinds
from analysis.compare.groups import Group
from analysis.load.runs import Run
from analysis.render.table import Drawing, Table
from analysis.studies import PERCENT, Evidence, _paper_figures
from analysis.studies._means import HORIZONS, job_rows

PLACE = 5
MAX_UNSWEPT_TASKS = 6  # for which two or three horizons count as a sweep
COARSEST = 4  # a task is left out if another has over this many times its horizons


def of_group(group: Group, evidence: Evidence) -> Iterator[Table]:
    swept, fixed = group.swept_runs, group.fixed_runs(group.by_rule)
    if not swept and len(fixed) <= MAX_UNSWEPT_TASKS:
        swept = {task: runs for task, runs in fixed.items() if len(runs) > 1}
    finest = max(map(len, swept.values()), default=0)
    swept = {task: runs for task, runs in swept.items() if COARSEST * len(runs) >= finest}
    horizons: dict[Run, int | None] = {}
    for task, runs in swept.items():
        horizons |= {run: kinds.plain_horizon(run) for run in runs}
        if task in group.by_rule[group.reference]:
            horizons.setdefault(group.by_rule[group.reference][task], None)
    if horizons:
        data, title = job_rows(horizons), "Horizon sweeps"
        data.insert(2, "horizon", pd.array(list(horizons.values()), dtype="Int64"))
        drawings = [Drawing("sweeps", title, partial(_paper_figures.sweeps, data, group.reference))]
        repeats_main = all(run.label in group.main_rules for run in horizons)
        if repeats_main and len(swept) > MAX_UNSWEPT_TASKS and not evidence.all_figures:
            drawings = []
        note, tasks = f"{PERCENT} {HORIZONS}", list(data["task"])
        yield Table("sweeps", title, note, data, contests=tasks, hidden=["horizon"], drawings=drawings)
