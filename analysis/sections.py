"""What a report holds, apart from how it is written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from analysis import published, real_robot
from analysis.differences import RESOLVE, difference_tables
from analysis.experiments import experiment_tables, main_rules, success_table
from analysis.groups import Group
from analysis.results import Results
from analysis.runs import InputError
from analysis.table import Table


@dataclass(frozen=True, eq=False)
class Section:
    """Tables that share a setup."""

    title: str
    folder: str
    """Under the report's; empty for the top."""
    setup: str | None
    """None where the rows name their own."""
    caption: str
    tables: list[Table]
    group: Group | None = None


def build_sections(
    results: Results,
    *,
    trials: pd.DataFrame | None = None,
    with_published: bool = False,
    reference: str | None = None,
    resolve: Sequence[float] = RESOLVE,
) -> list[Section]:
    """Tabulate everything. `reference` is the rule that the others are compared with: `pace` unless given."""
    rules = [rule for group in results.groups for rule in group.by_rule]
    typed = [] if trials is None else sorted(set(trials["rule"]))
    if reference is not None and reference not in rules and reference.lower() not in typed:
        raise InputError(f"no rule is labelled {reference!r}; choose from {', '.join(dict.fromkeys(rules + typed))}")
    sections = []
    for group in filter(lambda group: group.by_rule, results.groups):
        rule = next(rule for rule in (reference, "pace", main_rules(group)[-1]) if rule in group.by_rule)
        main, *others = experiment_tables(group)
        paired = difference_tables(group, rule, resolve)
        ordered = [main, *paired[:1], *others, *paired[1:]]
        sections.append(Section(group.name, group.name, group.setup, group.caption, ordered, group))
    if trials is not None:
        found = real_robot.real_robot_tables(trials, (reference or "pace").lower())
        sections.append(Section("Real robots", "", "real", real_robot.CAPTION, found))
    if with_published:
        sections.append(Section("Published figures", "published", "published", published.CAPTION, published.tables()))
    if results.groups:
        sections.append(Section("All jobs", "", None, "Each row names its setup.", [success_table(results.groups)]))
    return sections


def tables(results: Results, reference: str | None = None) -> dict[str, pd.DataFrame]:
    """Return the report's tables, unrounded, named as their files are: `success`, `starter/main`, …"""
    return {
        f"{section.folder}/{table.name}".lstrip("/"): table.data
        for section in build_sections(results, reference=reference)
        for table in section.tables
    }
