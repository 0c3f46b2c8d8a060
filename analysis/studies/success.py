"""What was run? One row for every job, whatever `--rules` selects, with the columns that tell groups apart."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from analysis.compare.captions import caveat
from analysis.compare.groups import Group
from analysis.load.runs import Run
from analysis.render.section import Section
from analysis.render.table import Table
from analysis.stats import summary
from analysis.studies import PERCENT, Evidence
from analysis.wording import joined
from records import digest

PLACE = 90


def of_report(evidence: Evidence) -> Iterator[Section]:
    groups = evidence.all_groups
    if not groups:
        return
    data = pd.DataFrame([_row(group, run) for group in groups for run in group.runs]).astype({"invalid": "Int64"})
    hidden = ["policy", "stepping", "checkpoint", "differs"]
    if not any(group.conditions for group in groups):
        hidden += ["disturbance", "latency_steps"]
    table = Table("success", "Every job", PERCENT, data, hidden=hidden)
    caveats = {caveat(group.setup) for group in groups}
    yield Section("All jobs", "", "Each row names its setup.", [table], joined(*caveats) if len(caveats) == 1 else "")


def _row(group: Group, run: Run) -> dict[str, Any]:
    checkpoint = {name: value for name, value in run.settings.items() if name.startswith("checkpoint")}
    return {
        "task": run.task,
        "rule": run.label,
        "episodes": len(run.episodes),
        "successes": int(run.column("success").sum()),
        **(summary.success([run]) if len(run.episodes) else summary.percent(None)),
        "invalid": None if math.isnan(run.column("invalid").sum()) else run.invalid,
        "requested": run.requested,
        "finished": run.finished,
        "assumed": run.assumed,
        "setup": run.setup,
        "group": group.name,
        **group.conditions.columns,
        "policy": run.settings.get("policy.name"),
        "stepping": run.settings.get("robotwin.stepping"),
        "checkpoint": digest(checkpoint) if checkpoint else None,
        "differs": group.differs,
    }
