"""A table as numbers, and the same table as the cells that people read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from analysis.wording import MEAN, joined

P_VALUES = ("p", "p_holm")
FINE = ("boundary_jump", "interior_jump", "sparc")  # too small for one decimal
CAVEATS = ("invalid", "finished", "assumed")  # shown as marks beside the rate, not as columns
COLUMN_NOTES = {
    "calls": "Calls of the policy are per episode.",
    "samples": "Samples are the chunks drawn per episode.",
    "clipped": "Clipped is the percentage of horizons that were changed to fit the latency.",
    "failed_plans": "Failed plans are how often in an episode an arm stayed still, since no plan reached its pose.",
    "ran_as": "Ran as is the horizon that a fixed one was clipped to.",
    "pushed": "Pushed is the percentage of episodes in which a push happened; the rates are over all episodes.",
}
MARK_NOTES = {
    "invalid": "Episodes that ended on an invalid action count as failures.",
    "unfinished": "† Unfinished.",
    "assumed": "‡ The number of episodes is assumed; --assume-episodes changes it.",
}


class Cell(NamedTuple):
    value: str
    rest: str = ""
    """The interval and the marks, which are set smaller."""
    is_best: bool = False

    @property
    def text(self) -> str:
        return self.value + self.rest


class Column(NamedTuple):
    heading: str
    cells: list[Cell]
    is_numeric: bool


class Caveats(NamedTuple):
    """What a value rests on."""

    invalid: int = 0
    unfinished: bool = False
    assumed: bool = False

    @property
    def mark(self) -> str:
        signs = [("†", self.unfinished), ("‡", self.assumed), (f" ({self.invalid} invalid)", self.invalid)]
        return "".join(sign for sign, applies in signs if applies)


@dataclass(frozen=True, eq=False)
class Drawing:
    """A figure that is drawn only if it is wanted. `draw` may raise InputError, which becomes a note."""

    name: str
    title: str
    draw: Callable[[], Figure]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    title: str
    note: str
    data: pd.DataFrame
    """Tidy and unrounded. `ci_low` and `ci_high` bound the column before them, as do `X_low` and `X_high`."""
    wide: bool = False
    """Show one row per task and one column per rule."""
    contests: Sequence[Hashable] = ()
    """A key for each row. Among the rows that share a key, the highest success is set in bold."""
    hidden: Sequence[str] = ()
    """Columns that only the CSV file has."""
    decimals: int = 1
    findings: Sequence[str] = ()
    """Sentences that restate what matters in it."""
    drawings: Sequence[Drawing] = ()
    prominent: bool = False
    """Whether the page shows it unfolded, and the terminal prints it."""
    parts: Sequence[Table] = ()
    """Smaller tables that take its place on the page and in the terminal."""
    most_rows: int | None = None
    """If it has more, only the CSV file holds them all."""

    @cached_property
    def columns(self) -> list[Column]:
        """What people read: each interval beside its value and, after it, what the value rests on."""
        if self._is_cut:
            return replace(self, data=self.data.head(self.most_rows or 0)).columns
        names = self._shown
        columns = {name: self._column(name) for name in names if not name.endswith(("_low", "_high"))}
        marked = next((name for name in ("success", "difference") if name in columns), names[0])
        cells = columns[marked].cells
        for row, (mark, is_best) in enumerate(zip(marks(self.data), self._best, strict=True)):
            cells[row] = Cell(cells[row].value, cells[row].rest + mark, is_best)
        return _widened(columns) if self.wide else list(columns.values())

    @cached_property
    def caption(self) -> str:
        notes = [text for name, text in COLUMN_NOTES.items() if name in self._shown and not self.wide]
        notes += [MARK_NOTES[name] for name, applies in total_caveats(self.data)._asdict().items() if applies]
        if self._is_cut:
            notes.append(f"These are the first {self.most_rows} of {len(self.data):,} rows; the CSV file has all.")
        return joined(self.note, *notes)

    @property
    def _is_cut(self) -> bool:
        return self.most_rows is not None and len(self.data) > self.most_rows

    @property
    def has_best(self) -> bool:
        return any(self._best)

    @cached_property
    def _shown(self) -> list[str]:
        data = self.data
        unshown = {*self.hidden, *CAVEATS, "queries"}
        if not draws_extra_samples(data):
            unshown.add("samples")
        if "clipped" in data and not (data["clipped"] > 0).any():
            unshown.add("clipped")
        return [name for name, count in data.count().items() if count and name not in unshown]

    @cached_property
    def _best(self) -> list[bool]:
        if not len(self.contests):
            return [False] * len(self.data)
        success = self.data["success"].round(9)
        rivals = success.groupby(pd.factorize(pd.Series(list(self.contests), dtype=object))[0])
        return ((success == rivals.transform("max")) & (rivals.transform("count") > 1)).tolist()

    def _column(self, name: str) -> Column:
        decimals = max(self.decimals, 2) if name in FINE else self.decimals
        following = self._shown[self._shown.index(name) + 1 :][:2]
        bounds = following if following and following[0].endswith("_low") else []
        texts = [[_text(value, name, decimals) for value in self.data[one].tolist()] for one in (name, *bounds)]
        cells = [Cell(value, f" [{', '.join(ends)}]" if any(ends) else "") for value, *ends in zip(*texts, strict=True)]
        return Column(name.replace("_", " "), cells, self.data[name].dtype.kind in "iuf")


def draws_extra_samples(rows: pd.DataFrame) -> bool:
    return "samples" in rows and bool((rows["samples"] > rows["calls"]).any())


def caveats(rows: pd.DataFrame) -> list[Caveats]:
    def column(name: str, usual: float) -> list[float]:
        return rows[name].to_numpy(float, na_value=usual).tolist() if name in rows else [usual] * len(rows)

    found = zip(column("invalid", 0), column("finished", 1), column("assumed", 0), strict=True)
    return [Caveats(int(invalid), not finished, bool(assumed)) for invalid, finished, assumed in found]


def total_caveats(rows: pd.DataFrame) -> Caveats:
    invalid, unfinished, assumed = zip(Caveats(), *caveats(rows), strict=True)
    return Caveats(sum(invalid), any(unfinished), any(assumed))


def marks(rows: pd.DataFrame) -> list[str]:
    return [found.mark for found in caveats(rows)]


def number(value: float, decimals: int = 1, *, signed: bool = False) -> str:
    # Rounding twice keeps a last-bit error from deciding a tie, and adding 0 drops the sign of −0.
    return f"{round(round(value, 9), decimals) + 0.0:{'+' if signed else ''}.{decimals}f}"


def in_words(row: Any, name: str = "success", bounds: str = "ci") -> str:
    """Return a row's rate or difference for a sentence, as its cell has it."""
    signed = name == "difference"
    value, low, high = (number(row[one], signed=signed) for one in (name, f"{bounds}_low", f"{bounds}_high"))
    interval = f" [{low}, {high}]" if pd.notna(row[f"{bounds}_low"]) else ""
    unit = " points" if signed else "%"
    return value + unit + interval + marks(pd.DataFrame([row]))[0]


def is_missing(value: Any) -> bool:
    return value is None or value is pd.NA or value != value


def _text(value: Any, name: str, decimals: int) -> str:
    if is_missing(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if name in P_VALUES:
        return f"{value:.3f}" if value >= 0.001 else "<0.001"
    return number(value, decimals, signed=name == "difference")


def _widened(long: dict[str, Column]) -> list[Column]:
    tasks, rules = ([cell.value for cell in long[name].cells] for name in ("task", "rule"))
    keys = list(zip(tasks, rules, strict=True))
    cells = dict(zip(keys, long["success"].cells, strict=True))
    rows = sorted(set(tasks), key=lambda task: (task == MEAN, task))
    if "wins" in long and tasks.count(MEAN) > 1:
        rows.append("wins")
        cells |= {
            ("wins", rule): wins for (task, rule), wins in zip(keys, long["wins"].cells, strict=True) if task == MEAN
        }
    columns = [Column(rule, [cells.get((row, rule), Cell("")) for row in rows], True) for rule in dict.fromkeys(rules)]
    return [Column("task", list(map(Cell, rows)), False), *columns]
