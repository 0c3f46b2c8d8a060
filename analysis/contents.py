"""What a report holds: every study's tables and figures, in sections."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import pandas as pd

from analysis import studies
from analysis.compare.groups import Group
from analysis.compare.selection import select
from analysis.load.runs import Run
from analysis.render.section import Section
from analysis.results import Results
from analysis.studies import RESOLVE, Evidence, section_of
from records import video_path

GROUPS_PLACE = 50  # among the studies' own sections
MAX_UNFOLDED = 2  # groups


def build_sections(
    results: Results,
    notes: list[str],
    *,
    trials: pd.DataFrame | None = None,
    with_published: bool = False,
    reference: str | None = None,
    rules: Sequence[str] = (),
    resolve: Sequence[float] = RESOLVE,
    all_figures: bool = False,
) -> list[Section]:
    """Tabulate everything, and add to `notes` what was left out. The keywords are the command's options."""
    chosen = select(results.groups, trials, rules, reference, notes)
    evidence = Evidence(
        chosen.groups, results.groups, chosen.trials, chosen.trial_reference, with_published, resolve, all_figures
    )
    modules = _studies()
    placed = [(GROUPS_PLACE, _group_section(group, evidence, modules)) for group in chosen.groups]
    for module in modules:
        if hasattr(module, "of_report"):
            placed += [(module.PLACE, section) for section in module.of_report(evidence)]
    return [section for _, section in sorted(placed, key=lambda item: item[0])]


def tables(results: Results, reference: str | None = None, rules: Sequence[str] = ()) -> dict[str, pd.DataFrame]:
    """Return the report's tables, unrounded, named as their files are: `leaderboard`, `starter/main`, …"""
    sections = build_sections(results, [], reference=reference, rules=rules)
    return {section.stem(table): table.data for section in sections for table in section.tables}


def _studies() -> list[ModuleType]:
    names = [found.name for found in pkgutil.iter_modules(studies.__path__) if not found.name.startswith("_")]
    modules = [importlib.import_module(f"{studies.__name__}.{name}") for name in names]
    return sorted(modules, key=lambda module: module.PLACE)


def _group_section(group: Group, evidence: Evidence, modules: list[ModuleType]) -> Section:
    exhibits = [
        found for module in modules if hasattr(module, "of_group") for found in module.of_group(group, evidence)
    ]
    videos = {f"{run.task}, {run.label}": links for run in group.runs if (links := _videos(run))}
    folded = len(evidence.groups) > MAX_UNFOLDED
    return section_of([group], group.name, group.name, group.caption, exhibits, videos=videos, folded=folded)


def _videos(run: Run) -> dict[str, Path]:
    saved = run.saved(video_path)
    outcomes = dict(zip(run.episodes["episode"], run.episodes["success"], strict=True)) if saved else {}
    return {f"{index} ({'success' if outcomes[index] else 'failure'})": path for index, path in saved.items()}
