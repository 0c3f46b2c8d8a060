"""Tables as CSV, Markdown, LaTeX and terminal text. Names that users chose stay plain text in each."""

from __future__ import annotations

import re
import unicodedata

import pandas as pd

from analysis.table import P_VALUES, Table

LATEX_ROWS = 50  # to a float, so that long tables need no package beyond booktabs
LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*`"},  # after \\ or ! these would be read as markup
    **{char: f"${char}$" for char in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\texttt{\char34}",
    "†": r"\dag{}",
    "ρ": r"$\rho$",
    "π": r"$\pi$",
    "ß": r"\ss{}",
}
LATIN_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")


def printable(text: str) -> str:
    """Put a space for each line break or control character."""
    return "".join(char if char.isprintable() else " " for char in text)


def caption(table: Table, setup: str) -> str:
    unfinished = "finished" in table.data and not table.data["finished"].all()
    return " ".join(filter(None, [setup, table.note, "† Unfinished." if unfinished else ""]))


def is_numeric(view: pd.DataFrame) -> list[bool]:
    """Say for each column whether it holds figures, which are set flush right."""
    return [all(re.match(r"$|[-+<]?\d|†", cell) for cell in column) for column in view.to_numpy().T]


def to_csv(table: Table, labels: dict[str, str]) -> str:
    """Return the numbers, with `labels` as further constant columns."""

    def cell(value: object, name: str) -> object:
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return f"{value:.3g}" if name in P_VALUES else repr(round(round(value, 9), 4) + 0.0)
        if isinstance(value, str):  # a spreadsheet would run a cell that starts like a formula
            return re.sub(r"^(?=\s*[=+@-])", "'", printable(value))
        return value

    data = table.data.assign(**labels).astype(object)
    cells = {name: [cell(value, name) for value in data[name]] for name in data}
    return pd.DataFrame(cells).to_csv(index=False, lineterminator="\n")


def to_markdown(table: Table, setup: str) -> str:
    def escape(text: str) -> str:
        # An underscore inside a word, and a bracket that no parenthesis follows, are not markup.
        return re.sub(r"[\\`*<>|&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=\()", r"\\\g<0>", printable(text))

    header, *body = ("| " + " | ".join(map(escape, row)) + " |" for row in _rows(table))
    rule = "|" + "|".join("--:" if numeric else ":--" for numeric in is_numeric(table.view)) + "|"
    return "\n".join([f"### {escape(table.title)}", "", escape(caption(table, setup)), "", header, rule, *body, ""])


def to_latex(table: Table, setup: str) -> str:
    """Return `table` floats that need only `\\usepackage{booktabs}`."""
    names, *rows = _rows(table)
    numeric = is_numeric(table.view)
    # Headings of several words are stacked, or they would set the width of their columns.
    header = " & ".join(
        r"\shortstack[r]{" + r"\\".join(map(_latex, name.split(" ", 1))) + "}" if right else _latex(name)
        for name, right in zip(names, numeric, strict=True)
    )
    body = [
        " & ".join(
            _latex(cell).replace("-", "$-$") if right else _latex(cell)
            for cell, right in zip(row, numeric, strict=True)
        )
        for row in rows
    ]
    floats = []
    for start in range(0, len(body), LATEX_ROWS):
        # A last few rows, such as the mean under 50 tasks, stay with the rest.
        stop = len(body) if len(body) - start <= LATEX_ROWS + 4 else start + LATEX_ROWS
        text = f"{table.title}, continued. {setup}" if start else f"{table.title}. {caption(table, setup)}"
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\scriptsize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_latex(text)}}}\smallskip",
            rf"\begin{{tabular}}{{{''.join('r' if right else 'l' for right in numeric)}}}",
            r"\toprule",
            header + r" \\",
            r"\midrule",
            *(line + r" \\" for line in body[start:stop]),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
        floats.append("\n".join(lines) + "\n")
        if stop == len(body):
            break
    return "\\clearpage\n".join(floats)


def _latex(text: str) -> str:
    def escape(char: str) -> str:
        if char in LATEX or char.isascii():
            return LATEX.get(char, char)
        if char <= "\u017f" and LATIN_ACCENTED.fullmatch(unicodedata.normalize("NFD", char)):
            return char
        # pdfLaTeX stops at a character that it has no font for; XeLaTeX and LuaLaTeX can set it.
        return rf"\ifdefined\Umathchar {char}\else{{[}}U+{ord(char):04X}{{]}}\fi{{}}"

    return "".join(map(escape, printable(text)))


def to_terminal(table: Table) -> str:
    rows = [list(map(printable, row)) for row in _rows(table)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = [">" if numeric else "<" for numeric in is_numeric(table.view)]
    lines = ["  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows]
    return "\n".join([printable(table.title), *lines])


def _rows(table: Table) -> list[list[str]]:
    return [list(table.view.columns), *table.view.to_numpy().tolist()]
