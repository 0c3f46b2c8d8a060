"""One module for each question. It owns its tables, figures and sentences, and the report finds it by itself.

A study has a number `PLACE`, which orders it among the others, and one or both of these:

    of_group(group, evidence)  yields tables and drawings for that group's folder
    of_report(evidence)        yields sections of its own, which come before the groups' if `PLACE` is under 50
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from analysis.compare.captions import caveat
from analysis.compare.groups import Group
from analysis.render.section import Exhibit, Section
from analysis.render.table import in_words
from analysis.wording import capitalised, listed

RESOLVE = (2.0, 5.0, 10.0)  # points of success
MAX_SMALL_REPORT = 4  # groups
PERCENT = "Success in percent, with 95% intervals."
SMOOTHNESS_UNITS = (
    "Jumps are the mean change of commanded velocity at chunk boundaries and inside chunks (rad/s), and jerk is in "
    "rad/s^3, at a nominal 50 Hz. SPARC nearer 0 is smoother."
)


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that a study may draw on."""

    groups: Sequence[Group]
    """As `--rules` chose and named their rules."""
    all_groups: Sequence[Group]
    """As they were read."""
    trials: pd.DataFrame | None
    trial_reference: str
    with_published: bool
    resolve: Sequence[float]
    all_figures: bool

    def draws_everything(self, group: Group) -> bool:
        """Figures take most of a large report's time, so its side studies get none of cost, smoothness or horizons."""
        is_narrow = 2 * group.breadth < max(other.breadth for other in self.groups)
        is_tuning = group.runs[0].is_validation and not all(other.runs[0].is_validation for other in self.groups)
        return self.all_figures or len(self.groups) <= MAX_SMALL_REPORT or not (is_narrow or is_tuning)


def section_of(
    groups: Sequence[Group], title: str, folder: str, caption: str, exhibits: Sequence[Exhibit], **options: Any
) -> Section:
    """Return a section about `groups`, which share a setup, with the meaning of each label that it shows."""
    setup = groups[0].setup
    known = {rule: text for group in reversed(groups) for rule, text in group.meanings().items()}
    section = Section(title, folder, caption, exhibits)
    shown = [rule for table in section.tables for rule in table.data.get("rule", ())]
    meanings = {rule: known[rule] for rule in dict.fromkeys(shown) if rule in known}
    constants = {"setup": setup, "group": folder} if folder else {"setup": setup}
    return Section(title, folder, caption, exhibits, caveat(setup), constants, meanings, **options)


def standing(rows: pd.DataFrame, scope: str) -> list[str]:
    """Say which rule has the highest success, given a row for each over the same tasks."""
    if rows.empty:
        return []
    top = rows[rows["success"].round(9) == round(rows["success"].max(), 9)]
    best, *tied = top["rule"]
    claim = "has the highest success," if len(rows) > 1 else "succeeds in"
    tie = f", tied with {listed(tied, most=4)}" if tied else ""
    return [f"{capitalised(scope)}, {best} {claim} {in_words(top.iloc[0])}{tie}."]
