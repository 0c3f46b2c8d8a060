"""Tables as CSV, Markdown and terminal text. Names that users chose stay plain text in each."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping
from functools import lru_cache

from analysis.render.table import P_VALUES, Table, is_missing
from analysis.wording import joined, printable

# An underscore inside a word, and a bracket that no parenthesis follows, are not markup.
MARKUP = re.compile(r"[\\`*<>|&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=\()")


def to_csv(table: Table, constants: Mapping[str, str]) -> str:
    """Return the numbers, with `constants` as further columns."""
    columns = {name: table.data[name].tolist() for name in table.data}
    columns |= {name: [value] * len(table.data) for name, value in constants.items()}
    cells = [[_csv_cell(value, name) for value in values] for name, values in columns.items()]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns, *zip(*cells, strict=True)])
    return text.getvalue()


def _csv_cell(value: object, name: str) -> object:
    if is_missing(value):
        return ""
    if isinstance(value, float):
        return f"{value:.3g}" if name in P_VALUES else round(round(value, 9), 4) + 0.0
    if isinstance(value, str):  # a spreadsheet would run a cell that starts like a formula
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "@", "-")) else text
    return value


def to_markdown(table: Table, setup: str) -> str:
    header, *body = ("| " + " | ".join(map(_escape, row)) + " |" for row in _rows(table))
    rule = "|" + "|".join("--:" if column.is_numeric else ":--" for column in table.columns) + "|"
    caption = _escape(joined(setup, table.caption))
    return "\n".join([f"### {_escape(table.title)}", "", caption, "", header, rule, *body, ""])


@lru_cache(maxsize=4096)
def _escape(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", text)


def to_terminal(table: Table) -> str:
    rows = _rows(table)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = [">" if column.is_numeric else "<" for column in table.columns]
    lines = ["  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows]
    return "\n".join([printable(table.title), *lines])


def _rows(table: Table) -> list[tuple[str, ...]]:
    columns = [[column.heading, *(cell.text for cell in column.cells)] for column in table.columns]
    return list(zip(*(map(printable, texts) for texts in columns), strict=True))
