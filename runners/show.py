"""Play one of a job's episodes again, say whether it came out the same, and write its timeline and video.

python -m runners.show runs/starter-place_shoe-pace-ID 6
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from runners.cli.command import add_overrides, guarded, overrides_of


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m runners.show", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", type=Path, metavar="JOB_FOLDER")
    parser.add_argument("episode", type=int, metavar="N", help="counted from 0")
    add_overrides(parser)
    parser.add_argument("--out", type=Path, default=Path("shown"), metavar="DIR", help="default: shown")
    arguments = parser.parse_intermixed_args(argv)
    return guarded(lambda: _show(arguments))


def _show(arguments: argparse.Namespace) -> int:
    # Imported only now that nothing is known to shadow our packages.
    import records
    from analysis.timeline import missed_push, write_timeline
    from runners.cli.replay import play_again

    stem = arguments.out.absolute() / f"{arguments.job.resolve().name}-{arguments.episode}"
    job, result, is_same = play_again(arguments.job.absolute(), arguments.episode, overrides_of(arguments))
    if remark := missed_push(job, result.episode):
        print(remark)
    if result.chunks:
        records.write_atomically(chunks := Path(f"{stem}.npz"), result.chunks)
        write_timeline(job, result.episode, chunks, Path(f"{stem}.png"))
        print(f"Timeline: {stem}.png")
    if result.video:
        records.write_atomically(Path(f"{stem}.mp4"), result.video)
        print(f"Video: {stem}.mp4")
    return 0 if is_same else 1


if __name__ == "__main__":
    sys.exit(main())
