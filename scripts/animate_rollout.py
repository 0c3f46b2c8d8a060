"""Make the README's animation: python scripts/animate_rollout.py JOB_FOLDER N OUT.gif [SWEEP OPTION...]

It plays episode N again, and shows the head camera beside the speeds that each chunk predicted and the cuts made
in them. The job must have no latency. It needs Vulkan.
"""

from __future__ import annotations

import io
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

import records
from analysis.render.canvas import BLUE, GREEN, styled
from analysis.render.timeline import MARKS, VALLEYS, spans
from pace import Pace
from pace.timing import Latency
from runners.cli.replay import Stored, play_again
from runners.episode.video import BAR, BORDER

STRIDE, FRAME_MS, LAST_FRAME_MS = 3, 110, 1800
CUT = MARKS[VALLEYS[0]]
PUSH: dict[str, Any] = {"color": GREEN, "linewidth": 1.2}


def pictures(video: bytes) -> list[np.ndarray]:
    """Return a video's frames without the marks around them."""
    with tempfile.NamedTemporaryFile(suffix=".mp4") as file:
        Path(file.name).write_bytes(video)
        reader = imageio_ffmpeg.read_frames(file.name)
        width, height = next(reader)["size"]
        frames = [np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in reader]
    edge = 2 * BORDER
    return [frame[edge : -BAR - edge, edge:-edge] for frame in frames]


def draw_speeds(axes: Axes, speeds: np.ndarray, episode: records.Episode, now: int) -> None:
    """Draw what is known at step `now`, given the (queries, L - 1) speeds of the faster arm."""
    for speed, span in zip(speeds, spans(episode, Latency()), strict=True):
        start, horizon = span.origin, span.horizon
        if start <= now:
            steps, done = start + np.arange(len(speed)), min(horizon, now - start)
            axes.plot(steps, speed, **MARKS["discarded"])
            axes.plot(steps[: done + 1], speed[: done + 1], color=BLUE, linewidth=2, zorder=3)
            axes.plot(steps[horizon : horizon + 1], speed[horizon : horizon + 1], zorder=4, **CUT)
    for event in episode.events:
        if event["tick"] <= now:
            axes.axvline(event["tick"], **PUSH)
    axes.set(xlim=(0, episode.steps), ylim=(0, 1.1 * speeds.max()), xlabel="Action", ylabel="Arm speed (rad/s)")
    axes.grid(visible=False)


def frames(video: bytes, chunks: np.ndarray, episode: records.Episode) -> Iterator[Image.Image]:
    views, rule = pictures(video), Pace(0.0)
    speeds = np.array([np.max([arm.smoothed for arm in rule.explain(chunk).profiles], axis=0) for chunk in chunks])
    figure = Figure(figsize=(7.6, 2.4), dpi=100)
    canvas = FigureCanvasAgg(figure)
    camera, plot = figure.add_axes((0.005, 0.02, 0.4, 0.96)), figure.add_axes((0.48, 0.18, 0.5, 0.68))
    marks = {"predicted": MARKS["discarded"], "executed": MARKS["executed"], "cut": CUT}
    marks |= {"object pushed": PUSH} if episode.events else {}
    handles = [Line2D([], [], label=label, **style) for label, style in marks.items()]
    figure.legend(handles=handles, loc="upper right", ncols=len(handles), columnspacing=1, handlelength=1.5)
    for now in [*range(0, episode.steps, STRIDE), episode.steps]:
        camera.clear()
        camera.imshow(views[now])
        camera.set_axis_off()
        plot.clear()
        draw_speeds(plot, speeds, episode, now)
        canvas.draw()
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def main(folder: str, number: str, out: str, *overrides: str) -> None:
    (replay,) = play_again([Stored.read(Path(folder).absolute(), int(number))], list(overrides), video=True)
    result = replay.result
    if not (replay.is_same and result.video and result.chunks):
        sys.exit("error: an animation needs the recorded episode, with its video")
    with styled():
        first, *rest = frames(result.video, np.load(io.BytesIO(result.chunks))["chunks"], result.episode)
    palette = rest[-1].quantize(128)  # one for all frames, so that the GIF stores only what changes
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in (first, *rest))
    first.save(out, save_all=True, append_images=rest, duration=[*[FRAME_MS] * len(rest), LAST_FRAME_MS], loop=0)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
