"""A table as numbers, and the same table as people read it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from records.rates import Estimate

MEAN = "mean"  # the task of a row that averages over tasks
P_VALUES = ("p", "p_holm")
FINE = ("boundary_jump", "interior_jump", "sparc")  # too small for one decimal


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    title: str
    note: str
    data: pd.DataFrame
    """Tidy and unrounded. `ci_low` and `ci_high` bound the column before them, as do `X_low` and `X_high`."""
    wide: bool = False
    """Show a row a task and a column a rule."""
    hidden: tuple[str, ...] = ()
    """Columns that only the CSV file has."""
    decimals: int = 1

    @cached_property
    def view(self) -> pd.DataFrame:
        """Text cells, with each interval beside its value and † on what is unfinished."""
        data = self.data.drop(columns=list(self.hidden)).dropna(axis="columns", how="all")
        cells: dict[str, list[str]] = {}
        names = list(data)
        for index, name in enumerate(names):
            if name == "finished" or name.endswith(("_low", "_high")):
                continue
            cells[name] = self._texts(data[name], name)
            if index + 1 < len(names) and names[index + 1].endswith("_low"):
                bounds = (self._texts(data[bound], name) for bound in names[index + 1 : index + 3])
                cells[name] = [
                    f"{value} [{low}, {high}]" if low else value
                    for value, low, high in zip(cells[name], *bounds, strict=True)
                ]
        if "finished" in data:
            marked = next((name for name in ("success", "difference") if name in cells), names[0])
            pairs = zip(cells[marked], data["finished"], strict=True)
            cells[marked] = [text if finished else f"{text}†" for text, finished in pairs]
        view = pd.DataFrame(cells)
        return _widen(view) if self.wide else view.rename(columns=lambda name: name.replace("_", " "))

    def _texts(self, column: pd.Series, name: str) -> list[str]:
        return [_text(value, name, max(self.decimals, 2 if name in FINE else 0)) for value in column.astype(object)]


def percent(estimate: Estimate, name: str = "success", bounds: str = "ci") -> dict[str, float]:
    """Return a fraction and its interval as three columns, in percent."""
    return {name: 100 * estimate.value, f"{bounds}_low": 100 * estimate.low, f"{bounds}_high": 100 * estimate.high}


def _text(value: Any, name: str, decimals: int) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if name in P_VALUES:
        return f"{value:.3f}" if value >= 0.001 else "<0.001"
    # Rounding twice keeps a last-bit error from deciding a tie, and adding 0 drops the sign of −0.
    return f"{round(round(value, 9), decimals) + 0.0:{'+' if name == 'difference' else ''}.{decimals}f}"


def _widen(view: pd.DataFrame) -> pd.DataFrame:
    rules = list(dict.fromkeys(view["rule"]))
    tasks = sorted(set(view["task"]), key=lambda task: (task == MEAN, task))
    cells = dict(zip(zip(view["task"], view["rule"], strict=True), view["success"], strict=True))
    rows = [[task, *(cells.get((task, rule), "") for rule in rules)] for task in tasks]
    if "wins" in view and MEAN in tasks and len(rules) > 1:
        rows.append(["wins", *view.loc[view["task"] == MEAN, "wins"].iloc[-len(rules) :]])
    return pd.DataFrame(rows, columns=["task", *rules])
