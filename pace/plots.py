"""The distribution of a calibration's scores."""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pace.calibration import Calibration
from pace.files import refuse_foreign
from pace_storage import write_atomically

MARK = "python -m pace calibrate"  # in the file's metadata
MAX_BYTES = 1_000_000  # far above a plot's size


def check_plot_path(path: Path) -> None:
    """Raise ValueError if drawing to `path` would replace anything but an earlier plot."""
    refuse_foreign(path, "a plot", _is_marked)


def _is_marked(path: Path) -> bool:
    """A document that merely quotes the command does not have it as its creator."""
    creators = f"Creator\0{MARK}", f"/Creator ({MARK})", f"<dc:title>{MARK}</dc:title>"  # PNG, PDF and SVG
    return path.stat().st_size < MAX_BYTES and any(creator.encode() in path.read_bytes() for creator in creators)


def plot_scores(calibration: Calibration, path: Path) -> None:
    """On a logarithmic axis, which parts the filter's ringing from real moves."""
    scores = np.array(calibration.scores)
    figure = Figure(figsize=(6.5, 3.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", ylabel="Segments")
    axes.hist(scores, np.geomspace(scores.min() / 1.2, scores.max() * 1.2, 50).tolist(), color="#0072B2")
    label = f"threshold {calibration.threshold:.4g} (percentile {calibration.percentile:g})"
    axes.axvline(calibration.threshold, color="#D55E00", linestyle="--", label=label)
    unit = "rad/s" if calibration.space == "joint" else "m/s"
    if calibration.scale and not calibration.scale.could_be_radians:
        unit = "joint units/s"
    axes.set_xlabel(f"Peak speed over the segment's higher end ({unit} at {calibration.fps:g} Hz)")
    axes.set_title(f"{calibration.segments} segments of {calibration.demonstrations} demonstrations", fontsize=10)
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture := io.BytesIO(), format=path.suffix[1:].lower(), dpi=130, metadata={"Creator": MARK})
    check_plot_path(path)
    write_atomically(path, picture.getvalue())
