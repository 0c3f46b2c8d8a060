"""Scenes, and which scene each episode runs. Importing this loads no simulator."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from envs.settings import SimulatorError
from pace_storage import file_digest

EVALUATION_SEEDS = 3
SCENES_PER_SEED = 100
SCENES = EVALUATION_SEEDS * SCENES_PER_SEED
SEED_STRIDE = 100_000
"""In the test, evaluation seed s screens upwards from SEED_STRIDE × (s + 1), as RoboTwin does."""
DEMONSTRATION_SEEDS, VALIDATION_SEEDS = range(50_000), range(50_000, 80_000)
REHEARSAL_SEEDS = range(90_000, SEED_STRIDE)
"""For rules that calibrate on the policy's own rollouts."""
Split = Literal["test", "validation"]


@dataclass(frozen=True)
class Scene:
    seed: int
    placeholders: dict[str, str]
    """What the expert called things, for the instruction: `{"{A}": "041_shoe/base3", "{a}": "left"}`."""


@dataclass(frozen=True)
class Attempt:
    """The expert's try at one seed."""

    seed: int
    placeholders: dict[str, str] = field(default_factory=dict)
    skipped: str | None = None  # "unstable", "expert_failed" or "expert_error"
    error: str | None = None
    states: np.ndarray = field(default_factory=lambda: np.empty(0))  # (frames, 14), if recorded
    objects: np.ndarray = field(default_factory=lambda: np.empty(0))  # (frames, features), likewise
    film: bytes = b""  # pickled by a worker, so that the driver need not load the simulator


def locate(episode: int) -> tuple[int, int]:
    """Return an episode's index into the task's 300 scenes, and which repeat of that scene it is."""
    repeat, index = divmod(episode, SCENES)
    return index, repeat


def evaluation_seeds(split: Split, number: int) -> range:
    """Return the scene seeds that one of the three evaluation seeds screens."""
    if split == "test":
        return range(SEED_STRIDE * (number + 1), SEED_STRIDE * (number + 2))
    each = len(VALIDATION_SEEDS) // EVALUATION_SEEDS
    return VALIDATION_SEEDS[each * number : each * (number + 1)]


def scenes_needed(episodes: int) -> list[int]:
    """Return how many scenes the first `episodes` episodes take from each evaluation seed."""
    starts = range(0, min(episodes, SCENES), SCENES_PER_SEED)
    return [min(SCENES_PER_SEED, episodes - start) for start in starts]


def read_scene_file(path: Path, task_config: str) -> dict[str, list[Scene]]:
    """Read the PACE authors' `expert_scenes.json`: each task's scenes, in episode order."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["schema_version"] != 1 or stored["task_config"] != task_config:
            raise SimulatorError(
                f"{path} is version {stored['schema_version']} for {stored['task_config']}; "
                f"this run needs version 1 for {task_config}"
            )
        return {task: _in_episode_order(by_seed) for task, by_seed in stored["tasks"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise SimulatorError(f"{path} is not an expert_scenes.json: {error!r}") from None


def check_scene_file(path: Path, checkout: Path, task: str, task_config: str) -> None:
    """Refuse a checkout whose files are not those that the scenes were screened with, where the list says."""
    expected = _source_digests(path)
    configs = (f"task_config/{name}.yml" for name in (task_config, "_camera_config"))
    for name in f"envs/{task}.py", "envs/_base_task.py", *configs:
        if name in expected and file_digest(checkout / name, None) not in expected[name]:
            raise SimulatorError(f"{path} was screened with another {name}; restore that file, or drop scenes.file")


@cache
def _source_digests(path: Path) -> dict[str, str]:
    return json.loads(path.read_bytes()).get("compatible_source_files_sha256") or {}


def _in_episode_order(by_seed: dict[str, list[dict]]) -> list[Scene]:
    scenes = []
    for seed in range(EVALUATION_SEEDS):
        entries = by_seed.get(str(seed), [])[:SCENES_PER_SEED]
        scenes += [Scene(int(entry["scene_seed"]), dict(entry["episode_info"])) for entry in entries]
        if len(entries) < SCENES_PER_SEED:
            break  # later seeds would land on the wrong episode numbers
    if len({scene.seed for scene in scenes}) < len(scenes):
        raise ValueError("a scene seed is listed twice")
    return scenes
