"""What a LeRobot checkpoint kept of its training data. Each type of policy has its own steps that hold it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pace_actions import SPACES
from policies.actions import Statistics
from policies.base import PolicyError
from policies.lerobot.layout import ACTION, POSTPROCESSOR, PREPROCESSOR, STATE, Checkpoint

KEPT = ("mean", "std", "min", "max", "q01", "q99")


@dataclass(frozen=True)
class TrainingData:
    actions: Statistics
    states: Statistics
    """Each is empty if the checkpoint has none."""
    names: Sequence[str]
    """Of the actions' columns, or of groups of them."""
    relative: bool
    """Whether `actions` describes offsets, which the post-processor makes absolute."""


def read_training_data(checkpoint: Checkpoint) -> TrainingData:
    before, after = checkpoint.steps(PREPROCESSOR), checkpoint.steps(POSTPROCESSOR)
    names = list(checkpoint.config.get("action_feature_names") or ())
    for step in after:
        settings = step.get("config", {})
        if settings.get("raw_stats"):  # GR00T's decoder. Its actions are the absolute ones, whatever it predicts
            groups = settings["modality_config"]["action"]["modality_keys"]
            return TrainingData(_joined(settings, "action"), _joined(settings, "state"), names or groups, False)

    actions = _required(checkpoint, after, ACTION, "ACTION") or _stored(checkpoint, before, ACTION)
    states = _required(checkpoint, before, STATE, "STATE") if STATE in checkpoint.config["input_features"] else {}
    return TrainingData(actions, states, names, any(map(_makes_absolute, after)))


def _required(checkpoint: Checkpoint, steps: Sequence[dict[str, Any]], feature: str, kind: str) -> Statistics:
    """LeRobot skips normalising a feature whose statistics are absent, and says nothing."""
    found = _stored(checkpoint, steps, feature)
    if not found and any(_normalises(step, kind) for step in steps):
        raise PolicyError(f"{checkpoint.name} has no statistics for {feature}, so it would not be normalised.")
    return found


def _stored(checkpoint: Checkpoint, steps: Sequence[dict[str, Any]], feature: str) -> Statistics:
    for step in steps:
        found = checkpoint.statistics(step).get(feature, {})
        # Some types keep a row for each step of a chunk. The first is the nearest to the state.
        statistics = {name: np.atleast_2d(found[name])[0] for name in KEPT if name in found}
        if statistics:
            return _without_padding(statistics)
    return {}


def _without_padding(statistics: Statistics) -> Statistics:
    """Some types widen the statistics to their model's width, with columns that normalising leaves as they are."""
    if "mean" not in statistics or "std" not in statistics:
        return statistics
    for width in sorted(space.width for space in SPACES.values()):
        if (statistics["mean"][width:] == 0).all() and (statistics["std"][width:] == 1).all():
            return {name: values[:width] for name, values in statistics.items()}
    return statistics


def _joined(settings: dict[str, Any], modality: str) -> Statistics:
    """Put the statistics of GR00T's groups of columns side by side, in the order in which it reads them."""
    keys = settings["modality_config"][modality]["modality_keys"]
    groups = [settings["raw_stats"][modality][key] for key in keys]
    shared = [name for name in KEPT if groups and all(name in group for group in groups)]
    return {name: np.hstack([group[name] for group in groups]).astype(float) for name in shared}


def _normalises(step: dict[str, Any], kind: str) -> bool:
    settings = step.get("config", {})
    return settings.get("normalize_min_max") or settings.get("norm_map", {}).get(kind, "IDENTITY") != "IDENTITY"


def _makes_absolute(step: dict[str, Any]) -> bool:
    settings = step.get("config", {})
    if step.get("registry_name") == "absolute_actions_processor":
        return bool(settings.get("enabled"))
    return settings.get("action_representation") == "delta"  # FLUX's unnormaliser adds them up itself
