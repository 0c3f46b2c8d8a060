"""CSV, as programs write it and as spreadsheets save it."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from pace.demonstrations.table import COUNTER, EPISODE, Table, episodes_of

MAX_BYTES = 200_000_000
SAMPLE_LINES = 50
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


def read_csv(path: Path, key: str | None) -> Iterator[Table]:
    """A header, and a title above it, are optional. `key` keeps the columns whose names start with it."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB; split it by episode")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            sample = list(islice(filter(str.strip, file), SAMPLE_LINES))
            file.seek(0)
            names, values = _parse(csv.reader(file, delimiter=_delimiter(sample), skipinitialspace=True))
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text; save it as 'CSV UTF-8'") from None
    episode = next((column for column, name in enumerate(names) if EPISODE.fullmatch(name)), None)
    episodes = [values] if episode is None else episodes_of(values, values[:, episode])
    kept = [column for column, name in enumerate(names) if key and name.startswith(key.lower())]
    if key and not kept:
        raise ValueError(f"no column's name starts with {key!r}{Table(values, names).legend()}")
    for rows in episodes:
        yield Table(rows[:, kept], tuple(names[column] for column in kept)) if key else Table(rows, names)


def _delimiter(lines: list[str]) -> str:
    """Take the one that leaves only numbers in most rows. Sniffing is misled by titles and decimal commas."""

    def numeric_share(delimiter: str) -> float:
        cells = [cell.strip() for row in csv.reader(lines, delimiter=delimiter) for cell in row if cell.strip()]
        return sum(bool(NUMBER.fullmatch(cell)) for cell in cells) / max(len(cells), 1)

    return max(",;\t| ", key=numeric_share)


def _parse(reader: Iterator[list[str]]) -> tuple[tuple[str, ...], np.ndarray]:
    header: list[str] = []
    rows: list[np.ndarray] = []
    labels: dict[str, int] = {}
    for number, row in enumerate(reader, start=1):
        cells = [cell.strip().lower() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if not cells or cells == header:
            continue
        numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells) if not rows else len(cells)
        # pandas numbers the columns of a bare array, which is no frame either.
        if not rows and (2 * numbers <= len(cells) or list(filter(None, cells)) == list(map(str, range(numbers)))):
            header = cells if len(cells) >= len(header) else header
            continue
        if not rows and len(header) <= 2 < len(cells):
            header = []  # it was a title
        width = len(header) or len(rows[0] if rows else cells)
        if not len(cells) <= width <= len(row):
            raise ValueError(f"row {number} has {len(cells)} cells, not {width}; is it cut short, or a comma unquoted?")
        cells += [""] * (width - len(cells))
        rows.append(
            np.array([_value(cell, header[column : column + 1], labels, number) for column, cell in enumerate(cells)])
        )
    if not rows:
        raise ValueError("it has no rows of numbers")
    values = np.array(rows)
    margin = 0  # a spreadsheet's empty columns on the left
    while np.isnan(values[:, margin]).all() and not any(header[margin : margin + 1]):
        margin += 1
    return tuple(header[margin:]), values[:, margin:]


def _value(cell: str, name: list[str], labels: dict[str, int], row: int) -> float:
    try:
        return float(cell.replace(",", ".").replace("−", "-") or "nan")
    except ValueError:
        if name and COUNTER.fullmatch(name[0]):  # an episode's name, or a time of day
            return labels.setdefault(cell, len(labels))
        raise ValueError(f"row {row} has {cell!r}, which is not a number") from None
