"""Write a report's files: tables, figures and the page that shows them all."""

from __future__ import annotations

import base64
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

import jinja2

from analysis.errors import InputError
from analysis.render import canvas, formats
from analysis.render.files import PAGE, ReportFolder
from analysis.render.latex import to_latex
from analysis.render.section import Section
from analysis.render.table import Table


def write_report(sections: Sequence[Section], notes: list[str], out: ReportFolder, *, draw: bool = True) -> None:
    """Write everything under `out`, and add to `notes` any that arise on the way."""
    files = {name: text.encode() for section in sections for name, text in _table_files(section)}
    out.check([*files, PAGE])
    if draw:
        with canvas.styled():
            files |= {name: data for section in sections for name, data in _figure_files(section, notes)}
    notes[:] = dict.fromkeys(notes)  # several groups may give the same one
    out.replace(files | {PAGE: _page(sections, notes, files, out.path).encode(errors="replace")})


def _table_files(section: Section) -> Iterator[tuple[str, str]]:
    for table in section.tables:
        stem = section.stem(table)
        yield f"{stem}.csv", formats.to_csv(table, section.constants)
        yield f"{stem}.md", formats.to_markdown(table, section.full_caption)
        yield f"{stem}.tex", to_latex(table, section.full_caption, stem.replace("/", "-"))


def _figure_files(section: Section, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    for drawing in section.drawings:
        try:
            figure = drawing.draw()
        except InputError as error:
            notes.append(f"No {drawing.name}: {error}")
            continue
        png, pdf = canvas.render(figure, drawing.title, section.full_caption)
        yield f"{section.stem(drawing)}.png", png
        yield f"{section.stem(drawing)}.pdf", pdf


def _page(sections: Sequence[Section], notes: list[str], files: dict[str, bytes], out: Path) -> str:
    loader = jinja2.PackageLoader("analysis.render", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests["table"] = lambda exhibit: isinstance(exhibit, Table)
    environment.filters["link"] = lambda path: quote(os.path.relpath(path, out.resolve()))
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["rows"] = lambda table: zip(*(column.cells for column in table.columns), strict=True)
    page = environment.get_template("page.html")
    return page.render(sections=sections, notes=notes, files=files)
