"""Do PACE's settings matter? The profile ablation, and the sensitivity to d_min and ρ."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis import published
from analysis.compare import kinds
from analysis.compare.groups import Group
from analysis.render.table import Drawing, Table
from analysis.studies import PERCENT, Evidence, _paper_figures
from analysis.studies._means import HORIZONS, Means
from analysis.wording import joined

PLACE = 7


def of_group(group: Group, evidence: Evidence) -> Iterator[Table]:
    yield from _table(group, "ablation", "Profile ablation", ["space", "smoothing"], _paper_figures.ablation)
    yield from _table(
        group, "sensitivity", "Sensitivity to d_min and ρ", ["min_distance", "percentile"], _paper_figures.sensitivity
    )


def _table(
    group: Group, name: str, title: str, varied: list[str], draw: Callable[[pd.DataFrame], Figure]
) -> Iterator[Table]:
    """Tabulate the PACE jobs that depart from the paper's settings in nothing but `varied`."""
    rules = group.rules_where(partial(kinds.is_pace_variant, varied=varied))
    cells = {rule: tuple(group.example(rule).settings[f"rule.{key}"] for key in varied) for rule in rules}
    if len(set(cells.values())) < 2:
        return
    means = Means(group, rules, group.shared_tasks(rules))
    rows = means.rows()
    settings = pd.DataFrame([cells[rule] for rule in rows["rule"]], columns=varied).convert_dtypes()
    data = pd.concat([settings, rows], axis=1).sort_values([*varied, "rule"], ignore_index=True)
    source = ""
    if group.may_face_published and means.tasks == published.tasks():
        rates = published.experiment(name).set_index(varied)["success"].to_dict()
        data["published"] = [np.nan if rule in means.apart else rates.get(cells[rule], np.nan) for rule in data["rule"]]
        data["difference"] = data["success"] - data["published"]
        source = published.SOURCE
    drawn = data[data["rule"].isin(means.together)]
    yield Table(
        name,
        title,
        joined(PERCENT, means.scope(), HORIZONS, source),
        data,
        contests=means.contests(data["rule"]),
        hidden=[] if means.apart else ["rule", "tasks", "episodes"],
        drawings=[Drawing(name, title, partial(draw, drawn))] if len(drawn) else [],
    )
