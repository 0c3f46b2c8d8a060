"""Draw one episode of a job. See docs/analysis.md."""

from __future__ import annotations

from pathlib import Path

import records
from analysis.compare.captions import caption, caveat
from analysis.load.settings import flatten
from analysis.render.canvas import render, styled
from analysis.studies.rollout import drawing_of, missed_push
from analysis.wording import joined

__all__ = ["missed_push", "write_timeline"]


def write_timeline(job: records.Job, episode: records.Episode, chunks: Path, out: Path) -> None:
    """Write an episode's timeline to `out` as a PNG. Raise InputError if `chunks` is not that episode's `.npz`."""
    drawing = drawing_of(job, episode, Path(chunks), job.rule)
    with styled():
        png, _ = render(
            drawing.draw(), drawing.title, joined(caption(job.setup, flatten(job.settings)), caveat(job.setup))
        )
    records.write_atomically(Path(out), png)
