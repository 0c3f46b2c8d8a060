"""Write a report's files: tables, figures and the page that shows them all."""

from __future__ import annotations

import base64
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

import jinja2
from matplotlib.figure import Figure

from analysis import canvas, figures, formats, glossary, timeline
from analysis.across_figures import draw_across
from analysis.files import PAGE, ReportFolder
from analysis.findings import findings
from analysis.latex import to_latex
from analysis.runs import InputError
from analysis.sections import Section
from analysis.wording import counted
from records import video_path

MAX_FEATURED = 3  # sections whose findings open the page, and whose main table starts unfolded


def write_report(sections: Sequence[Section], notes: list[str], out: ReportFolder, *, draw: bool = True) -> None:
    """Write everything under `out`, and add to `notes` any that arise on the way."""
    files = {name: text.encode() for section in sections for name, text in _tables(section)}
    out.check([*files, PAGE])
    parts = []
    pooled = {group for section in sections for group in section.pools}
    said = {section: findings(section) for section in sections}
    featured = [s for s in sections if s.group not in pooled and not s.folded and said[s]][:MAX_FEATURED]
    for section in sections:
        images: dict[str, list[dict[str, str]]] = {}
        with canvas.styled():
            for under, name, title, figure in _figures(section, notes) if draw else ():
                stem = PurePosixPath(section.folder, name)
                files[f"{stem}.png"], files[f"{stem}.pdf"] = png, _ = canvas.render(figure, title, section.caption)
                image = {"title": title, "stem": str(stem), "png": base64.b64encode(png).decode()}
                images.setdefault(under, []).append(image)
        parts.append(
            {
                "section": section,
                "findings": said[section],
                "featured": section in (featured or sections[:1]),
                "labels": _meanings(section),
                "images": images,
                "videos": _videos(section, out.path),
            }
        )
    out.replace(files | {PAGE: _page(parts, notes).encode(errors="replace")})


def _meanings(section: Section) -> dict[str, str]:
    if section.compares:  # the first group has the last word, since no latency has clipped its horizons
        known = {rule: text for group in section.compares[::-1] for rule, text in glossary.meanings(group).items()}
        return {rule: known[rule] for rule in section.tables[0].data["rule"] if rule in known}
    group = section.pools[0] if section.pools else section.group
    return glossary.meanings(group) if group else {}


def _tables(section: Section) -> Iterator[tuple[str, str]]:
    labels = {"setup": section.setup} if section.setup else {}
    if section.group or section.compares:
        labels["group"] = section.folder
    for table in section.tables:
        stem = str(PurePosixPath(section.folder, table.name))
        yield f"{stem}.csv", formats.to_csv(table, labels)
        yield f"{stem}.md", formats.to_markdown(table, section.caption)
        yield f"{stem}.tex", to_latex(table, section.caption, stem.replace("/", "-"))


def _figures(section: Section, notes: list[str]) -> Iterator[tuple[str, str, str, Figure]]:
    """Yield each figure with the table that it stands under (or ""), its file name and its title."""
    compared = (
        section.folded and section.group and section.group.conditions
    )  # the section across conditions draws those
    for table in section.tables:
        if table.name in ("cost", "rivals"):
            tasks = f"over {counted(table.data['tasks'].iloc[0], 'task')}" if table.ranked else "each on its own tasks"
            if figure := figures.draw_costs(table):
                yield table.name, f"{table.name}_queries", f"Success and policy queries, {tasks}", figure
            if not compared and (figure := figures.draw_smoothness(table.data)):
                yield table.name, f"{table.name}_smoothness", f"Smoothness at a nominal 50 Hz, {tasks}", figure
        elif (not compared or table.name == "sweeps") and (figure := figures.draw_table(table) or draw_across(table)):
            yield table.name, table.name, table.title, figure
    if section.group is None:
        return
    reference = list(section.group.by_rule[section.reference].values())
    if runs := [run for run in reference if run.horizons and run.kind != "fixed"]:
        yield "", "horizons", f"Horizons that {section.reference} selected", figures.draw_horizons(runs)
    variants = [run for run in section.group.runs if run.kind == reference[0].kind == "pace"]
    if rollout := timeline.pick_rollout(reference) or timeline.pick_rollout(variants):
        run, episode = rollout
        try:
            figure = timeline.draw_saved(run, episode)
        except InputError as error:
            notes.append(f"No timeline: {error}")
        else:
            yield "", "timeline", f"One rollout: {run.task}, {run.rule}, episode {episode}", figure
    elif reference[0].is_custom:
        notes.append(f"No timeline: {section.reference} saved no chunks. Sweep it with save_chunks=1.")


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


def _page(parts: list[dict[str, Any]], notes: list[str]) -> str:
    loader = jinja2.PackageLoader("analysis", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = environment.get_template("page.html")
    return page.render(parts=parts, notes=list(dict.fromkeys(notes)), formats=formats)
