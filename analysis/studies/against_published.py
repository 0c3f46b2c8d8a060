"""Do our results in the paper's setup agree with the published ones?"""

from __future__ import annotations

from collections.abc import Iterator
from statistics import fmean

import pandas as pd

from analysis import published
from analysis.compare import kinds
from analysis.compare.groups import Group
from analysis.render.table import Table
from analysis.studies import PERCENT, Evidence
from analysis.studies._means import Means, row
from analysis.wording import MEAN, joined, listed

PLACE = 3


def of_group(group: Group, evidence: Evidence) -> Iterator[Table]:
    if not group.may_face_published:
        return
    rules = [rule for rule in group.main_rules if group.example(rule).original_name in kinds.PAPER_RULES]
    means = Means(group, rules, [task for task in group.shared_tasks(rules) if task in published.tasks()])
    cells = [(MEAN, means.runs(rule)) for rule in means.together]
    cells += [(task, [run]) for runs in group.by_rule.values() for task, run in runs.items()]
    rows, recalibrated = [], []
    for task, runs in cells:
        rates = [rate for run in runs if (rate := published.success(run.task, run.original_name)) is not None]
        if rates:
            rows.append({"task": task, "rule": runs[0].label, **row(runs, ()), "published": fmean(rates)})
            recalibrated += [run.label for run in runs if kinds.has_own_threshold(run)]
    if rows:
        data = pd.DataFrame(rows)
        data["difference"] = data["success"] - data["published"]
        thresholds = f"The thresholds of {listed(recalibrated)} are not the published ones." if recalibrated else ""
        note = joined(thresholds, PERCENT, published.SOURCE, means.scope("there is no mean") if rules else "")
        yield Table("against_published", "Against the published figures", note, data)
