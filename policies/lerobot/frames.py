"""The size of the frames that a checkpoint learned from.

Many models pad a frame to a square, so one of another shape reaches them with bars that they never saw.
"""

from __future__ import annotations

import json
import math
import os
from collections.abc import Collection, Sequence
from pathlib import Path

from pace_actions import JOINTS, SPACES
from policies.base import PolicyError
from policies.lerobot.cameras import Slot
from policies.lerobot.layout import CONFIG, STATE, TRAINING, Checkpoint

RENDERED = (240, 320)

Size = tuple[int, int]
"""Height and width."""


def frame_sizes(checkpoint: Checkpoint, slots: Collection[Slot]) -> dict[Slot, Size]:
    """Return the sizes that the checkpoint knows. The other slots take frames as RoboTwin renders them.

    LeRobot writes a config's inputs either all from the data set or all from the base model. A state of
    another width than the robot's gives the second away, and the pictures' shapes then say nothing.
    """
    features = checkpoint.config["input_features"]
    if STATE in features and features[STATE]["shape"][-1] not in [space.width for space in SPACES.values()]:
        return {}
    return {slot: _size(features[slot.key]["shape"]) for slot in slots}


def check_against_data_set(checkpoint: Checkpoint, slots: Collection[Slot]) -> None:
    """Where the training data is on this machine, refuse a config that would give frames of another shape."""
    try:
        info = _data_set(checkpoint) / "meta/info.json"
        recorded = json.loads(info.read_bytes())["features"]
    except (OSError, ValueError, KeyError, TypeError):
        return
    sizes = frame_sizes(checkpoint, slots)
    trained = {slot: _size(recorded[slot.recorded_as]["shape"]) for slot in slots if slot.recorded_as in recorded}
    for slot, (height, width) in trained.items():
        given_height, given_width = sizes.get(slot, RENDERED)
        if not math.isclose(height / width, given_height / given_width, rel_tol=0.02):
            shapes = {STATE: recorded.get(STATE, {}).get("shape", [JOINTS.width])} | {
                slot.key: [3, *size] for slot, size in trained.items()
            }
            raise PolicyError(
                f"{checkpoint.name} learned from frames of {height}x{width}, according to {info}, but its {CONFIG} "
                f"does not say so. Under input_features in {CONFIG}, set these shapes: {json.dumps(shapes)}"
            )


def _data_set(checkpoint: Checkpoint) -> Path:
    """Return where LeRobot's training script read it."""
    settings = json.loads((checkpoint.folder / TRAINING).read_bytes())["dataset"]
    cache = os.environ.get("HF_HOME", "~/.cache/huggingface")
    home = Path(os.environ.get("HF_LEROBOT_HOME", f"{cache}/lerobot")).expanduser()
    return Path(settings.get("root") or home / settings["repo_id"])


def _size(shape: Sequence[int]) -> Size:
    """Data sets list the channels last, and configs mostly first."""
    first, middle, last = shape
    return (first, middle) if last < first else (middle, last)
