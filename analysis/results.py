"""Everything that was read, sorted into groups."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import records
from analysis.compare.grouping import separate
from analysis.compare.groups import Group
from analysis.load.jobs import join
from analysis.load.robotwin import EPISODES
from analysis.load.runs import Run
from analysis.load.search import read_all
from analysis.wording import counted


@dataclass(frozen=True)
class Results:
    groups: tuple[Group, ...] = ()
    notes: tuple[str, ...] = ()
    """What a reader must know: what was kept apart, assumed, unfinished or left out."""

    def episodes(self) -> pd.DataFrame:
        """Return one row per episode, with its conditions and every field of its record. `_result.txt` has none."""
        frames = []
        for group in self.groups:
            for run in group.runs:
                if run.paired and len(run.episodes):
                    names = {"group": group.name, "task": run.task, "rule": run.label, "setup": run.setup}
                    names |= group.conditions.columns
                    episodes = _with_all_fields(run)
                    frames.append(episodes.assign(**names)[[*names, *episodes]])
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def load(*paths: str | Path | Iterable[str | Path], assume_episodes: int = EPISODES) -> Results:
    """Read the results at any depth under `paths`, each of which is a folder, an episode table or a list of them.

    `assume_episodes` is the count for a `_result.txt` that has no videos beside it.
    """
    roots = [Path(path) for given in paths for path in ([given] if isinstance(given, str | os.PathLike) else given)]
    notes: list[str] = []
    runs = read_all(roots, assume_episodes, notes)
    groups = separate(runs, notes)
    unfinished = sum(not run.finished for run in runs)
    if unfinished:
        notes.append(f"Unfinished jobs: {unfinished} of {len(runs)}, marked †. Their rates may still move.")
    invalid = [run.invalid for group in groups for run in group.runs if run.invalid]
    if invalid:
        notes.append(
            f"{counted(sum(invalid), 'episode')} in {counted(len(invalid), 'job')} ended on an invalid action. "
            "They count as failures, and their number stands beside each rate."
        )
    return Results(tuple(groups), tuple(dict.fromkeys(notes)))


def _with_all_fields(run: Run) -> pd.DataFrame:
    """Lists and text would fill the memory of a large report, so they are read again here."""
    small = run.episodes.select_dtypes("float32")
    episodes = run.episodes.astype({"success": int} | dict.fromkeys(small, float))
    if run.has_records:
        stored = join({folder: list(records.read_episodes(folder)) for folder in run.folders}, [])
        fields = pd.DataFrame(map(vars, stored))
        episodes = episodes.merge(fields[["episode", *(name for name in fields if name not in episodes)]], on="episode")
    return episodes.assign(scene_seed=episodes["scene"], queries=episodes["calls"]).sort_values(["scene", "repeat"])
