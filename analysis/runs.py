"""One rule on one task, whoever recorded it, reduced to what the report needs."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import records
from analysis.stats import Scenes

SMOOTHNESS = ("boundary_jump", "interior_jump", "rms_jerk", "sparc")
COSTS = ("queries", *SMOOTHNESS)
COLUMNS = ("episode", "scene", "repeat", "success", "steps", *COSTS)


class InputError(ValueError):
    """The input cannot be reported on. The message names the file and the cause."""


@dataclass(frozen=True, eq=False)
class Run:
    setup: str
    task: str
    rule: str
    settings: dict[str, Any]
    """Flat, as in `rule.min_distance`. A null setting is absent."""
    episodes: pd.DataFrame
    """A row an episode, with `COLUMNS`; NaN where something was not recorded."""
    horizons: Counter[int]
    """How often each horizon was selected. Empty if that was not recorded."""
    requested: int
    finished: bool
    folder: Path
    paired: bool = True
    """Whether the scenes are known, so that episodes can be matched with another rule's."""

    @cached_property
    def successes(self) -> Scenes:
        return Scenes.of(self.episodes["success"], self.episodes["scene"])

    @cached_property
    def means(self) -> dict[str, float]:
        """The horizons pooled over queries, and the mean of each cost over the episodes that have it."""
        selected, queries = sum(self.horizons.values()), self.episodes["queries"].sum()
        total = sum(horizon * count for horizon, count in self.horizons.items())
        return {
            "selected_horizon": total / selected if selected else np.nan,
            "executed_horizon": self.episodes["steps"].sum(skipna=False) / queries if queries else np.nan,
            **{name: self.episodes[name].mean() for name in COSTS},
        }

    @cached_property
    def filtered(self) -> bool:
        return any(name.partition(".")[0] == "filter" for name in self.settings)

    def is_plain(self, name: str) -> bool:
        """Say whether this is the rule `name` as the paper has it: no filter, idle-arm test or floor."""
        extended = self.filtered or "rule.idle_ratio" in self.settings or "rule.floor" in self.settings
        return self.settings.get("rule.name") == name and not extended


def read_run(folder: Path, job: records.Job) -> Run:
    """Read one of this project's jobs."""
    rows, horizons = [], Counter[int]()
    for e in records.read_episodes(folder):
        smoothness = map(e.smoothness.get, SMOOTHNESS)
        rows.append((e.episode, e.scene_seed, e.repeat, e.success, e.steps, len(e.horizons), *smoothness))
        horizons.update(e.horizons)
    episodes = episode_frame(rows, folder)
    requested = max(job.episodes, len(rows))
    finished = len(rows) == requested > 0
    return Run(job.setup, job.task, job.rule, flatten(job.settings), episodes, horizons, requested, finished, folder)


def episode_frame(rows: Iterable[tuple[Any, ...]], folder: Path) -> pd.DataFrame:
    """Return rows of `COLUMNS` as a frame sorted by scene, refusing an episode that is there twice."""
    try:
        values = np.array(list(rows), dtype=np.float64).reshape(-1, len(COLUMNS))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{folder} has an episode with a measurement that is no number: {error}") from None
    values[np.isinf(values)] = np.nan
    values = values[np.lexsort((values[:, 2], values[:, 1]))]
    for names, keys in (COLUMNS[:1], np.sort(values[:, :1], axis=0)), (COLUMNS[1:3], values[:, 1:3]):
        if len(again := keys[1:][(keys[1:] == keys[:-1]).all(axis=1)]):
            which = ", ".join(f"{name} {value:.0f}" for name, value in zip(names, again[0], strict=True))
            raise InputError(f"{folder} has a duplicate of {which}, which would be counted twice")
    columns = dict(zip(COLUMNS, values.T, strict=True))
    return pd.DataFrame(columns | {name: columns[name].astype(np.int64) for name in COLUMNS[:4]})


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return nested settings under dotted names, with lists as JSON text and without nulls."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{name}.")
        elif value is not None:
            flat[prefix + name] = json.dumps(value, sort_keys=True) if isinstance(value, list) else value
    return flat
