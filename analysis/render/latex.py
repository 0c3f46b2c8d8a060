"""Tables as LaTeX floats that need only `booktabs`, and fit a two-column paper's page."""

from __future__ import annotations

import re
import unicodedata
from functools import cache
from itertools import accumulate

from analysis.render.table import Column, Table
from analysis.wording import joined, printable

# In points: a column and a page of a two-column article, and about the width of a character at each size.
COLUMN, PAGE, PADDING, SCRIPT, TINY = 228, 468, 6, 4.0, 3.0
# Also in points: the height that a float's caption and rows may take, and that of a line of each.
HEIGHT, CAPTION_LINE, ROW = 495, 12, 8
ESCAPES = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*`"},  # after \\ or ! these would be read as markup
    **{char: f"${char}$" for char in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\texttt{\char34}",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "ρ": r"$\rho$",
    "π": r"$\pi$",
    "ß": r"\ss{}",
}
LATIN_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")


def to_latex(table: Table, setup: str, label: str) -> str:
    """Return one float or, for a table that is too long or too wide for a page, several."""
    numeric = [column.is_numeric for column in table.columns]
    # An interval goes beside its value if the page has room, and under it if not.
    for stacked in False, True:
        columns = [_column(column, stacked) for column in table.columns]
        blocks = _blocks([width for _, width in columns], numeric)
        if len(blocks) == 1:
            break
    full = joined(f"{table.title}.", setup, table.caption, "The best is in bold." if table.has_best else "")
    floats: list[str] = []
    for block in blocks:
        header, *body = (" & ".join(row) + r" \\" for row in zip(*(columns[i][0] for i in block), strict=True))
        for end in accumulate(len(part.data) for part in table.parts[:-1]):
            body[end - 1] += r" \addlinespace"
        kind, width = ("table", COLUMN) if sum(columns[index][1] for index in block) <= COLUMN else ("table*", PAGE)
        room = HEIGHT - CAPTION_LINE * (1 + len(full) * 5 // width)
        per_float = max(room // (ROW * (1 + stacked)), 10)
        for start in range(0, len(body), per_float):
            text = f"{table.title}, continued. {setup}" if floats else full
            name = f"{label}-{len(floats) + 1}" if floats else label
            lines = [
                rf"\begin{{{kind}}}[tp]",
                r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
                rf"\caption{{{escape(text)}}}\label{{tab:{name}}}\smallskip",
                rf"\begin{{tabular}}{{{''.join('r' if numeric[index] else 'l' for index in block)}}}",
                r"\toprule",
                header,
                r"\midrule",
                *body[start : start + per_float],
                r"\bottomrule",
                r"\end{tabular}",
                rf"\end{{{kind}}}",
            ]
            floats.append("\n".join(lines) + "\n")
    return ("\\clearpage\n" if len(floats) > 2 else "").join(floats)


def _column(column: Column, stacked: bool) -> tuple[list[str], float]:
    """Return a column's heading and cells, and about how wide it is."""
    if not column.is_numeric:
        texts = [column.heading, *(cell.text for cell in column.cells)]
        return list(map(escape, texts)), PADDING + SCRIPT * max(map(len, texts))
    cells, width = [], 0.0
    for cell in column.cells:
        value, rest = cell.value, cell.rest.strip()
        sizes = SCRIPT * len(value), TINY * len(rest)
        width = max(width, max(sizes) if stacked else sum(sizes))
        value, rest = (escape(part).replace("-", "$-$") for part in (value, rest))
        value = rf"\textbf{{{value}}}" if cell.is_best else value
        small = rf"{{\tiny {rest}}}"
        cells.append(value if not rest else _stack([value, small], "t") if stacked else f"{value} {small}")
    lines = [""]
    for word in re.split(r"(?<=[ _+])", column.heading):  # wrapped, or it would set the column's width
        if lines[-1] and SCRIPT * len(lines[-1] + word) > width:
            lines.append("")
        lines[-1] += word
    lines = [line.strip() for line in lines]
    return [_stack(list(map(escape, lines)), "b"), *cells], PADDING + max(width, SCRIPT * max(map(len, lines)))


def _stack(lines: list[str], anchor: str) -> str:
    inner = r"\\".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}r@{{}}}}{inner}\end{{tabular}}" if len(lines) > 1 else inner


def _blocks(widths: list[float], numeric: list[bool]) -> list[list[int]]:
    """Share the columns among as few pages' widths as hold them. Each block repeats those that name the rows."""
    names = list(range(max(1, [*numeric, True].index(True))))
    blocks = [list(names)]
    for index in range(len(names), len(widths)):
        if blocks[-1] != names and sum(widths[i] for i in blocks[-1]) + widths[index] > PAGE:
            blocks.append(list(names))
        blocks[-1].append(index)
    return blocks


def escape(text: str) -> str:
    return "".join(map(_escape_character, printable(text)))


@cache
def _escape_character(char: str) -> str:
    if char in ESCAPES or char.isascii():
        return ESCAPES.get(char, char)
    if char <= "\u017f" and LATIN_ACCENTED.fullmatch(unicodedata.normalize("NFD", char)):
        return char
    # pdfLaTeX stops at a character that it has no font for; XeLaTeX and LuaLaTeX can set it.
    return rf"\ifdefined\Umathchar {char}\else{{[}}U+{ord(char):04X}{{]}}\fi{{}}"
