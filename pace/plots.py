"""The distribution of a calibration's scores."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pace.calibration import Calibration


def plot_scores(calibration: Calibration, path: Path) -> None:
    """On a logarithmic axis, which parts the filter's ringing from real moves."""
    scores = np.array(calibration.scores)
    figure = Figure(figsize=(6.5, 3.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", ylabel="Segments")
    axes.hist(scores, np.geomspace(scores.min() / 1.2, scores.max() * 1.2, 50).tolist(), color="#0072B2")
    label = f"threshold {calibration.threshold:.4g} (percentile {calibration.percentile:g})"
    axes.axvline(calibration.threshold, color="#D55E00", linestyle="--", label=label)
    unit = "rad/s" if calibration.space == "joint" else "m/s"
    axes.set_xlabel(f"Peak speed over the segment's higher end ({unit} at {calibration.fps:g} Hz)")
    axes.set_title(f"{calibration.segments} segments of {calibration.demonstrations} demonstrations", fontsize=10)
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)
