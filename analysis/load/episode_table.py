"""Another evaluator's table with one row per episode. Episodes are paired by their scene's seed."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from analysis.errors import InputError
from analysis.load import sheets
from analysis.load.episodes import from_rows
from analysis.load.runs import Run
from analysis.load.settings import flatten
from analysis.wording import listed

COLUMNS = sheets.Columns(
    required={
        "task": ("task", "task_name"),
        "rule": ("rule", "method"),
        "scene_seed": ("scene_seed", "episode_seed", "seed"),
        "success": ("success",),
    },
    optional={
        "setting": ("setting", "task_config"),
        "policy": ("policy", "model"),
        "repeat": ("repeat",),
        "steps": ("steps",),
        "calls": ("calls", "queries", "policy_calls"),
    },
    hint="A sheet of real-robot trials, which have no seeds, goes after --trials.",
)
CELL = ("setting", "policy", "task", "rule")
# Spreadsheets add decimals or group thousands. "1.000" could be either, and is refused.
WHOLE_NUMBER = re.compile(r"\+?(\d{1,15}|\d{1,3}([ ,.'\u2019])\d{3}(?:\2\d{3}){1,3})(?:[.,]0{1,2})?")
SCIENTIFIC = re.compile(r"(\d)[.,](\d{1,14})e\+?(\d\d?)")


def looks_like_one(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.readline(4096).decode(errors="replace").lower()
    cells = [cell.strip('" \ufeff\r\n') for cell in re.split(f"[{sheets.DELIMITERS}]", header)]
    return {"scene_seed", "success"} <= COLUMNS.find(cells).keys()


def read(paths: Sequence[Path], notes: list[str]) -> list[Run]:
    """Read each table as an experiment of its own: nothing says that two files' seeds mean the same scenes."""
    runs: list[Run] = []
    names = Counter(path.name for path in paths)
    for path in paths:
        with sheets.naming(path):
            rows, unread = sheets.read_sheet(path, COLUMNS)
            runs += _runs(path, path.name if names[path.name] == 1 else str(path), rows)
        if unread:
            notes.append(f"Columns of {path.name} that were not read: {listed(unread, most=20)}.")
    return runs


def _runs(path: Path, name: str, rows: dict[int, dict[str, str]]) -> Iterator[Run]:
    cells: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    seen: dict[tuple[Any, ...], int] = {}
    filled = [column for column in CELL if any(row[column] for row in rows.values())]
    for number, row in rows.items():
        if empty := [column for column in filled if not row[column]]:
            raise InputError(f"row {number} has no {empty[0]}, though other rows do")
        cell = tuple(row[column].rstrip(".") for column in CELL)
        scene, repeat, steps, calls = (_whole(row, name, number) for name in ("scene_seed", "repeat", "steps", "calls"))
        if (first := seen.setdefault((*cell, scene, repeat or 0), number)) != number:
            raise InputError(
                f"rows {first} and {number} both have seed {scene} for {row['task']}, {row['rule']}. Give each scene "
                "its own seed, and number a scene's reruns in a column 'repeat' or name conditions in 'setting'"
            )
        measured = {"success": sheets.outcome(row["success"], number), "steps": steps, "calls": calls}
        cells[cell].append({"episode": len(cells[cell]), "scene": scene, "repeat": repeat or 0, **measured})
    for (setting, policy, task, rule), episodes in cells.items():
        settings = {"recorded_by": f"the table {name}", "setting": setting or None, "policy": {"name": policy or None}}
        frame = from_rows(episodes, path)
        yield Run("table", task, rule, flatten(settings), frame, len(frame), finished=True, folders=(path.parent,))


def _whole(row: dict[str, str], column: str, number: int) -> int | None:
    if not row[column]:
        return None
    if (found := SCIENTIFIC.fullmatch(row[column])) and len(found[2]) == int(found[3]):  # no digit was rounded away
        return int(found[1] + found[2])
    if not (found := WHOLE_NUMBER.fullmatch(row[column])):
        raise InputError(f"row {number} has {column} {row[column]!r}; write a whole number in plain digits")
    return int(re.sub(r"\D", "", found[1]))
