"""One rule on one task, whoever recorded it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.load.episodes import SMOOTHNESS
from analysis.load.settings import Settings, frozen, split
from records.horizons import with_ran_as

RULE_SECTIONS = ("sampler", "rule", "filter")
"""The sections of the settings that make a rule. Every other section separates groups."""
COSTS = ("calls", "samples", "failed_plans", *SMOOTHNESS)


@dataclass(frozen=True)
class Stop:
    """The terms of the `until=decided` sweep whose results may have decided a job's length."""

    level: float
    margin: float
    episodes: int
    tasks: frozenset[str]
    """All the tasks of that sweep. Empty in records that do not say."""
    reference: str
    """The label of the rule that it compared each other with."""


@dataclass(frozen=True, eq=False)
class Run:
    setup: str
    task: str
    rule: str
    """The name by which the rule is followed from one condition to another. `label` is what tables show."""
    settings: Settings
    episodes: pd.DataFrame
    """With the columns of `episodes.COLUMNS`."""
    requested: int
    finished: bool
    folders: tuple[Path, ...]
    """Several if copies of a job were joined, the longest first."""
    horizons: Counter[int] = field(default_factory=Counter)
    """How often each horizon was selected. Empty if that was not recorded."""
    per_task: frozenset[str] = frozenset()
    """The names in `settings` that belong to this task alone."""
    created: float = 0.0
    """When it began, in seconds since 1970."""
    last_swept: float = 0.0
    """When a sweep last asked for it, if that is known."""
    checkpoint_set: str = ""
    """The name that the checkpoints of all tasks from one source share."""
    threshold_source: str = ""
    follows: dict[str, Any] = field(default_factory=dict)
    """For a control: the leader's `job` folder and, since format 2, its `rule` and `episodes`."""
    stop: Stop | None = None
    has_records: bool = False
    """Whether its folders hold this project's records."""
    paired: bool = True
    """Whether the scenes are known, so that episodes can be matched with another rule's."""
    assumed: bool = False
    """Whether the number of episodes is an assumption."""
    older: bool = False
    """Whether another version of the rule, swept later, has the plain label."""
    superseded: bool = False
    """Whether another job takes its place, so that only the list of all jobs shows it."""
    renamed_from: str = ""
    ran_as: int | None = None
    """The horizon that ran, if latency clipped a fixed one."""

    @property
    def label(self) -> str:
        return with_ran_as(self.rule, self.ran_as)

    @property
    def original_name(self) -> str:
        """The rule's name before `--rules` changed it."""
        return self.renamed_from or self.rule

    @property
    def is_validation(self) -> bool:
        return self.settings.get("split") == "validation"

    @property
    def latency(self) -> int:
        return self.settings.get("latency.steps", 0)

    @property
    def is_asynchronous(self) -> bool:
        return self.settings.get("latency.mode") == "async"

    def leads(self, follower: Run) -> bool:
        return any(folder.name == follower.follows.get("job") for folder in self.folders)

    def saved(self, path_of: Callable[[Path, int], Path]) -> dict[int, Path]:
        """Return the episodes that have a file of this kind, such as `records.video_path`, and their files."""
        found: dict[int, Path] = {}
        for folder in self.folders:
            if self.has_records and path_of(folder, 0).parent.is_dir():
                paths = {index: path_of(folder, index) for index in self.episodes["episode"].tolist()}
                found = {index: path for index, path in paths.items() if path.exists()} | found
        return dict(sorted(found.items()))

    def column(self, name: str) -> np.ndarray:
        return self._arrays[name].astype(float, copy=False)

    def labels(self, name: str) -> np.ndarray:
        """Return a column of text, with None where there is none."""
        return self._arrays[name]

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        """Views of the columns. Asking the frame each time would take a tenth of a report's time."""
        return {str(name): column.to_numpy() for name, column in self.episodes.items()}

    @cached_property
    def success(self) -> float:
        return float(self.column("success").mean())

    @cached_property
    def invalid(self) -> int:
        """How many episodes are known to have ended on an invalid action."""
        return int(np.nansum(self.column("invalid")))

    @cached_property
    def means(self) -> dict[str, float]:
        """The horizons and the percentage clipped, over decisions, and each cost's mean over episodes that have it."""
        selected, decisions = self.horizons.total(), np.nansum(self.column("decisions"))
        total = sum(horizon * count for horizon, count in self.horizons.items())
        means = {
            "selected_horizon": total / selected if selected else np.nan,
            "executed_horizon": self.column("steps").sum() / decisions if decisions else np.nan,
            "clipped": 100 * self.column("clipped").sum() / decisions if decisions else np.nan,
        }
        for name in COSTS:
            values = self.column(name)
            known = values[~np.isnan(values)]
            means[name] = known.mean() if len(known) else np.nan
        return means

    def part(self, *, of_rule: bool, per_task: bool) -> Settings:
        """Return the settings that are, or are not, the rule's and this task's own."""
        return {
            name: value
            for name, value in self.settings.items()
            if (name.partition(".")[0] in RULE_SECTIONS) == of_rule and (name in self.per_task) == per_task
        }


def latest_first(runs: Iterable[Run]) -> list[Run]:
    """Sort by the last sweep, so that undoing an edit and sweeping again makes the restored version the latest."""
    return sorted(runs, key=lambda run: -(run.last_swept or run.created))


def pool_repeats(runs: Iterable[Run]) -> list[Run]:
    """Join the runs that agree in every setting. A scene met again is a repeat."""
    pooled = []
    for parts in split(runs, lambda run: (run.task, run.rule, frozen(run.settings))):
        episodes = pd.concat([part.episodes for part in parts], ignore_index=True)
        episodes["repeat"] = episodes.groupby("scene").cumcount()
        all_counted = all(part.horizons or part.episodes.empty for part in parts)
        joined = replace(
            parts[0],
            episodes=episodes,
            horizons=sum((part.horizons for part in parts if all_counted), Counter()),
            requested=sum(part.requested for part in parts),
            finished=all(part.finished for part in parts),
            created=min(part.created for part in parts),
            assumed=any(part.assumed for part in parts),
        )
        pooled.append(joined)
    return pooled
