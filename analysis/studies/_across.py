"""Follow each rule across groups that differ in one condition alone: their latency, or their disturbance."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from analysis.compare import kinds
from analysis.compare.captions import OUR_ADDITION, caption
from analysis.compare.conditions import Conditions
from analysis.compare.groups import Group, covers, runs_over, shared_tasks
from analysis.load.runs import Run
from analysis.load.settings import split, varying, without
from analysis.render.section import Section
from analysis.render.table import Table, number
from analysis.stats import summary
from analysis.stats.pairing import Pair, Pairing, generator, stopping_note
from analysis.studies import PERCENT, section_of
from analysis.wording import counted, joined, listed, over

COSTS = ("selected_horizon", "clipped", "calls", "queries", "samples")


@dataclass(frozen=True, eq=False)
class Cell:
    """One rule under one condition."""

    rule: str
    conditions: Conditions
    runs: dict[str, Run]
    baseline: dict[str, Run] | None
    """The same rule's runs without the condition. None for those runs themselves."""

    def pairs(self, runs: Sequence[Run]) -> list[Pair]:
        return [(run, self.baseline[run.task]) for run in runs if self.baseline and run.task in self.baseline]


Line = tuple[Cell, list[Run]]
"""A row of a table: a cell, and those of its runs that the row is over."""


@dataclass(frozen=True, eq=False)
class Across:
    """Groups that differ only in the condition `varied`, which is a section of their settings."""

    varied: str
    held: Conditions
    """What they share, with `varied` absent."""
    groups: list[Group]

    @property
    def reference(self) -> str:
        last = self.groups[-1]
        return last.example(last.reference).rule

    def cells(self) -> list[Cell]:
        """Return the cells of the rules that ran under the condition, with and without it."""
        rules = {g.conditions: {g.example(rule).rule: runs for rule, runs in g.by_rule.items()} for g in self.groups}
        tested = {rule for conditions, own in rules.items() if conditions != self.held for rule in own}
        baseline = rules.get(self.held, {})
        return [
            Cell(rule, conditions, runs, None if conditions == self.held else baseline.get(rule, {}))
            for conditions, own in rules.items()
            for rule, runs in own.items()
            if rule in tested
        ]

    def section(self, title: str, name: str, tables: Sequence[Table]) -> Section:
        last = self.groups[-1]
        text = caption(last.setup, without(last.runs[0].settings, self.varied), last.differs)
        folder = f"{last.base}{self.held.suffix}-{name}"
        return section_of(self.groups, title, folder, joined(text, "" if self.held else OUR_ADDITION), tables)


def is_compared(group: Group, groups: Sequence[Group]) -> bool:
    """Say whether another group differs from it in one condition alone. If none does, it has these tables itself."""
    others = [other.conditions for other in groups if other.base == group.base and other is not group]
    own = group.conditions
    return any(
        own.disturbance == other.disturbance or own == replace(other, disturbance=own.disturbance) for other in others
    )


def across(groups: Sequence[Group], varied: str, **absent: Any) -> Iterator[Across]:
    """Yield each set of groups in which some ran under `varied`. `absent` gives `Conditions` without it."""
    for alike in split(groups, lambda group: (group.base, replace(group.conditions, **absent))):
        held = replace(alike[0].conditions, **absent)
        if alike[-1].conditions != held:
            yield Across(varied, held, alike)


@dataclass(frozen=True, eq=False)
class Layout:
    """What is particular to one condition's tables."""

    name: str
    title: str
    note: str
    leading: Callable[[Cell, list[Run]], dict[str, Any]]
    """The columns that name a row."""
    trailing: Callable[[Cell, list[Run]], dict[str, Any]]
    """Those after its success and difference."""
    hidden: tuple[str, ...]


def means_table(found: Across, cells: list[Cell], layout: Layout) -> Table | None:
    tasks = mean_tasks(cells)
    if not tasks:
        return None
    # A cell with fewer tasks has a row over its own, if there is anything to compare it with.
    shown = [cell for cell in cells if covers(cell.runs, tasks) or cell.pairs(list(cell.runs.values()))]
    lines = [(cell, runs_over(cell.runs, tasks)) for cell in shown]
    is_even = all(covers(cell.runs, tasks) for cell in shown)
    scope = f"Rows are {over(tasks)}." if is_even else "Rows over different tasks cannot be compared."
    table = _table(found, lines, layout, joined(scope, "The table by task has more rules." if shown != cells else ""))
    table.data["task"] = [runs[0].task if len(runs) == 1 else None for _, runs in lines]
    table.data["tasks"] = [len(runs) for _, runs in lines]
    return replace(table, hidden=[*table.hidden, "task", *(["tasks"] if is_even else [])])


def task_table(found: Across, cells: list[Cell], layout: Layout) -> Table | None:
    """Return each task's rows, if they add anything to the means."""
    tasks = sorted({task for cell in cells if cell.baseline is not None for task in cell.runs})
    has_means = bool(mean_tasks(cells))
    if len(tasks) == 1 and has_means:
        return None
    lines = [(cell, [cell.runs[task]]) for task in tasks for cell in cells if task in cell.runs]
    table = _table(found, lines, layout, "" if has_means else "The rows have no task in common, so there is no mean.")
    table.data.insert(0, "task", [runs[0].task for _, runs in lines])
    return replace(table, name=f"{layout.name}_by_task", title=f"{layout.title}, by task")


def mean_tasks(cells: list[Cell]) -> list[str]:
    return shared_tasks({cell: cell.runs for cell in cells}, [cell for cell in cells if cell.baseline is not None])


def _table(found: Across, lines: list[Line], layout: Layout, scope: str) -> Table:
    pairing = Pairing(pair for cell, runs in lines for pair in cell.pairs(runs))
    differences = [
        pairing.difference(cell.pairs(runs), rng=generator(runs[0].task, "conditions")) for cell, runs in lines
    ]
    rates = summary.beside_differences([runs for _, runs in lines], differences)
    rows = [
        layout.leading(cell, runs) | {"ran_as": runs[0].ran_as} | rate | layout.trailing(cell, runs)
        for (cell, runs), rate in zip(lines, rates, strict=True)
    ]
    named = [(cell.rule, difference, len(runs)) for (cell, runs), difference in zip(lines, differences, strict=True)]
    method = f"The difference is in points, paired by scene, from the same rule with no {found.varied}."
    note = joined(PERCENT, method, scope, layout.note, stopping_note(named), _recalibrated([cell for cell, _ in lines]))
    data = pd.DataFrame(rows).astype({"ran_as": "Int64"})
    return Table(layout.name, layout.title, note, data, hidden=["episodes", "p", "verdict", *layout.hidden])


def _recalibrated(cells: list[Cell]) -> str:
    """Name the rules whose settings for a task changed between conditions. A follower's are meant to."""
    changed = [
        cell.rule
        for cell in cells
        for pair in cell.pairs(list(cell.runs.values()))
        if not kinds.is_follower(pair[0]) and varying([run.part(of_rule=True, per_task=True) for run in pair])
    ]
    return f"The calibration of {listed(changed)} differs between rows as well." if changed else ""


def effect(data: pd.DataFrame, cause: str, names: Sequence[str]) -> list[str]:
    """Say in how many rows the condition has a significant effect, and where it is largest."""
    tested = int(data["verdict"].notna().sum())
    told = []
    for verdict, verb in ("lower", "lowers"), ("higher", "raises"):
        sizes = data.loc[data["verdict"] == verdict, "difference"].abs()
        if len(sizes):
            largest = f"by up to {number(sizes.max())} points ({names[sizes.idxmax()]})"
            told.append(f"{verb} success in {len(sizes)} of {counted(tested, 'case')}, {largest}")
    if not tested:
        return []
    return [
        f"{cause} {', and '.join(told)}."
        if told
        else f"{cause} shows no significant effect on success in these episodes."
    ]
