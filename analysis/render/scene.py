"""One scene under one or two rules: the paths from above, and the grippers and objects tick by tick."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.render import plots
from analysis.render.canvas import BLUE, GREEN, GREY, VERMILION, canvas
from analysis.render.timeline import MARKS, Span
from records import Episode

ARMS = {"left": BLUE, "right": "#555555"}
OBJECT_COLOURS = ("#E69F00", "#CC79A7", "#8C6D31", "#56B4E9", "#999933", "#882255")
EVENTS: dict[str, dict[str, Any]] = {
    "touch": {"marker": "o", "color": "black", "markerfacecolor": "none"},
    "grasp": {"marker": "^", "color": "black"},
    "release": {"marker": "v", "color": "black", "markerfacecolor": "white"},
    "miss": {"marker": "x", "color": VERMILION, "markeredgewidth": 2},
    "slip": {"marker": "v", "color": VERMILION},
    "fall": {"marker": "P", "color": VERMILION},
    "topple": {"marker": "D", "color": VERMILION},
    "off_table": {"marker": "s", "color": VERMILION},
}
CUT: dict[str, Any] = {"color": "#BBBBBB", "linewidth": 0.6}
PUSH: dict[str, Any] = {"color": GREEN, "linewidth": 1.6}
BELIEF: dict[str, Any] = {"color": "#6A3D9A", "marker": "+", "markersize": 6, "linestyle": ""}
LOWEST = -12  # cm under the table's top, below which a fall is not followed


@dataclass(frozen=True)
class Played:
    title: str
    episode: Episode
    spans: Sequence[Span]
    track: Any
    """The scene's true state, as an `envs.track.Track`."""


def draw(played: Sequence[Played]) -> Figure:
    """Draw a column for each episode. The columns share their scales."""
    has_beliefs = any(one.track.beliefs for one in played)
    ratios = [3, 1, 1.6, 1] if has_beliefs else [3, 1, 1.6]
    figure = canvas(1.5 + 5 * len(played), 9.4 if has_beliefs else 8)
    grid = figure.subplots(len(ratios), len(played), squeeze=False, height_ratios=ratios)
    places = [points[..., :2].reshape(-1, 2) for one in played for points in (one.track.tips, one.track.centres)]
    handles: dict[str, Any] = {}
    for one, (above, grippers, heights, *errors) in zip(played, grid.T, strict=True):
        above.set(title=one.title, xlabel="x (m)", aspect="equal", adjustable="datalim")
        above.update_datalim(np.concatenate(places))
        [heights, *errors][-1].set_xlabel("Tick (one action or hold)")
        grippers.sharex(grid[2, 0])
        if heights is not grid[2, 0]:
            heights.sharex(grid[2, 0])
            heights.sharey(grid[2, 0])
            grippers.sharey(grid[1, 0])
        handles |= _draw_paths(above, grippers, heights, one.track)
        handles |= _draw_events(above, grippers, heights, one.track, one.episode)
        handles |= _draw_moments(above, [grippers, heights, *errors], one)
        for axes in errors:
            axes.sharex(grid[2, 0])
            handles |= _draw_beliefs(above, axes, one.track.beliefs)
    grid[0, 0].set_ylabel("y (m); the robot is below")
    grid[1, 0].set(ylim=(-0.12, 1.12), yticks=[0, 1], yticklabels=["shut", "open"], ylabel="Gripper")
    grid[2, 0].set_ylabel("Height above the table (cm)")
    plots.legend(figure, handles)
    return figure


def _heights(track: Any, points: np.ndarray) -> np.ndarray:
    return (100 * (points[..., 2] - track.table_height)).clip(min=LOWEST)


def _draw_paths(above: Axes, grippers: Axes, heights: Axes, track: Any) -> dict[str, Any]:
    handles, ticks = {}, track.ticks
    for arm, (side, colour) in enumerate(ARMS.items()):
        (handles[f"{side} gripper"],) = above.plot(*track.tips[:, arm, :2].T, color=colour, linewidth=1.2)
        above.plot(*track.tips[-1, arm, :2], ".", color=colour, markersize=9)
        grippers.plot(ticks, track.openings[:, arm], color=colour, linewidth=1.2)
        heights.plot(ticks, _heights(track, track.tips[:, arm]), color=colour, linewidth=0.7)
    for thing, name in enumerate(track.names):
        colour, places = OBJECT_COLOURS[thing % len(OBJECT_COLOURS)], track.centres[:, thing, :2]
        (handles[name],) = above.plot(*places.T, color=colour, linewidth=2.2, zorder=1.9)
        above.plot(*places[0], "o", color=colour, markersize=13, markerfacecolor="none", zorder=1.9)
        above.plot(*places[-1], "o", color=colour, markersize=10, zorder=1.9)
        heights.plot(ticks, _heights(track, track.centres[:, thing]), color=colour, linewidth=2.2)
    ends: dict[str, Any] = {"color": GREY, "marker": "o", "linestyle": "", "markersize": 9}
    return handles | {"start": Line2D([], [], markerfacecolor="none", **ends), "end": Line2D([], [], **ends)}


def _draw_events(above: Axes, grippers: Axes, heights: Axes, track: Any, episode: Episode) -> dict[str, Any]:
    """A gripper's events lie on its path, and an object's on the object's."""
    handles = {}
    for tick, what, name, side in episode.handling:
        look, style = int(np.searchsorted(track.ticks, tick)), {"linestyle": "", "markersize": 6, **EVENTS[what]}
        which = list(ARMS).index(side) if side else track.names.index(name)
        point = (track.tips if side else track.centres)[look, which]
        (handles[what.replace("_", " ")],) = above.plot(*point[:2], zorder=4, **style)
        heights.plot(tick, _heights(track, point), zorder=4, **style)
        if side:
            grippers.plot(tick, track.openings[look, which], zorder=4, **style)
    return handles


def _draw_beliefs(above: Axes, errors: Axes, beliefs: Sequence[Any]) -> dict[str, Any]:
    """Join each estimate to where that object truly was at the query, and draw how far apart the two are."""
    for belief in beliefs:
        for believed, true in belief.pairs():
            above.plot(*np.transpose([believed[:2], true[:2]]), color=BELIEF["color"], linewidth=0.6, zorder=5)
            above.plot(*believed[:2], zorder=5, **BELIEF)
            errors.plot(belief.tick, 1000 * np.linalg.norm(believed - true), **BELIEF)
    errors.set_ylabel("Its error (mm)")
    errors.set_ylim(bottom=0)
    return {"the policy's estimate": Line2D([], [], **BELIEF)} if beliefs else {}


def _draw_moments(above: Axes, timelines: list[Axes], played: Played) -> dict[str, Any]:
    """Mark the queries and the pushes. From above, a dot is where a gripper was at a query."""
    episode, track = played.episode, played.track
    asked = np.array([span.asked for span in played.spans])
    moments: dict[str, tuple[Any, dict[str, Any]]] = {
        "cut": (np.setdiff1d(asked[1:], episode.interrupts), CUT),
        "interrupt": (episode.interrupts, MARKS["interrupt"]),
        "push": ([event["tick"] for event in episode.events], PUSH),
    }
    for axes in timelines:
        axes.grid(visible=False)
        for ticks, style in moments.values():
            axes.vlines(ticks, 0, 1, transform=axes.get_xaxis_transform(), zorder=1, **style)
    for arm, colour in enumerate(ARMS.values()):
        x, y = (np.interp(asked, track.ticks, track.tips[:, arm, axis]) for axis in (0, 1))
        above.plot(x, y, ".", color=colour, markersize=4)
    return {name: Line2D([], [], **style) for name, (ticks, style) in moments.items() if len(ticks)}
