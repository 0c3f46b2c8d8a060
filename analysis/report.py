"""Rebuild every table and figure from saved episodes. See docs/analysis.md."""

from __future__ import annotations

import argparse
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

from analysis import formats
from analysis.differences import RESOLVE
from analysis.output import PAGE, write_report
from analysis.results import Results, load
from analysis.runs import InputError
from analysis.sections import Section, build_sections
from analysis.trials import read_trials
from records import RecordError

PRINTED = ("main", "differences", "real_robot")


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    if not (args.results or args.trials or args.published):
        parser.error("name a folder of results, or give --trials or --published")
    if not all(0.01 <= points <= 100 for points in args.resolve):
        parser.error("--resolve takes percentage points from 0.01 to 100")
    try:
        if args.out.exists() and not args.out.is_dir():
            raise InputError(f"--out needs a folder, and {args.out} is a file")
        trials = read_trials(args.trials) if args.trials else None
        results = load(*args.results) if args.results else Results()
        sections = build_sections(
            results, trials=trials, with_published=args.published, reference=args.reference, resolve=args.resolve
        )
        notes = write_report(sections, results.notes, args.out, draw=not args.no_figures)
    except (InputError, RecordError, OSError) as error:
        print(f"error: {formats.printable(str(error))}", file=sys.stderr)
        return 2
    blocks = [block for section in sections for block in _summary(section)]
    blocks += ["\n".join(map(formats.printable, notes)), f"Wrote {args.out / PAGE}, with the tables beside it."]
    print("\n\n".join(filter(None, blocks)))
    return 0


def _summary(section: Section) -> list[str]:
    blocks = []
    for table in section.tables:
        if table.name in PRINTED:
            note = textwrap.fill(formats.printable(formats.caption(table, "")), 110)
            blocks.append(f"{formats.to_terminal(table)}\n{note}")
    return [formats.printable(f"== {section.title}. {section.caption}"), *blocks] if blocks else []


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m analysis.report", description=__doc__)
    add = parser.add_argument
    add("results", nargs="*", type=Path, help="folders with jobs, the authors' runs or _result.txt files")
    add("--out", type=Path, default=Path("report"), metavar="DIR", help="where to write (default: report)")
    add("--trials", type=Path, metavar="FILE", help="a CSV or xlsx sheet of real-robot trials")
    add("--published", action="store_true", help="tabulate the published figures, in a section of their own")
    add("--reference", metavar="RULE", help="the rule to compare the others with (default: pace)")
    add("--resolve", nargs="+", type=float, default=RESOLVE, metavar="POINTS", help="differences to plan for")
    add("--no-figures", action="store_true", help="write only the tables and the page")
    return parser


if __name__ == "__main__":
    sys.exit(main())
