"""Rebuild every table and figure from saved episodes. See docs/analysis.md."""

from __future__ import annotations

import argparse
import gc
import signal
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

from analysis.contents import build_sections
from analysis.errors import InputError
from analysis.load.robotwin import EPISODES
from analysis.load.trials import read_trials
from analysis.render.files import PAGE, ReportFolder
from analysis.render.formats import to_terminal
from analysis.render.output import write_report
from analysis.render.section import Section
from analysis.results import Results, load
from analysis.studies import RESOLVE
from analysis.wording import joined, printable
from records import RecordError

MAX_ASSUMED_EPISODES = 100_000


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    if not (args.results or args.trials or args.published):
        parser.error("name a folder of results (before any --rules), or give --trials or --published")
    if not all(0.01 <= points <= 100 for points in args.resolve):
        parser.error("--resolve takes percentage points from 0.01 to 100")
    if not 1 <= args.assume_episodes <= MAX_ASSUMED_EPISODES:
        parser.error(f"--assume-episodes takes a number from 1 to {MAX_ASSUMED_EPISODES:,}")
    try:
        out = ReportFolder(args.out, inputs=filter(None, [*args.results, args.trials]))
        trials = read_trials(args.trials) if args.trials else None
        results = load(args.results, assume_episodes=args.assume_episodes) if args.results else Results()
        notes = list(results.notes)
        options = {
            "reference": args.reference,
            "rules": args.rules,
            "resolve": args.resolve,
            "all_figures": args.all_figures,
        }
        sections = build_sections(results, notes, trials=trials, with_published=args.published, **options)
        write_report(sections, notes, out, draw=not args.no_figures)
    except (InputError, RecordError, OSError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 2
    summaries = [_summary(section) for section in sections if not section.folded]
    where = f"Wrote {args.out / PAGE}, with the tables beside it."
    print(joined(*summaries, "\n".join(map(printable, notes)), where, by="\n\n"))
    return 0


def _summary(section: Section) -> str:
    blocks = ["\n".join(map(_paragraph, section.findings))]
    for table in section.tables:
        if table.prominent:
            parts = [to_terminal(part) for part in table.parts or [table] if part.prominent]
            blocks.append("\n\n".join(parts) + "\n" + _paragraph(table.caption))
    heading = _paragraph(f"== {section.title}. {section.full_caption}")
    return joined(heading, *blocks, by="\n\n") if any(blocks) else ""


def _paragraph(text: str) -> str:
    return textwrap.fill(printable(text), 110)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m analysis.report", description=__doc__)
    add = parser.add_argument
    add("results", nargs="*", type=Path, help="folders of results, or CSV or xlsx tables with one row per episode")
    add("--out", type=Path, default=Path("report"), metavar="DIR", help="where to write (default: report)")
    add("--trials", type=Path, metavar="FILE", help="a CSV or xlsx sheet of real-robot trials")
    add("--published", action="store_true", help="tabulate the published figures, in a section of their own")
    add("--reference", metavar="RULE", help="the rule to compare the others with (default: your own, or pace)")
    add("--rules", nargs="+", default=[], metavar="RULE[=NAME]", help="the rules to show, in order, and their names")
    add(
        "--assume-episodes",
        type=int,
        default=EPISODES,
        metavar="N",
        help="the episodes behind a _result.txt that has no videos beside it (default: %(default)s)",
    )
    add("--resolve", nargs="+", type=float, default=RESOLVE, metavar="POINTS", help="differences to plan for")
    figures = parser.add_mutually_exclusive_group().add_argument
    figures("--no-figures", action="store_true", help="write only the tables and the page")
    figures("--all-figures", action="store_true", help="draw the figures that a large report leaves out")
    return parser


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a terminal may lack † or a name's letters
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly under `| head`
    gc.freeze()  # or every full collection would walk all that pandas and Matplotlib have imported
    gc.set_threshold(50_000)  # and a figure makes that many objects, none of which is garbage until it is saved
    sys.exit(main())
