"""The episodes that each rule shares with a baseline. Only rates over the same episodes may be ranked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from analysis.load.runs import Run


@dataclass(frozen=True)
class Scope:
    """Some tasks, with all of the baseline's episodes on them or only some."""

    tasks: tuple[str, ...]
    lacking: frozenset[tuple[str, complex]]
    """The baseline's episodes that are left out, each with its task."""

    @classmethod
    def of(cls, runs: Mapping[str, Run], baseline: Mapping[str, Run]) -> Scope:
        lacking = [
            (task, key) for task, run in runs.items() if task in baseline for key in _lacking(run, baseline[task])
        ]
        return cls(tuple(runs), frozenset(lacking))

    def covers(self, other: Scope) -> bool:
        tasks = set(other.tasks)
        return tasks <= set(self.tasks) and all(task not in tasks for task, _ in self.lacking - other.lacking)

    def cut(self, runs: Mapping[str, Run], baseline: Mapping[str, Run]) -> dict[str, Run]:
        """Return a rule's runs on these tasks and episodes. One that shares nothing with the baseline stays whole."""
        left_out: dict[str, list[complex]] = {task: [] for task in self.tasks}
        for task, key in self.lacking:
            left_out[task].append(key)
        found = {task: runs[task] for task in self.tasks}
        for task, run in found.items():
            if task in baseline and run.paired:
                kept = np.isin(_keys(run), np.setdiff1d(_keys(baseline[task]), left_out[task]))
                if kept.any() and not kept.all():
                    found[task] = replace(run, episodes=run.episodes[kept], horizons=Counter())
        return found


def _lacking(run: Run, baseline: Run) -> list[complex]:
    """Return the baseline's episodes that the run does not have, or none if the two cannot be paired at all."""
    lacking = np.setdiff1d(_keys(baseline), _keys(run)).tolist() if run.paired else []
    return lacking if len(lacking) < len(baseline.episodes) else []


def _keys(run: Run) -> np.ndarray:
    """Each episode's scene and repeat, as one number."""
    return run.column("scene") + 1j * run.column("repeat")
