"""Play an episode of one or two jobs again, say whether it came out the same, and draw it.

python -m runners.show runs/starter-place_shoe-pace-ID 6
python -m runners.show runs/starter-place_shoe-pace-ID runs/starter-place_shoe-fixed_h10-ID 6 --no-video
"""

from __future__ import annotations

import argparse
import gc
import sys
from collections.abc import Sequence
from pathlib import Path

from runners.cli.command import add_overrides, guarded, overrides_of


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m runners.show",
        usage="%(prog)s JOB_FOLDER [JOB_FOLDER] N [NAME=VALUE ...] [--out DIR] [--no-video]",
        description=f"{__doc__}\nN is the episode, counted from 0.",
        formatter_class=argparse.RawTextHelpFormatter,
    )
    add_overrides(parser)
    parser.add_argument("--out", type=Path, default=Path("shown"), metavar="DIR", help="default: shown")
    parser.add_argument("--no-video", action="store_true", help="draw only the figures")
    arguments = parser.parse_intermixed_args(argv)
    words = arguments.overrides
    count = next((count for count in (1, 2) if words[count:] and words[count].isdecimal()), 0)
    if not count:
        parser.error("name one or two job folders, and then an episode's number, counted from 0")
    arguments.jobs, arguments.episode = [Path(word).absolute() for word in words[:count]], int(words[count])
    arguments.overrides, arguments.out = words[count + 1 :], arguments.out.absolute()
    if not next(path for path in (arguments.out, *arguments.out.parents) if path.exists()).is_dir():
        parser.error(f"--out needs a folder, which {arguments.out} cannot be")
    return guarded(lambda: _show(arguments))


def _show(arguments: argparse.Namespace) -> int:
    # Imported only now that nothing is known to shadow our packages.
    import records
    from analysis.timeline import missed_push, write_scene, write_timeline
    from runners.cli.replay import Stored, play_again

    stored = [Stored.read(folder, arguments.episode) for folder in arguments.jobs]
    replays = play_again(stored, overrides_of(arguments), video=not arguments.no_video)
    names = [
        one.folder.resolve().name if replay.job.id == one.job.id else replay.job.folder_name
        for one, replay in zip(stored, replays, strict=True)
    ]
    for name, replay in zip(names, replays, strict=True):
        stem, episode = arguments.out / f"{name}-{arguments.episode}", replay.result.episode
        if remark := missed_push(replay.job, episode):
            print(f"{replay.job.rule}: {remark}")
        if replay.result.chunks:
            records.write_atomically(chunks := Path(f"{stem}.npz"), replay.result.chunks)
            write_timeline(replay.job, episode, chunks, Path(f"{stem}.png"))
            print(f"Timeline: {stem}.png")
    stem = arguments.out / f"{'-vs-'.join([names[0], *(replay.job.id for replay in replays[1:])])}-{arguments.episode}"
    drawn = [(replay.job, replay.result.episode, replay.result.track) for replay in replays]
    titles = write_scene(drawn, Path(f"{stem}-scene.png"))
    print(f"Scene: {stem}-scene.png")
    if videos := [replay.result.video for replay in replays if replay.result.video]:
        from runners.episode.video import side_by_side

        records.write_atomically(Path(f"{stem}.mp4"), side_by_side(videos, titles) if videos[1:] else videos[0])
        print(f"Video: {stem}.mp4")
    return 0 if all(replay.is_same for replay in replays) else 1


if __name__ == "__main__":
    gc.set_threshold(50_000)  # or collecting would take a fifth of the time to import the simulator and Matplotlib
    sys.exit(main())
