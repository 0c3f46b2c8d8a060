"""Read the sheet of real-robot trials that people type, as CSV or xlsx."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.runs import InputError

NAMES = ("robot", "task", "rule")
REQUIRED, OPTIONAL = (*NAMES, "success"), ("object", "score")
OUTCOMES = {
    **dict.fromkeys(("yes", "y", "true", "success", "pass"), 1),
    **dict.fromkeys(("no", "n", "false", "failure", "fail"), 0),
}
MAX_BYTES, MAX_UNPACKED_BYTES, MAX_ROWS, MAX_COLUMNS = 10_000_000, 100_000_000, 100_000, 100
NUMBER = re.compile(r"\+?(\d+(?:[.,]\d*)?|[.,]\d+)(e[+-]?\d+)? ?(%?)")
Rows = list[list[str]]


def read_trials(path: str | Path) -> pd.DataFrame:
    """Return a row a trial: robot, task, rule and object in lower case, success (0 or 1) and score (0 to 1)."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB")
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise InputError("this format is not read; save it as .xlsx or CSV")
        return _trials(_workbook(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _text(path))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _text(path: Path) -> Rows:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as 'CSV UTF-8' or as .xlsx") from None

    def rows(delimiter: str) -> Rows:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        return [list(map(_clean, row)) for row in islice(reader, MAX_ROWS + 1)]

    # Sniffing is misled by titles and decimal commas. The right delimiter is the one that reveals the header.
    return max(map(rows, ",;\t|"), key=_best_match)


def _workbook(path: Path) -> Rows:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        sheets = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs store wrong ones
            rows = islice(sheet.iter_rows(max_col=MAX_COLUMNS), MAX_ROWS + 1)
            sheets[sheet.title] = [list(map(_cell, row)) for row in rows]
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise InputError(f"it is not a readable .xlsx workbook ({error})") from None
    if len(filled := [name for name, rows in sheets.items() if _best_match(rows) == len(REQUIRED)]) > 1:
        raise InputError(f"the sheets {', '.join(map(repr, filled))} all hold trials; keep them in one")
    return max(sheets.values(), key=_best_match, default=[])


def _cell(cell: Any) -> str:
    if isinstance(cell.value, int | float) and "%" in cell.number_format:
        return f"{cell.value * 100:.12g}%"
    return "" if cell.value is None else _clean(str(cell.value))


def _clean(text: str) -> str:
    """Drop what differs between two typings of one word: case, spacing and invisible marks."""
    visible = re.sub("[\u200b\u200e\u200f\ufeff]", "", unicodedata.normalize("NFKC", text))
    return " ".join(visible.lower().split())


def _match(row: Sequence[str]) -> int:
    return len(set(REQUIRED).intersection(row))


def _best_match(rows: Rows) -> int:
    return max(map(_match, rows), default=0)


def _trials(rows: Rows) -> pd.DataFrame:
    if len(rows) > MAX_ROWS:
        raise InputError(f"it has more than the limit of {MAX_ROWS:,} rows")
    header = max(rows, key=_match, default=[])
    if missing := [name for name in REQUIRED if name not in header]:
        raise InputError(
            f"no header row has the column {', '.join(missing)}; "
            f"it needs {', '.join(REQUIRED)} and may have {' and '.join(OPTIONAL)}"
        )
    if twice := [name for name in REQUIRED + OPTIONAL if header.count(name) > 1]:
        raise InputError(f"the header has the column {twice[0]} twice")
    start = rows.index(header) + 1
    body = {number: row for number, row in enumerate(rows[start:], start + 1) if any(row) and row != header}
    if not body:
        raise InputError("there are no trials under the header")
    width = max(len(header), min(map(len, body.values())))
    trials = []
    for number, row in body.items():
        if len(row) > width or any(row[len(header) :]):
            raise InputError(f"row {number} has more cells than the header; quote any cell that holds a comma")
        cells = dict.fromkeys(REQUIRED + OPTIONAL, "") | dict(zip(header, row, strict=False))
        if empty := [name for name in REQUIRED if not cells[name]]:
            raise InputError(f"row {number} has no {empty[0]}; fill it in, or delete the row if it is no trial")
        trials.append(
            {name: cells[name].rstrip(".") for name in (*NAMES, *OPTIONAL)}
            | {"success": _outcome(cells["success"], number)}
        )
    frame = pd.DataFrame(trials, index=list(body))
    frame["score"] = _scores(frame)
    return frame[[*NAMES, "object", "success", "score"]].reset_index(drop=True)


def _number(text: str) -> float | None:
    """Read a decimal point or comma, and a percentage as a fraction."""
    found = NUMBER.fullmatch(text)
    return float(found[1].replace(",", ".") + (found[2] or "")) / (100 if found[3] else 1) if found else None


def _outcome(text: str, row: int) -> int:
    value = OUTCOMES.get(text, _number(text))
    if value is None or value not in (0, 1):
        raise InputError(f"row {row} has success {text!r}; use 1/0, yes/no or true/false, and score for partial credit")
    return int(value)


def _scores(trials: pd.DataFrame) -> pd.Series:
    texts = trials["score"]
    scores, typed = pd.Series(list(map(_number, texts)), texts.index, dtype=float), texts != ""
    bare = typed & ~texts.str.endswith("%")
    # Bare numbers are percentages only where full marks show it: 3 could as well be three stages of four.
    if scores[bare].max() == 100 and not (bare & (trials["success"] == 1) & (scores <= 1)).any():
        scores = scores.mask(bare, scores / 100)
    if (wrong := typed & ~(scores <= 1)).any():
        row = wrong.idxmax()
        raise InputError(f"row {row} has score {texts[row]!r}; use a fraction from 0 to 1, or a percentage such as 50%")
    if (gaps := ~typed & typed.groupby([trials[name] for name in NAMES]).transform("any")).any():
        raise InputError(f"row {gaps.idxmax()} has no score, though other trials of its task and rule do")
    return scores
