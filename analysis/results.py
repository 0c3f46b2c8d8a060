"""Find and read every result under some folders."""

from __future__ import annotations

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import records
from analysis import foreign
from analysis.groups import Group, separate
from analysis.runs import InputError, Run, read_run
from records.format import EPISODES_FILE, JOB_FILE

MARKERS = (JOB_FILE, foreign.METADATA_FILE, foreign.RESULT_FILE, EPISODES_FILE)


@dataclass(frozen=True)
class Results:
    groups: tuple[Group, ...] = ()
    notes: tuple[str, ...] = ()
    """What a reader must know: what was kept apart, unfinished or left out."""

    def episodes(self) -> pd.DataFrame:
        """Return a row an episode, for analyses of your own. `_result.txt` files have none."""
        frames = {(g.name, r.task, r.rule): r.episodes for g in self.groups for r in g.runs if r.paired}
        if not frames:
            return pd.DataFrame()
        return pd.concat(frames, names=["group", "task", "rule", None]).droplevel(-1).reset_index()


def load(*paths: str | Path) -> Results:
    """Read this project's jobs, the authors' runs and RoboTwin's result files at any depth under `paths`."""
    found = _find(list(map(Path, paths)))
    notes: list[str] = []
    runs = _read_jobs(found[JOB_FILE])
    runs += foreign.read_authors(found[foreign.METADATA_FILE], notes)
    runs += foreign.read_robotwin(folder / foreign.RESULT_FILE for folder in found[foreign.RESULT_FILE])
    if not runs:
        raise InputError(
            f"no results under {', '.join(map(str, paths))}: looked for {JOB_FILE}, "
            f"the authors' {foreign.METADATA_FILE} and RoboTwin's {foreign.RESULT_FILE}"
        )
    for folder in found[EPISODES_FILE]:
        if (folder / EPISODES_FILE).stat().st_size:  # an empty one is a job that is just starting
            notes.append(f"Left out: {folder.name} has episodes but no {JOB_FILE} or {foreign.METADATA_FILE}.")
    groups = separate(runs, notes)
    if unfinished := sum(not run.finished for run in runs):
        notes.append(f"Unfinished jobs: {unfinished} of {len(runs)}, marked †. Their rates may still move.")
    return Results(tuple(groups), tuple(dict.fromkeys(notes)))


def _find(roots: list[Path]) -> dict[str, list[Path]]:
    """Return the result folders by the first of `MARKERS` that each holds. None is visited twice."""
    found = defaultdict(list)
    visited = set()
    for root in roots:
        if not root.is_dir() and not (root.is_file() and root.name in MARKERS):
            raise InputError(f"{root} is not a folder of results (a trial sheet goes after --trials)")
        top = root if root.is_dir() else root.parent
        for name, children, files in os.walk(top.absolute(), onerror=_raise, followlinks=True):
            if (real := Path(name).resolve()) in visited:
                children.clear()
                continue
            visited.add(real)
            children[:] = sorted(child for child in children if not child.startswith("."))
            if marker := next((marker for marker in MARKERS if marker in files), None):
                found[marker].append(real)
    return defaultdict(list, {marker: sorted(folders) for marker, folders in found.items()})


def _raise(error: OSError) -> None:
    raise error


def _read_jobs(folders: list[Path]) -> list[Run]:
    jobs = {folder: records.read_job(folder) for folder in folders}
    seen: dict[str, Path] = {}
    for folder, job in jobs.items():
        if (first := seen.setdefault(job.id, folder)) != folder:
            raise InputError(f"{folder} is a duplicate of {first} (job {job.id}); remove one")
    return [read_run(folder, job) for folder, job in jobs.items()]
