"""List the jobs under some folders: what varies, how far each has got, its age, and which are superseded."""

from __future__ import annotations

import argparse
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from analysis.compare.grouping import separate
from analysis.compare.groups import Group
from analysis.errors import InputError
from analysis.load.jobs import read
from analysis.load.runs import Run
from analysis.load.search import find
from analysis.render.formats import to_terminal
from analysis.render.table import Table
from analysis.wording import counted, printable
from records.format import JOB_FILE

ONLY_IF_VARYING = ("setup", "scenes", "disturbance", "latency", "differs")
DEFAULTS = ("none", "test")
UNITS = (("d", 86_400), ("h", 3600), ("min", 60))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m analysis.jobs", description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[Path("runs")], help="where to look (default: runs)")
    roots = parser.parse_args(argv).folders
    notes: list[str] = []

    def leave_out(error: Exception) -> None:
        notes.append(f"Left out: {error}")

    try:
        runs = read(find(roots, leave_out)[JOB_FILE], notes, leave_out)
        if not runs and not notes:
            raise InputError(f"no jobs under {', '.join(map(str, roots))}: looked for {JOB_FILE}")
    except (InputError, OSError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 2
    if runs:
        print(_listing(separate(runs, [])))
    for note in notes:
        print(printable(note))
    return 0


def _listing(groups: Sequence[Group]) -> str:
    data = pd.DataFrame([_row(group, run) for group in groups for run in group.runs]).drop_duplicates("folder")
    constant = tuple(name for name in ONLY_IF_VARYING if data[name].nunique(dropna=False) == 1)
    first = data.iloc[0]
    shared = [f"{name} {first[name]}" for name in constant if pd.notna(first[name]) and first[name] not in DEFAULTS]
    title = ", ".join([counted(len(data), "job"), *shared])
    return to_terminal(Table("jobs", title, "", data, hidden=constant))


def _row(group: Group, run: Run) -> dict[str, str | None]:
    conditions, here = group.conditions, Path.cwd().resolve()
    states = {"unfinished": not run.finished, "superseded": run.superseded or run.older}
    return {
        "setup": run.setup,
        "scenes": "validation" if run.is_validation else "test",
        "task": run.task,
        "rule": run.label,
        "disturbance": conditions.disturbance,
        "latency": f"{conditions.mode_label} {conditions.latency}" if conditions.latency else "none",
        "differs": group.differs or None,
        "episodes": f"{len(run.episodes)} of {run.requested}",
        "state": ", ".join(name for name, holds in states.items() if holds) or "done",
        "age": _age(time.time() - run.created),
        "folder": ", ".join(str(path.relative_to(here) if path.is_relative_to(here) else path) for path in run.folders),
    }


def _age(seconds: float) -> str:
    return next((f"{seconds // size:.0f} {unit}" for unit, size in UNITS if seconds >= size), "0 min")


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a terminal may lack a name's letters
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly under `| head`
    sys.exit(main())
