"""The table of episodes: one row each, under the same named columns whoever recorded them."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from records import Episode

SMOOTHNESS = ("boundary_jump", "interior_jump", "rms_jerk", "sparc")
COUNT = np.float32  # small, exact for any count that an episode has, and NaN where it was not recorded


def _failure(record: Episode) -> str | None:
    """One shared string for each label keeps a large table small."""
    return "invalid_action" if record.termination == "invalid_action" else record.failure and sys.intern(record.failure)


# Each column's type, and how a record gives it. Text takes the type `object`.
COLUMNS: dict[str, tuple[Any, Callable[[Episode], Any]]] = {
    "episode": (np.int64, attrgetter("episode")),
    "scene": (np.int64, attrgetter("scene_seed")),
    "repeat": (np.int64, attrgetter("repeat")),
    "success": (np.int8, attrgetter("success")),
    "invalid": (COUNT, lambda record: record.termination == "invalid_action"),
    "steps": (COUNT, attrgetter("steps")),
    "decisions": (COUNT, lambda record: len(record.horizons)),
    "calls": (COUNT, attrgetter("calls")),
    "samples": (COUNT, attrgetter("samples")),
    "waited": (COUNT, attrgetter("waited")),
    "clipped": (COUNT, attrgetter("clipped")),
    "failed_plans": (COUNT, attrgetter("failed_plans")),
    "failure": (object, _failure),
    "disturbed": (COUNT, lambda record: bool(record.events)),
    "boundary_jump": (float, lambda record: record.smoothness.get("boundary_jump")),
    "interior_jump": (float, lambda record: record.smoothness.get("interior_jump")),
    "rms_jerk": (float, lambda record: record.smoothness.get("rms_jerk")),
    "sparc": (float, lambda record: record.smoothness.get("sparc")),
}


def from_records(records: Sequence[Episode], source: Path) -> pd.DataFrame:
    return _frame({name: list(map(read, records)) for name, (_, read) in COLUMNS.items()}, source)


def from_rows(rows: Sequence[Mapping[str, Any]], source: Path) -> pd.DataFrame:
    """Take another evaluator's episodes. Each has `episode`, `scene`, `success` and whatever else is known."""
    whole = [{"repeat": 0, "decisions": row.get("calls"), **row} for row in rows]
    return _frame({name: [row.get(name) for row in whole] for name in COLUMNS}, source)


def _frame(columns: dict[str, list[Any]], source: Path) -> pd.DataFrame:
    try:
        arrays = {name: np.array(values, dtype=COLUMNS[name][0]) for name, values in columns.items()}
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{source} has an episode with a measurement that is not a number: {error}") from None
    for array in arrays.values():
        if array.dtype.kind == "f":
            array[np.isinf(array)] = np.nan
    for names in ["episode"], ["scene", "repeat"]:
        keys = list(zip(*(columns[name] for name in names), strict=True))
        if len(set(keys)) < len(keys):
            ((key, _),) = Counter(keys).most_common(1)
            which = ", ".join(f"{name} {value}" for name, value in zip(names, key, strict=True))
            raise InputError(f"{source} has a duplicate of {which}, which would be counted twice")
    # As a Series, or pandas would make text its own type, with NaN for None.
    texts = {name: pd.Series(array, dtype=object) for name, array in arrays.items() if array.dtype == object}
    return pd.DataFrame(arrays | texts)
