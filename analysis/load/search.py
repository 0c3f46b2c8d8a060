"""Find and read every result under some folders."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from analysis.errors import InputError
from analysis.load import authors, episode_table, jobs, robotwin
from analysis.load.runs import Run
from records.format import EPISODES_FILE, JOB_FILE

MARKERS = (JOB_FILE, authors.METADATA_FILE, EPISODES_FILE)  # a folder is of the first kind that it holds
RESULT, TABLE, UNNAMED_TABLE = "result", "table", "unnamed table"


def read_all(roots: list[Path], assume_episodes: int, notes: list[str]) -> list[Run]:
    found = find(roots, on_error=_raise)
    for path in found[UNNAMED_TABLE]:
        notes.append(f"Left out: {path} looks like an episode table. Name the file to read it.")
    for folder in found[EPISODES_FILE]:
        if (folder / EPISODES_FILE).stat().st_size:  # an empty one is a job that is just starting
            notes.append(f"Left out: {folder} has episodes but no {JOB_FILE} or {authors.METADATA_FILE}.")
    runs = jobs.read(found[JOB_FILE], notes, on_error=_raise)
    runs += authors.read(found[authors.METADATA_FILE], notes)
    runs += robotwin.read(found[RESULT], assume_episodes, notes)
    runs += episode_table.read(found[TABLE], notes)
    if not runs:
        looked = f"looked for {JOB_FILE}, the authors' {authors.METADATA_FILE} and RoboTwin's _result.txt."
        raise InputError(" ".join([f"no results under {', '.join(map(str, roots))}: {looked}", *notes]))
    return runs


def find(roots: list[Path], on_error: Callable[[Exception], None]) -> dict[str, list[Path]]:
    """Return result folders by their marker, and result files by their kind. None is listed twice."""
    found: dict[str, set[Path]] = defaultdict(set)
    visited = set()
    for root in roots:
        if not root.exists():
            raise InputError(f"{root} does not exist")
        if root.is_file() and root.name not in MARKERS:
            found[RESULT if robotwin.FILE_NAME.fullmatch(root.name) else TABLE].add(root.resolve())
            continue
        top = root if root.is_dir() else root.parent
        for name, children, files in os.walk(top.absolute(), onerror=on_error, followlinks=True):
            real = Path(name).resolve()
            if real in visited:
                children.clear()
                continue
            visited.add(real)
            children[:] = sorted(child for child in children if not child.startswith("."))
            markers = [marker for marker in MARKERS if marker in files]
            if markers:
                found[markers[0]].add(real)
            found[RESULT].update(real / file for file in files if robotwin.FILE_NAME.fullmatch(file))
            tables = (real / file for file in files if file.lower().endswith(".csv"))
            found[UNNAMED_TABLE].update(filter(episode_table.looks_like_one, tables))
    found[UNNAMED_TABLE] -= found[TABLE]
    return defaultdict(list, {kind: sorted(paths) for kind, paths in found.items()})


def _raise(error: Exception) -> None:
    raise error
