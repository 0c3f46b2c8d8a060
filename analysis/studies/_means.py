"""Rows of success and cost, for the studies that set some rules side by side."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from analysis.compare.groups import Group, covers, runs_over
from analysis.load.runs import Run
from analysis.stats import summary
from analysis.wording import joined, listed

MAX_NAMED = 6  # tasks or rules in a caption
HORIZON_COSTS = ("selected_horizon", "executed_horizon", "clipped", "calls", "queries", "samples")
HORIZONS = "The selected horizon is the rule's mean choice, and the executed one is steps over choices."


def row(runs: Sequence[Run], costs: Iterable[str] = HORIZON_COSTS) -> dict[str, Any]:
    return summary.success(runs) | summary.costs(runs, costs) | summary.caveats(runs)


def job_rows(runs: Iterable[Run], costs: Sequence[str] = HORIZON_COSTS) -> pd.DataFrame:
    return pd.DataFrame([{"task": run.task, "rule": run.label, **row([run], costs)} for run in runs])


@dataclass(frozen=True, eq=False)
class Means:
    """Each rule over `tasks`. A rule that lacks some of them is apart, on the tasks that it has."""

    group: Group
    rules: list[str]
    tasks: list[str]

    @property
    def together(self) -> list[str]:
        return [rule for rule in self.rules if covers(self.group.by_rule[rule], self.tasks)]

    @property
    def apart(self) -> list[str]:
        return [rule for rule in self.rules if rule not in self.together]

    def runs(self, rule: str) -> list[Run]:
        return runs_over(self.group.by_rule[rule], self.tasks)

    def rows(self, costs: Sequence[str] = HORIZON_COSTS) -> pd.DataFrame:
        """Return a row for each rule, those that are apart last."""
        runs = {rule: self.runs(rule) for rule in self.together + self.apart}
        return pd.DataFrame([{"rule": rule, "tasks": len(own), **row(own, costs)} for rule, own in runs.items()])

    def contests(self, rules: Iterable[str]) -> list[tuple[str, ...]]:
        return [tuple(run.task for run in self.runs(rule)) for rule in rules]

    def scope(self, others: str = "each is over its own, and cannot be compared with the rest") -> str:
        """Say which tasks the means are over. `others` says what is shown of the rules that are apart."""
        if not self.tasks:
            return f"These rules share no task, so {others}."
        named = f" ({', '.join(self.tasks)})" if len(self.tasks) <= MAX_NAMED else ""
        scope = f"Means are over {len(self.tasks)} tasks{named}." if self.tasks[1:] else f"The task is {self.tasks[0]}."
        return joined(scope, f"For {listed(self.apart)}, on fewer tasks, {others}." if self.apart else "")
