"""Read joint trajectories from the files that people have, one file at a time and never an image."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from pace.demonstrations.choosing import Choice, choose
from pace.demonstrations.columns import joints_of
from pace.demonstrations.data_sets import naming, read_episodes
from pace.demonstrations.jumps import find_jump
from pace.demonstrations.request import Request
from pace.demonstrations.table import Episode, plain
from pace.profiles import ArmsLike, as_actions, parse_arms
from pace_actions import JOINTS

__all__ = ["Request", "choose", "read_choice", "read_demonstrations"]


def read_demonstrations(
    path: str | Path,
    key: str | None = None,
    arms: ArmsLike | None = None,
    *,
    task: str | int | None = None,
    allow_jumps: bool = False,
    all_folders: bool = False,
) -> Iterator[np.ndarray]:
    """Yield one task's episodes under `path`. The options are those of `Request`."""
    layout = None if arms is None else parse_arms(arms)
    request = Request(key, layout, None if task is None else str(task), allow_jumps, all_folders)
    yield from read_choice(choose(Path(path), request), request)


def read_choice(choice: Choice, request: Request) -> Iterator[np.ndarray]:
    """Yield each episode as a (T, D) array. Any error is a ValueError that names the file.

    Without `request.arms`, the joints are ALOHA's 14 columns. With them, the columns are as the file has them.
    """
    first: Episode | None = None
    for file, episode in read_episodes(choice.files, request, by_task=choice.label is not None):
        if choice.label not in (None, *map(plain, episode.task)):
            continue
        first = first or episode
        with naming(file):
            if request.arms:
                _check_alike(episode, first)
            joints = as_actions(joints_of(episode, request, choice.is_robotwins), "demonstration")
            if not request.allow_jumps:
                _check_unbroken(joints, episode.first_frame, request)
        yield joints


def _check_alike(episode: Episode, first: Episode) -> None:
    """Arms count columns, so they mean the same joints only in files that are laid out alike."""
    if (width := episode.values.shape[1]) != first.values.shape[1]:
        raise ValueError(f"it has {width} columns, and the files before it {first.values.shape[1]}")
    if episode.names != first.names and sorted(episode.names) == sorted(first.names):
        raise ValueError("its columns are in another order than those of the files before it")


def _check_unbroken(joints: np.ndarray, first_frame: int, request: Request) -> None:
    if (frame := find_jump(joints[:, list(chain(*(request.arms or JOINTS.arms)))])) is not None:
        raise ValueError(
            f"at frame {first_frame + frame} the joints jump as no arm could, so episodes seem to be joined there. "
            "Mark them with an `episode` column or an `episode_ends` array, or keep one per file. "
            f"If it is one recording, check that {request.spell('arms')} leaves out the grippers, "
            f"or pass {request.spell('allow_jumps', 'true')}"
        )
