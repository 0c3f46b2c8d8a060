"""The table of episodes: one row each, under the same named columns whoever recorded them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from records import Episode

SMOOTHNESS = ("boundary_jump", "interior_jump", "rms_jerk", "sparc")
COUNT = np.float32  # small, exact for any count that an episode has, and NaN where it was not recorded
# Each column's type, and how a record gives it. Text takes the type `object`.
COLUMNS: dict[str, tuple[Any, Callable[[Episode], Any]]] = {
    "episode": (np.int64, lambda record: record.episode),
    "scene": (np.int64, lambda record: record.scene_seed),
    "repeat": (np.int64, lambda record: record.repeat),
    "success": (np.int8, lambda record: record.success),
    "invalid": (COUNT, lambda record: record.termination == "invalid_action"),
    "steps": (COUNT, lambda record: record.steps),
    "decisions": (COUNT, lambda record: len(record.horizons)),
    "calls": (COUNT, lambda record: record.calls),
    "samples": (COUNT, lambda record: record.samples),
    "waited": (COUNT, lambda record: record.waited),
    "clipped": (COUNT, lambda record: record.clipped),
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
        seen = set()
        for key in zip(*(columns[name] for name in names), strict=True):
            if key in seen:
                which = ", ".join(f"{name} {value}" for name, value in zip(names, key, strict=True))
                raise InputError(f"{source} has a duplicate of {which}, which would be counted twice")
            seen.add(key)
    return pd.DataFrame(arrays)
