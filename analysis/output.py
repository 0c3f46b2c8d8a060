"""Write a report's files: tables, figures and the page that shows them all."""

from __future__ import annotations

import base64
import io
import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import matplotlib
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from analysis import figures, formats, timeline
from analysis.runs import InputError
from analysis.sections import Section
from records import video_path

PAGE, LISTING = "index.html", ".report-files"
DPI = 130
OPEN_ROWS = 60  # longer tables start folded


def write_report(sections: Sequence[Section], notes: Sequence[str], out: Path, *, draw: bool = True) -> list[str]:
    """Write everything under `out`, and return `notes` with any that arose on the way."""
    notes = list(notes)
    files: dict[Path, bytes] = {}
    shown = []
    for section in sections:
        labels = {"setup": section.setup} if section.setup else {}
        if section.group:
            labels["group"] = section.group.name
        for table in section.tables:
            stem = Path(section.folder, table.name)
            files[stem.with_suffix(".csv")] = formats.to_csv(table, labels).encode()
            files[stem.with_suffix(".md")] = formats.to_markdown(table, section.caption).encode()
            files[stem.with_suffix(".tex")] = formats.to_latex(table, section.caption).encode()
        images: dict[str, list[dict[str, str]]] = {}
        with matplotlib.rc_context(figures.STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables still spell such a name
            for under, name, title, figure in _figures(section, notes) if draw else ():
                figures.add_heading(figure, title, section.caption)
                png, pdf = _render(figure)
                files[Path(section.folder, f"{name}.png")], files[Path(section.folder, f"{name}.pdf")] = (png, pdf)
                images.setdefault(under, []).append({"title": title, "png": base64.b64encode(png).decode()})
        shown.append({"section": section, "images": images, "videos": _videos(section, out)})
    files[Path(PAGE)] = _page(shown, notes).encode(errors="replace")
    _replace_files(out, files)
    return notes


def _figures(section: Section, notes: list[str]) -> Iterator[tuple[str, str, str, Figure]]:
    """Yield each figure with the table that it stands under (or ""), its file name and its title."""
    for table in section.tables:
        name, title, costs = table.name, table.title, table.name in ("cost", "rivals")
        if costs:
            tasks = f"mean over {table.data['tasks'].iloc[0]} tasks".replace("mean over 1 tasks", "on one task")
            name, title = f"{table.name}_queries", f"Success against policy queries, {tasks}"
        if figure := figures.draw_table(table):
            yield table.name, name, title, figure
        if costs and (figure := figures.draw_smoothness(table.data)):
            yield table.name, f"{table.name}_smoothness", f"Smoothness at a nominal 50 Hz, {tasks}", figure
    if section.group is None:
        return
    if runs := [run for run in section.group.by_rule.get("pace", {}).values() if run.horizons]:
        yield "", "horizons", "Horizons that PACE selected", figures.draw_horizons(runs)
    if rollout := timeline.pick_rollout(section.group.runs):
        run, episode = rollout
        try:
            figure = timeline.draw_timeline(run, episode)
        except InputError as error:
            notes.append(f"No timeline: {error}")
        else:
            yield "", "timeline", f"One rollout: {run.task}, {run.rule}, episode {episode}", figure


def _render(figure: Figure) -> tuple[bytes, bytes]:
    png, pdf = io.BytesIO(), io.BytesIO()
    # Laid out once, here: a figure with its own layout engine is drawn twice for every file.
    figure.set_dpi(DPI)
    ConstrainedLayoutEngine().execute(figure)
    figure.savefig(png, format="png", dpi=DPI, metadata={"Software": None})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()


def _videos(section: Section, out: Path) -> list[dict[str, Any]]:
    jobs = []
    for run in section.group.runs if section.group else ():
        if not video_path(run.folder, 0).parent.is_dir():
            continue
        links = [
            {"episode": episode, "success": success, "href": quote(os.path.relpath(path, out.resolve()))}
            for episode, success in sorted(zip(run.episodes["episode"], run.episodes["success"], strict=True))
            if (path := video_path(run.folder, episode)).exists()
        ]
        if links:
            jobs.append({"task": run.task, "rule": run.rule, "links": links})
    return jobs


def _page(shown: list[dict[str, Any]], notes: list[str]) -> str:
    loader = jinja2.PackageLoader("analysis", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.get_template("page.html").render(parts=shown, notes=notes, formats=formats, open_rows=OPEN_ROWS)


def _replace_files(out: Path, files: dict[Path, bytes]) -> None:
    """Write `files`, and remove those of an earlier report that would now pass for current ones."""
    listing = out / LISTING
    earlier = set(listing.read_text(encoding="utf-8").splitlines()) if listing.exists() else set()
    current = sorted(path.as_posix() for path in files)
    for path, content in files.items():
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (out / path).write_bytes(content)
    for name in earlier.difference(current):
        if (stale := (out / name).resolve()).is_relative_to(out.resolve()) and stale.is_file():
            stale.unlink()
    listing.write_text("\n".join(current) + "\n", encoding="utf-8")
