"""An episode's video, with one frame per action and the replanning moments marked."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageDraw

from runners.episode.rollout import Rollout

if TYPE_CHECKING:
    from envs.robotwin.adapter import RoboTwinEnv

FPS = 15
MARK, DONE, AHEAD = (213, 94, 0), (0, 114, 178), (40, 40, 40)
BORDER, BAR = 5, 16  # pixels


class Recorder:
    """Frames at which the policy was queried get an orange border, and a tick on the progress bar below."""

    def __init__(self, env: RoboTwinEnv, step_limit: int) -> None:
        self._env, self._step_limit = env, step_limit
        self._queries: list[int] = []
        self._folder = tempfile.TemporaryDirectory(prefix="pace-video-")
        self._path = Path(self._folder.name, "episode.mp4")
        self._encoder: Any = None

    def watch(self, rollout: Rollout, looked: bool) -> None:
        frame = self._env.video_frame()
        height, width, _ = frame.shape
        now = len(rollout.actions) * (width - 1) // self._step_limit
        if looked:
            self._queries.append(now)
            frame[:BORDER] = frame[-BORDER:] = frame[:, :BORDER] = frame[:, -BORDER:] = MARK
        bar = np.full((BAR, width, 3), AHEAD, np.uint8)
        bar[:, :now] = DONE
        bar[:, self._queries] = MARK
        if self._encoder is None:
            self._encoder = imageio_ffmpeg.write_frames(self._path, (width, height + BAR), fps=FPS, quality=7)
            self._encoder.send(None)
        self._encoder.send(np.vstack([frame, bar]))

    def finish(self, rollout: Rollout) -> bytes:
        """Add the last frame, and return the MP4."""
        self.watch(rollout, looked=False)
        self._encoder.close()
        return self._path.read_bytes()

    def close(self) -> None:
        if self._encoder is not None:
            self._encoder.close()
        self._folder.cleanup()


def side_by_side(videos: Sequence[bytes], titles: Sequence[str]) -> bytes:
    """Join MP4s into one, each under its title. One that ends first keeps its last frame."""
    with tempfile.TemporaryDirectory(prefix="pace-video-") as folder, ExitStack() as stack:
        readers = []
        for number, video in enumerate(videos):
            Path(folder, f"{number}.mp4").write_bytes(video)
            readers.append(stack.enter_context(closing(imageio_ffmpeg.read_frames(f"{folder}/{number}.mp4"))))
        sizes = [next(reader)["size"] for reader in readers]
        lefts = np.cumsum([0, *(width for width, _ in sizes)]).tolist()
        picture = Image.new("RGB", (lefts[-1], BAR + max(height for _, height in sizes)), AHEAD)
        for left, title in zip(lefts, titles, strict=False):
            ImageDraw.Draw(picture).text((left + BORDER, 2), title.encode("ascii", "replace").decode())
        with closing(imageio_ffmpeg.write_frames(f"{folder}/both.mp4", picture.size, fps=FPS, quality=7)) as encoder:
            encoder.send(None)
            for frames in zip_longest(*readers):
                for left, size, frame in zip(lefts, sizes, frames, strict=False):
                    if frame is not None:
                        picture.paste(Image.frombytes("RGB", size, frame), (left, BAR))
                encoder.send(picture.tobytes())
        return Path(folder, "both.mp4").read_bytes()
