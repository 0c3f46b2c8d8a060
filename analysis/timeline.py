"""Draw one episode of a job, or the same scene under two jobs. See docs/analysis.md."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import records
from analysis.compare.captions import caption, caveat
from analysis.compare.conditions import UNDISTURBED, Conditions
from analysis.load.runs import RULE_SECTIONS
from analysis.load.settings import flatten
from analysis.render import plots, scene, timeline
from analysis.render.canvas import styled, to_png
from analysis.studies.rollout import drawing_of, latency_of, missed_push, outcome
from analysis.wording import joined, listed

__all__ = ["missed_push", "write_scene", "write_timeline"]


def write_timeline(job: records.Job, episode: records.Episode, chunks: Path, out: Path) -> None:
    """Write an episode's timeline to `out` as a PNG. Raise InputError if `chunks` is not that episode's `.npz`."""
    drawing = drawing_of(job, episode, Path(chunks), job.rule)
    with styled():
        _write(drawing.draw(), drawing.title, [job], Path(out))


def write_scene(shown: Sequence[tuple[records.Job, records.Episode, Any]], out: Path) -> list[str]:
    """Write one scene under each job, given its episode and its track, as a PNG. Return the columns' titles."""
    jobs, played = [job for job, _, _ in shown], []
    sections = dict.fromkeys(name.partition(".")[0] for name in records.differing_settings(jobs[0], jobs[-1]))
    conditions = list(map(_conditions, jobs))
    for (job, episode, track), own in zip(shown, conditions, strict=True):
        settings, name = flatten(job.settings), plots.short(job.rule)
        if conditions[0] != conditions[-1]:
            name += f", {own.name}"
        elif jobs[0].rule == jobs[-1].rule and sections:
            name += f" ({job.id})"
        spans = timeline.spans(episode, latency_of(settings))
        played.append(scene.Played(f"{name}: {outcome(episode)}", episode, spans, track))
    title = f"{jobs[0].task}, episode {shown[0][1].episode}"
    if others := [name for name in sections if name not in RULE_SECTIONS]:
        title += f". The jobs differ in {listed(others)}"
    with styled():
        _write(scene.draw(played), title, jobs, out)
    return [one.title for one in played]


def _conditions(job: records.Job) -> Conditions:
    disturbance, latency = (job.settings.get(name) or {} for name in ("disturbance", "latency"))
    return Conditions(disturbance.get("name", UNDISTURBED), latency.get("steps", 0), latency.get("mode", ""))


def _write(figure: Figure, title: str, jobs: Sequence[records.Job], out: Path) -> None:
    captions = dict.fromkeys(caption(job.setup, flatten(job.settings)) for job in jobs)
    setup = "Left: {} Right: {}".format(*captions) if len(captions) > 1 else joined(*captions)
    records.write_atomically(out, to_png(figure, title, joined(setup, caveat(jobs[0].setup))))
