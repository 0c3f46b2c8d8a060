"""Runs that may be compared with each other, and the tasks over which they may be averaged."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from analysis.compare import kinds, labels
from analysis.compare.captions import caption
from analysis.compare.conditions import Conditions
from analysis.load.runs import Run

MAX_MAIN_RULES = 8  # what fits across a page
Row = TypeVar("Row")


@dataclass(frozen=True, eq=False)
class Group:
    """Runs that differ only in task and rule. Each rule label occurs at most once per task."""

    name: str
    """Unique, and safe as a folder name."""
    runs: tuple[Run, ...]
    differs: str
    """The settings that set it apart from other groups of its setup, besides its conditions."""
    conditions: Conditions
    base: str
    """The name that it would have with no conditions. Groups that share it differ in nothing else."""
    chosen: tuple[str, ...] = ()
    """The labels of the rules that `--rules` named, in its order."""
    asked_reference: str | None = None

    @property
    def setup(self) -> str:
        return self.runs[0].setup

    @property
    def caption(self) -> str:
        return caption(self.setup, self.runs[0].settings, self.differs)

    @property
    def may_face_published(self) -> bool:
        """Whether its results may stand beside the paper's. Its caption names any departure from the protocol."""
        return self.setup == "paper" and not self.conditions and not self.runs[0].is_validation

    @cached_property
    def by_rule(self) -> dict[str, dict[str, Run]]:
        """The runs that have episodes and are not superseded, by label and then task, in the order of the tables."""
        rules: dict[str, dict[str, Run]] = {rule: {} for rule in self.chosen}
        for run in sorted(self.runs, key=lambda run: (labels.order(run.rule), run.task)):
            if len(run.episodes) and not run.superseded:
                rules.setdefault(run.label, {})[run.task] = run
        return {rule: runs for rule, runs in rules.items() if runs}

    @cached_property
    def breadth(self) -> int:
        """The most tasks that any one rule ran on."""
        return max(map(len, self.by_rule.values()), default=0)

    @cached_property
    def reference(self) -> str:
        """The rule asked for, if the group has it; else a user's own rule, PACE or the most widely run."""

        def preference(rule: str) -> tuple[object, ...]:
            run = self.example(rule)
            named = run.rule == self.asked_reference, kinds.is_custom(run), run.original_name == "pace"
            return *named, not run.older, len(self.by_rule[rule]), not run.follows

        return max(reversed(self.by_rule), key=preference)

    @cached_property
    def main_rules(self) -> list[str]:
        """The chosen rules; or the reference, the paper's four and the most widely run others that fit."""
        if self.chosen:
            return list(self.by_rule)
        paper = self.rules_where(lambda run: run.rule in kinds.PAPER_RULES)
        current = self.rules_where(lambda run: not run.older)
        others = [rule for rule in current if len(self.by_rule[rule]) == self.breadth]
        own = [rule for rule in others if kinds.is_custom(self.example(rule))]
        if len(paper) == len(kinds.PAPER_RULES) and len({*paper, *others}) > MAX_MAIN_RULES:
            others = [rule for rule in others if kinds.plain_horizon(self.example(rule))]
        shown = list(dict.fromkeys([self.reference, *paper, *own, *others]))[:MAX_MAIN_RULES]
        return [rule for rule in self.by_rule if rule in shown]

    def example(self, rule: str) -> Run:
        """Return one of a rule's runs, for what they all share."""
        return next(iter(self.by_rule[rule].values()))

    def rules_where(self, wanted: Callable[[Run], object]) -> list[str]:
        return [rule for rule, runs in self.by_rule.items() if all(map(wanted, runs.values()))]

    def shared_tasks(self, rules: Iterable[str]) -> list[str]:
        return shared_tasks({rule: self.by_rule[rule] for rule in rules})

    def fixed_runs(self, rules: Iterable[str]) -> dict[str, list[Run]]:
        """Return each task's plain fixed horizons among `rules`, shortest first."""
        found: dict[str, list[Run]] = {}
        runs = [run for rule in rules for run in self.by_rule[rule].values() if kinds.plain_horizon(run)]
        for run in sorted(runs, key=lambda run: (run.task, kinds.plain_horizon(run))):
            found.setdefault(run.task, []).append(run)
        return found

    @cached_property
    def swept_runs(self) -> dict[str, list[Run]]:
        """`fixed_runs` for the tasks that have more horizons than the paper's three."""
        return {task: runs for task, runs in self.fixed_runs(self.by_rule).items() if len(runs) > 3}

    def leader(self, follower: Run) -> Run | None:
        """Return the run that a control took its horizons from, if it is here."""
        runs = [runs[follower.task] for runs in self.by_rule.values() if follower.task in runs]
        by_folder = [run for run in runs if run.leads(follower)]
        by_name = [run for run in runs if run.original_name == follower.follows.get("rule", "pace")]
        return next(iter(by_folder + by_name), None)

    def meanings(self) -> dict[str, str]:
        """Return an explanation of each label."""
        found = {}
        for rule in self.by_rule:
            run = self.example(rule)
            leader = self.leader(run)
            found[rule] = kinds.meaning(run, leader.label if leader else run.follows.get("rule", "PACE"))
        return found


def shared_tasks(rows: Mapping[Row, Collection[str]], subjects: Iterable[Row] | None = None) -> list[str]:
    """Return the tasks that a table's means are over: the most that two of its rows have in common.

    So a row that ran on fewer tasks does not narrow the others' means. One of the two must be among `subjects`, the
    rows that the table is about.
    """
    if len(rows) == 1:
        return sorted(*rows.values())
    tasks = {row: frozenset(own) for row, own in rows.items()}
    shared = [tasks[row] & tasks[other] for row in subjects or rows for other in rows if other != row]
    return sorted(max(shared, key=lambda found: (len(found), sum(found <= own for own in tasks.values())), default=()))


def runs_over(runs: Mapping[str, Run], tasks: Collection[str]) -> list[Run]:
    """Return one rule's runs on `tasks` if it has them all, and otherwise on the tasks that it has."""
    return [runs[task] for task in (tasks if covers(runs, tasks) else runs)]


def covers(own: Collection[str], tasks: Collection[str]) -> bool:
    return bool(tasks) and all(task in own for task in tasks)
