"""CSV, as programs write it and as spreadsheets save it."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from pace.demonstrations.columns import is_bookkeeping, legend
from pace.demonstrations.request import Request
from pace.demonstrations.table import CLOCK, EPISODE, TASK, Table, plain

MAX_BYTES = 200_000_000
SAMPLE_LINES = 50
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


def read_csv(path: Path, request: Request) -> Iterator[Table]:
    """A header, and a title above it, are optional. A key keeps the columns whose names start with it."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB; split it by episode")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            sample = list(islice(filter(str.strip, file), SAMPLE_LINES))
            file.seek(0)
            table = _parse(csv.reader(file, delimiter=_delimiter(sample), skipinitialspace=True))
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text; save it as 'CSV UTF-8'") from None
    if key := request.key:
        kept = [column for column, name in enumerate(table.names) if name.startswith(key.lower())]
        if not kept:
            raise ValueError(f"no column's name starts with {key!r}{legend(table.names)}")
        table = replace(table, values=table.values[:, kept], names=tuple(table.names[column] for column in kept))
    yield table


def _delimiter(lines: list[str]) -> str:
    """Take the one that leaves only numbers in most rows. Sniffing is misled by titles and decimal commas."""

    def numeric_share(delimiter: str) -> float:
        cells = [cell.strip() for row in csv.reader(lines, delimiter=delimiter) for cell in row if cell.strip()]
        return sum(bool(NUMBER.fullmatch(cell)) for cell in cells) / max(len(cells), 1)

    return max(",;\t| ", key=numeric_share)


def _parse(reader: Iterator[list[str]]) -> Table:
    lines = ((number, cells, len(row)) for number, row in enumerate(reader, start=1) if (cells := _cells(row)))
    above: list[list[str]] = []
    for first in lines:
        if _is_frame(first[1]):
            break
        above.append(first[1])
    else:
        raise ValueError("it has no rows of numbers")
    # Of a title, a row of names and a row of units, the names differ most from each other.
    header = max(reversed(above), key=lambda cells: len(set(cells)), default=[])
    header = [] if len(header) <= 2 < len(first[1]) else header  # it was a title
    width = len(header) or len(first[1])
    free_text = [is_bookkeeping(name) for name in header] or [False] * width
    texts: dict[int, list[str]] = {
        column: []
        for column, name in enumerate(header)
        if EPISODE.fullmatch(plain(name)) or TASK.fullmatch(plain(name))
    }
    rows, repeated = [], set(map(tuple, above))
    for number, cells, saved in chain([first], lines):
        if tuple(cells) in repeated:
            continue
        if not len(cells) <= width <= saved:
            raise ValueError(f"row {number} has {len(cells)} cells, not {width}; is it cut short, or a comma unquoted?")
        cells += [""] * (width - len(cells))
        rows.append(np.array([_value(cell, free, number) for cell, free in zip(cells, free_text, strict=True)]))
        for column, seen in texts.items():  # a merged cell has its label in the first row only
            seen.append(_label(cells[column], rows[-1][column]) or (seen[-1] if seen else ""))
    values = np.array(rows)
    labels = {name: values[:, column] for column, name in enumerate(header) if CLOCK.fullmatch(plain(name))}
    labels |= {header[column]: np.array(seen, dtype=object) for column, seen in texts.items()}
    margin = 0  # a spreadsheet's empty columns on the left
    while np.isnan(values[:, margin]).all() and not any(header[margin : margin + 1]):
        margin += 1
    return Table(values[:, margin:], tuple(header[margin:]), labels)


def _cells(row: list[str]) -> list[str]:
    cells = [cell.strip().lower() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_frame(cells: list[str]) -> bool:
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
    # pandas numbers the columns of a bare array, which is no frame either.
    return 2 * numbers > len(cells) and list(filter(None, cells)) != list(map(str, range(numbers)))


def _value(cell: str, free_text: bool, row: int) -> float:
    try:
        return float(cell.replace(",", ".").replace("−", "-") or "nan")
    except ValueError:
        if free_text:  # an episode's name, a time of day or a note
            return np.nan
        raise ValueError(f"row {row} has {cell!r}, which is not a number") from None


def _label(cell: str, value: float) -> str:
    """`3`, `03` and `3.0` are one label."""
    return str(int(value)) if re.fullmatch(r"\d{1,15}([.,]0+)?", cell) else cell
