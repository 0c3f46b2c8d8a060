"""Read a table as people save it, in CSV or xlsx, into cleaned cells under its header."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from analysis.errors import InputError

MAX_BYTES, MAX_UNPACKED_BYTES, MAX_ROWS, MAX_COLUMNS = 50_000_000, 100_000_000, 250_000, 100
DELIMITERS = ",;\t|"
HEADER_ROWS = 1000  # how far down a header is looked for
OUTCOMES = {
    **dict.fromkeys(("yes", "y", "true", "success", "pass"), 1),
    **dict.fromkeys(("no", "n", "false", "failure", "fail"), 0),
}
NUMBER = re.compile(r"\+?(\d+(?:[.,]\d*)?|[.,]\d+)(e[+-]?\d+)? ?(%?)")
INVISIBLE = re.compile(r"[\0\u200b\u200e\u200f\ufeff]|\x1b\[[\d;]*m")  # the last is a terminal's colour code
Rows = Iterable[tuple[int, list[str]]]
"""The rows that hold something, each with its number."""


@dataclass(frozen=True)
class Columns:
    """The columns of a kind of sheet, each with the headings that it may have, best first."""

    required: Mapping[str, Sequence[str]]
    optional: Mapping[str, Sequence[str]]
    hint: str
    """What to tell someone whose sheet lacks a column, and may be of another kind."""

    def find(self, row: Sequence[str]) -> dict[str, str]:
        """Return the heading in `row` of each column that it has."""
        present = set(map(heading, row))
        choices = {**self.required, **self.optional}
        found = {name: next((one for one in ones if one in present), None) for name, ones in choices.items()}
        return {name: one for name, one in found.items() if one}

    def match(self, rows: Rows) -> int:
        """Return the most required columns that any one row names."""
        return max((len(self.required.keys() & self.find(row)) for _, row in rows), default=0)


def heading(cell: str) -> str:
    return re.sub(r"[ -]", "_", cell)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Context manager that puts the file's name before the cause of an error."""
    try:
        yield
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def read_sheet(path: Path, columns: Columns) -> tuple[dict[int, dict[str, str]], list[str]]:
    """Return each row's cells by column, under the row's number, and the headings that were not read."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError("this format is not read; save it as .xlsx or CSV")
    rows = _workbook(path, columns) if path.suffix.lower() in (".xlsx", ".xlsm") else _text(path, columns)
    if len(rows) > MAX_ROWS:
        raise InputError(f"it has more than the limit of {MAX_ROWS:,} rows")
    start, header = max(rows[:HEADER_ROWS], key=lambda row: columns.match([row]), default=(0, []))
    found, headings = columns.find(header), list(map(heading, header))
    if missing := [" or ".join(ones) for name, ones in columns.required.items() if name not in found]:
        raise InputError(
            f"no header row has the column {', '.join(missing)}; it needs {', '.join(columns.required)} "
            f"and may have {', '.join(columns.optional)}. {columns.hint}"
        )
    if twice := [one for one in found.values() if headings.count(one) > 1]:
        raise InputError(f"the header has the column {twice[0]} twice")
    if not (body := {number: row for number, row in rows if number > start and row != header}):
        raise InputError("there are no rows under the header")
    width = max(len(header), min(map(len, body.values())))
    places = {name: headings.index(one) for name, one in found.items()}
    cells = {}
    for number, row in body.items():
        if len(row) > width or any(row[len(header) :]):
            raise InputError(f"row {number} has more cells than the header; quote any cell that holds a comma")
        cells[number] = dict.fromkeys([*columns.required, *columns.optional], "")
        cells[number] |= {name: row[place] for name, place in places.items() if place < len(row)}
        if empty := [found[name] for name in columns.required if not cells[number][name]]:
            raise InputError(f"row {number} has no {empty[0]}; fill it in, or delete the row if it is not a result")
    return cells, [one for one in headings if one and one not in found.values()]


def number(text: str) -> float | None:
    """Read a decimal point or comma, and a percentage as a fraction."""
    found = NUMBER.fullmatch(text)
    return float(found[1].replace(",", ".") + (found[2] or "")) / (100 if found[3] else 1) if found else None


def outcome(text: str, row: int, hint: str = "") -> int:
    value = OUTCOMES.get(text.rstrip("."), number(text))
    if value is None or value not in (0, 1):
        raise InputError(f"row {row} has success {text!r}; use 1/0, yes/no or true/false{hint}")
    return int(value)


def _filled(rows: Iterable[list[str]], most: int) -> list[tuple[int, list[str]]]:
    return list(islice(((index, row) for index, row in enumerate(rows, start=1) if any(row)), most))


def _text(path: Path, columns: Columns) -> list[tuple[int, list[str]]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as 'CSV UTF-8' or as .xlsx") from None

    def rows(delimiter: str, most: int) -> list[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        return _filled((list(map(_clean, row)) for row in reader), most)

    # Sniffing is misled by titles and decimal commas. The right delimiter is the one that reveals the header.
    return rows(max(DELIMITERS, key=lambda delimiter: columns.match(rows(delimiter, HEADER_ROWS))), MAX_ROWS + 1)


def _workbook(path: Path, columns: Columns) -> list[tuple[int, list[str]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB")
        sheets = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True).worksheets
        matches = {sheet: columns.match(_filled(islice(_cells(sheet), HEADER_ROWS), HEADER_ROWS)) for sheet in sheets}
        if len(full := [repr(sheet.title) for sheet in sheets if matches[sheet] == len(columns.required)]) > 1:
            raise InputError(f"the sheets {', '.join(full)} all hold results; keep them in one")
        return _filled(_cells(max(sheets, key=matches.__getitem__)), MAX_ROWS + 1)
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise InputError(f"it is not a readable .xlsx workbook ({error})") from None


def _cells(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs store wrong ones
    last, cells = None, []
    for row in sheet.iter_rows(max_col=MAX_COLUMNS):
        if row is not last:  # openpyxl fills a gap, which may be a million rows long, with one empty row
            last, cells = row, list(map(_cell, row))
            cells = cells if any(cells) else []
        yield cells


def _cell(cell: Any) -> str:
    if isinstance(cell.value, int | float) and "%" in cell.number_format:
        return f"{cell.value * 100:.12g}%"
    return "" if cell.value is None else _clean(str(cell.value))


@lru_cache(maxsize=4096)
def _clean(text: str) -> str:
    """Drop what differs between two typings of one word: case, spacing and invisible marks."""
    visible = INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return " ".join(visible.lower().split())
