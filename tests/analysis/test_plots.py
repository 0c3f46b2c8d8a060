"""Pieces that several figures share."""

from itertools import combinations

import numpy as np
from matplotlib.text import Text

from analysis.render.canvas import canvas, styled, to_png
from analysis.render.plots import name_points

LINE = {"fixed_h50": (8.7, 45.1), "fixed_h25": (14.9, 64.6), "fixed_h10": (35, 70.8), "fixed_h5": (84.9, 56.1)}
CROWD = {
    "surprise": (15.3, 75.6),
    "aac (×20 samples)": (34.5, 73.8),
    "travel": (45.5, 72.6),
    "upcycling": (24.7, 72.1),
    "matched": (24.7, 71.9),
    "pace": (26.3, 66.4),
    "fixed_h10+medoid (×20 samples)": (35.8, 69.7),
}


def test_names_of_crowded_points_do_not_cover_each_other():
    points = dict(sorted((CROWD | LINE).items(), key=lambda item: -item[1][1]))  # best first, as on the leaderboard
    with styled():
        figure = canvas(6, 3.5)
        axes = figure.subplots()
        axes.plot(*zip(*LINE.values(), strict=True))
        axes.set(xscale="log", xlim=(4, 153), ylim=(39.5, 81))
        name_points(axes, np.array(list(points.values())), list(points), ["black"] * len(points), (5.3, 3))
        to_png(figure, "", "")
        boxes = {text.get_text(): Text.get_window_extent(text).padded(-1) for text in axes.texts}
    assert boxes.keys() == points.keys()
    assert [pair for pair in combinations(boxes, 2) if boxes[pair[0]].overlaps(boxes[pair[1]])] == []
