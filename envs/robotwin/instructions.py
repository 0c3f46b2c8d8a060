"""Seeded instructions from RoboTwin's templates, with the distribution of its unseeded generator."""

from __future__ import annotations

import json
import random
import re
from pathlib import Path

from envs.scenes import Scene
from envs.settings import SimulatorError

PLACEHOLDER = re.compile(r"{[^}]+}")
ARM = re.compile(r"{[a-z]}")


def draw_instruction(descriptions: Path, task: str, scene: Scene, repeat: int, split: str) -> str:
    """Fill one of the task's `seen` or `unseen` templates. It depends on nothing but the arguments."""
    generator = random.Random(f"{task}/{scene.seed}/{repeat}")
    names = set(scene.placeholders)
    without_arms = {name for name in names if not ARM.fullmatch(name)}
    templates = templates_of(descriptions, task, split)
    fitting = [text for text in templates if set(PLACEHOLDER.findall(text)) in (names, without_arms)]
    if not fitting:
        raise SimulatorError(f"no {split} instruction of {task} has the placeholders {sorted(names)}")
    instruction = _pick(fitting, generator)
    for name, value in sorted(scene.placeholders.items()):
        if "/" in value:  # an object, such as 041_shoe/base3
            value = "the " + _pick(phrases_of(descriptions, value, split), generator)
        elif ARM.fullmatch(name):
            value = f"the {value} arm"
        instruction = instruction.replace(name, value)
    return instruction


def templates_of(descriptions: Path, task: str, split: str) -> list[str]:
    return _read(descriptions / "task_instruction" / f"{task}.json", split)


def phrases_of(descriptions: Path, model: str, split: str) -> list[str]:
    """Return the ways to name a model, such as `041_shoe/base3`. RoboTwin falls back on the `seen` ones."""
    return _read(descriptions / "objects_description" / f"{model}.json", split, "seen")


def _read(path: Path, *splits: str) -> list[str]:
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise SimulatorError(f"cannot read {path} ({error}); restore it") from None
    return next((stored[split] for split in splits if stored.get(split)), [])


def _pick(options: list[str], generator: random.Random) -> str:
    return options[int(generator.random() * len(options))]  # only `random()` is stable across Python versions
