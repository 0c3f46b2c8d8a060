"""Where does the reference rule cut? The horizons that it selected, and one of its episodes tick by tick."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

import records
from analysis.compare import kinds
from analysis.compare.conditions import is_pushed
from analysis.compare.groups import Group
from analysis.errors import InputError
from analysis.load.runs import Run
from analysis.load.settings import Settings, flatten
from analysis.render import plots, timeline
from analysis.render.canvas import BLUE, VERMILION, canvas
from analysis.render.table import Caveats, Drawing
from analysis.studies import Evidence
from analysis.wording import joined
from pace.timing import Latency
from records.horizons import ran_as, with_ran_as

PLACE = 40
IDEAL_DECISIONS = 7  # for an episode that is easy to read


def of_group(group: Group, evidence: Evidence) -> Iterator[Drawing]:
    runs = list(group.by_rule[group.reference].values())
    adaptive = [run for run in runs if run.horizons and not kinds.fixed_horizon(run.settings)]
    if adaptive and evidence.draws_everything(group):
        yield Drawing("horizons", f"Horizons that {group.reference} selected", partial(_draw_horizons, adaptive))
    variants = [run for run in group.runs if kinds.is_pace(run) and kinds.is_pace(runs[0])]
    found = _pick(runs) or _pick(variants)
    if found:
        run, index, path = found
        folder = next(folder for folder in run.folders if folder in path.parents)
        for episode in records.read_episodes(folder):
            if episode.episode == index:
                yield drawing_of(records.read_job(folder), episode, path, run.rule)
    elif kinds.is_custom(runs[0]):
        yield Drawing("timeline", "", partial(_refuse, group.reference))


def drawing_of(job: records.Job, episode: records.Episode, chunks: Path, rule: str) -> Drawing:
    settings = flatten(job.settings)
    label = with_ran_as(rule, ran_as(kinds.fixed_horizon(settings), episode.horizons))
    title = f"One rollout: {job.task}, {label}, episode {episode.episode}: {outcome(episode)}"
    latency = latency_of(settings)
    draw = partial(timeline.draw, episode, chunks, latency, kinds.valley_options(settings), "filter.name" in settings)
    return Drawing("timeline", joined(title, missed_push(job, episode), by=". "), draw)


def latency_of(settings: Settings) -> Latency:
    return Latency(settings.get("latency.steps", 0), settings.get("latency.mode", "wait"))


def outcome(episode: records.Episode) -> str:
    return (episode.failure or episode.termination).replace("_", " ")


def missed_push(job: records.Job, episode: records.Episode) -> str:
    """Return a sentence if the job asks for a push and this episode had none."""
    missed = is_pushed(flatten(job.settings)) and not episode.events
    return "No push happened: it was skipped as unsafe, or the episode ended first." if missed else ""


def _pick(runs: Sequence[Run]) -> tuple[Run, int, Path] | None:
    """Return an episode whose chunks were saved: if it can, a success with an event and few enough decisions."""
    ranks = {}
    for run in runs:
        saved = run.saved(records.chunks_path)
        for row in run.episodes.itertuples() if saved else ():
            if row.episode in saved and row.decisions:
                rank = not row.success, not row.disturbed, abs(row.decisions - IDEAL_DECISIONS)
                ranks[run, row.episode, saved[row.episode]] = *rank, run.task, run.rule, row.episode
    return min(ranks, key=ranks.__getitem__, default=None)


def _refuse(rule: str) -> Figure:
    raise InputError(f"{rule} saved no chunks. Sweep it with save_chunks=1.")


def _draw_horizons(runs: Sequence[Run]) -> Figure:
    """Draw a histogram for each run, one under the other."""
    figure = canvas(6.5, 0.8 + len(runs) * np.clip(5 / len(runs), 0.25, 0.6))
    axes = figure.add_subplot()
    longest = max(max(run.horizons) for run in runs)
    edges, outlines = np.linspace(0.5, longest + 0.5, min(longest, 100) + 1), []
    for row, run in enumerate(runs):
        counts = np.histogram(list(run.horizons), edges, weights=list(run.horizons.values()))[0]
        heights = np.r_[0, np.repeat(counts / counts.max(), 2), 0]
        outlines.append(np.column_stack([np.repeat(edges, 2), row + 0.45 - 0.85 * heights]))
    axes.add_collection(PolyCollection(outlines, color=BLUE, linewidth=0.5))
    means = [run.means["selected_horizon"] for run in runs]
    axes.plot(means, np.arange(len(runs)) + 0.3, "D", color=VERMILION, markeredgecolor="white")
    plots.name_rows(axes, [plots.short(run.task) + Caveats(unfinished=not run.finished).mark for run in runs])
    axes.set_xlabel("Selected horizon. Each row is scaled to its tallest bar; ◆ marks its mean.")
    return figure
