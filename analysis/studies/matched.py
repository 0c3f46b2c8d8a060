"""Does it matter where a rule cuts, or only how often?"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import pandas as pd

from analysis.compare import kinds
from analysis.compare.groups import Group
from analysis.render.plots import success_by_task
from analysis.render.table import Drawing, Table
from analysis.studies import PERCENT, Evidence
from analysis.studies._means import HORIZONS, Means, job_rows
from analysis.wording import MEAN, listed

PLACE = 6


def of_group(group: Group, evidence: Evidence) -> Iterator[Table]:
    followers = [run for rule in group.rules_where(kinds.is_matched) for run in group.by_rule[rule].values()]
    pairs = [(run, leader) for run in followers if (leader := group.leader(run))]
    if not pairs:
        return
    data = job_rows(sorted(dict.fromkeys(run for pair in pairs for run in pair), key=lambda run: run.task))
    rules = list(dict.fromkeys(data["rule"]))
    means = Means(group, rules, group.shared_tasks(rules))
    if len(means.tasks) > 1:
        rows = means.rows().drop(columns="tasks").assign(task=MEAN)
        data = pd.concat([data, rows[rows["rule"].isin(means.together)]], ignore_index=True)
    who = listed(f"{run.label} follows {leader.label}" for run, leader in pairs)
    scope = means.scope("there is no mean")
    note = f"A constant horizon at another rule's mean on each task: {who}. {PERCENT} {scope} {HORIZONS}"
    drawing = Drawing("matched", "Matched horizon", partial(success_by_task, data, group.reference))
    yield Table("matched", drawing.title, note, data, contests=list(data["task"]), drawings=[drawing])
