"""One rollout, tick by tick: predicted speeds, cuts, discarded actions, latency, events and the rule's notes."""

from __future__ import annotations

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.errors import InputError
from analysis.render.canvas import BLUE, GREEN, GREY, VERMILION, canvas
from analysis.render.plots import short
from pace import Executor, Pace
from pace.context import Prediction
from pace.timing import ControlLoop, Latency
from pace_actions import END_EFFECTORS
from records import Episode

MAX_DETAILED, MAX_CUTS = 20, 80  # more queries cannot be told apart on a page
MAX_NOTES = 8
VALLEYS = ("valley at or over the threshold", "valley under it")
SHADE = "#EDEDED"
MARKS: dict[str, dict[str, Any]] = {
    "executed": {"color": BLUE, "linewidth": 1.6},
    "discarded": {"color": GREY, "linewidth": 0.8, "linestyle": "--"},
    VALLEYS[0]: {"color": VERMILION, "marker": "v", "linestyle": ""},
    VALLEYS[1]: {"color": GREY, "marker": "v", "linestyle": "", "markerfacecolor": "white", "markersize": 4},
    "cut": {"color": "black", "linewidth": 0.7, "linestyle": ":"},
    "interrupt": {"color": "#CC79A7", "linewidth": 1.0, "linestyle": "--"},
}


@dataclass(frozen=True)
class Span:
    """Where one query lies in an episode, in ticks."""

    asked: int
    origin: int
    """The tick that its chunk's first action belongs to."""
    horizon: int
    run: range
    """The indices of the chunk's actions that were executed."""


class _Recorded:
    """A rule that selects the horizons of a record."""

    def __init__(self, horizons: list[int]) -> None:
        self._horizons = iter(horizons)

    def horizon(self, chunk: np.ndarray) -> int:
        return next(self._horizons, 1)  # the episode may have ended with a query under way


def spans(episode: Episode, latency: Latency) -> list[Span]:
    """Place each query by playing the recorded horizons through the control loop itself."""
    never_too_short = max(episode.horizons, default=1) + 2 * latency.delay
    loop = ControlLoop(Executor(_Recorded(episode.horizons)), latency)
    looks: list[int] = []
    sources: list[tuple[Prediction, int] | None] = []

    def look() -> tuple[None, Any]:
        looks.append(len(sources))
        return None, lambda *_: [Prediction(np.zeros((never_too_short, 1)))]

    # It plays on past the episode's end, which may have come before the last chunk supplied an action.
    end = episode.steps + episode.waited
    while len(sources) < end or len(loop.decisions) <= len(episode.horizons):
        sources.append(None if loop.tick(look) is None else loop.source)
    supplied: dict[int, dict[int, int]] = {}  # for each chunk, the index of its action at each tick
    for tick, source in enumerate(sources):
        if source:
            supplied.setdefault(id(source[0]), {})[tick] = source[1]
    placed = []
    for asked, decision, horizon in zip(looks, loop.decisions, episode.horizons, strict=False):
        ticks = supplied[id(decision.prediction)]
        first = min(ticks)
        executed = sum(tick < end for tick in ticks)
        placed.append(Span(asked, first - ticks[first], horizon, range(ticks[first], ticks[first] + executed)))
    return placed


def draw(episode: Episode, path: Path, latency: Latency, valleys: dict[str, Any] | None, filtered: bool) -> Figure:
    """Draw an episode from its record and its chunks file.

    The cuts are the recorded ones, so the rule's own code is not needed. `valleys` holds the arguments of `Pace`, if
    its valleys decided the cuts and should be marked.
    """
    try:
        chunks, notes = _read(path, episode)
        of_poses = chunks.shape[-1] == END_EFFECTORS.width
        options = valleys or {"threshold": 0.0, "smoothing": False, "min_distance": 1}
        rule = Pace(**options, arms=END_EFFECTORS.arms if of_poses else None)
        profiles = [rule.explain(chunk).profiles for chunk in chunks]
        queries = spans(episode, latency)
    except (ValueError, KeyError, TypeError, EOFError, OSError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    threshold = valleys["threshold"] if valleys and len(queries) <= MAX_CUTS else None
    shown = list(notes)[:MAX_NOTES]
    figure = canvas(10, 4.2 + 0.8 * len(shown))
    panels = figure.subplots(2 + len(shown), 1, sharex=True, height_ratios=[2, 2, *[1] * len(shown)])
    panels[1].sharey(panels[0])
    for span, arms in zip(queries, profiles, strict=True):
        for axes, profile in zip(panels, arms, strict=False):
            _draw_chunk(axes, span, profile, threshold, len(queries))
        if len(queries) <= MAX_DETAILED:
            middle, above = span.origin + (span.run.start + span.run.stop) / 2, panels[0].get_xaxis_transform()
            panels[0].text(middle, 1.02, f"h={span.horizon}", ha="center", fontsize=7.5, transform=above)
    for axes, arm in zip(panels, ("Left", "Right"), strict=False):
        axes.set_ylabel(f"{arm} arm speed ({'m/s' if of_poses else 'rad/s'})")
    for axes, name in zip(panels[2:], shown, strict=True):
        axes.plot([span.asked for span in queries], notes[name], "o-", color="black", ms=3, lw=0.5)
        axes.set_title(f"note: {short(name)}", loc="left", fontsize=8, pad=2)
        axes.margins(y=0.2)
    _draw_moments(panels, latency, queries, episode)
    remarks = {
        "Tick (one action or hold, nominal 50 Hz)": True,
        "speeds are as predicted, before the filter": filtered,
        "the chunk that ran first is not saved": latency.asynchronous,
        f"the first {len(shown)} of {len(notes)} notes": len(shown) < len(notes),
    }
    panels[-1].set_xlabel("; ".join(text for text, applies in remarks.items() if applies))
    drawn = {line.get_label() for axes in panels for line in axes.lines}
    handles = [Line2D([], [], label=label, **style) for label, style in MARKS.items() if label in drawn]
    if latency.delay:
        thinking = "query under way" if latency.asynchronous else "holding for the policy"
        handles.append(Line2D([], [], label=thinking, color=SHADE, linewidth=8))
    panels[0].legend(handles=handles, loc="lower center", bbox_to_anchor=(0.5, 1.08), ncols=len(handles))
    return figure


def _read(path: Path, episode: Episode) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the (queries, length, width) chunks, and each note's (queries,) values."""
    with np.load(path, allow_pickle=False) as saved:
        chunks, horizons = saved["chunks"], saved["horizons"].tolist()
        notes = {name.removeprefix("note_"): saved[name].astype(float) for name in saved if name.startswith("note_")}
    shapes = {chunks.shape[:1], *(values.shape for values in notes.values())}
    if horizons != episode.horizons or shapes != {(len(horizons),)}:
        raise ValueError(f"its queries are not those of episode {episode.episode}")
    return chunks, notes


def _draw_chunk(axes: Axes, span: Span, profile: Any, threshold: float | None, queries: int) -> None:
    x, speed, run = span.origin + np.arange(len(profile.smoothed)), profile.smoothed, span.run
    parts: dict[str, Any] = {"executed": slice(run.start, run.stop + 1)}
    if threshold is not None:
        # Valleys past the cut decided nothing, and would lie on top of the next chunk's.
        clear, reached = profile.scores >= threshold, profile.valleys <= span.horizon
        parts |= {VALLEYS[0]: profile.valleys[clear & reached], VALLEYS[1]: profile.valleys[~clear & reached]}
    if queries <= MAX_DETAILED:
        for unused in slice(run.start + 1), slice(run.stop, None):
            axes.plot(x[unused], speed[unused], label="discarded", **MARKS["discarded"])
    for mark, part in parts.items():
        axes.plot(x[part], speed[part], zorder=3, label=mark, **MARKS[mark])


def _draw_moments(panels: Any, latency: Latency, queries: list[Span], episode: Episode) -> None:
    """Mark the cuts, the latency after each query, and the disturbance's events, through all panels."""
    delay, end = latency.delay, episode.steps + episode.waited
    cuts = [span.origin + span.horizon for span in queries if span.origin + span.horizon <= end]
    interrupts = set(episode.interrupts)
    thinking = [span.asked for span in queries[:1] if latency.asynchronous] + cuts if delay else []
    for axes in panels:
        axes.grid(visible=False)
        whole = axes.get_xaxis_transform()
        for cut in cuts if len(episode.horizons) <= MAX_CUTS else ():
            mark = "interrupt" if cut in interrupts else "cut"
            axes.axvline(cut, label=mark, **MARKS[mark])
        for start in thinking:
            axes.axvspan(start, min(start + delay, end), color=SHADE, linewidth=0, zorder=0)
        for event in episode.events:
            axes.axvline(event["tick"], color=GREEN, linewidth=1.6, zorder=5)
            if axes is panels[1]:
                what = short(", ".join(f"{name} {value}" for name, value in event.items() if name != "tick"))
                box = {"facecolor": "white", "edgecolor": GREEN, "pad": 2}
                axes.annotate(what, (event["tick"], 1), (3, -2), whole, "offset points", va="top", bbox=box, zorder=6)
