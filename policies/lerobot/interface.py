"""What a LeRobot checkpoint reads, and whether its actions are RoboTwin's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from pace_actions import JOINTS, SPACES, ActionSpace
from policies.actions import Statistics, check_training_data, wanted
from policies.base import CAMERAS, PolicyError
from policies.lerobot.cameras import CameraNames, assign_cameras
from policies.lerobot.frames import check_against_data_set, frame_sizes
from policies.lerobot.layout import ACTION, OBJECTS, STATE, Checkpoint
from policies.lerobot.statistics import read_training_data

NOISY_TYPES = ("diffusion", "groot", "pi0", "pi05", "smolvla", "xvla")


@dataclass(frozen=True)
class Interface:
    type: str
    images: dict[str, str]
    """From the key under which the preprocessor takes a picture, to RoboTwin's camera."""
    sizes: dict[str, tuple[int, int]]
    """Under the same keys, the height and width of the frames that it learned from, where they are known."""
    objects: int
    """How many numbers of the objects' state it reads."""
    history: int
    actions: str = JOINTS.name
    reads_poses: bool = False
    """Whether its state is the end effectors, and not the joints."""

    @property
    def cameras(self) -> tuple[str, ...]:
        return tuple(camera for camera in CAMERAS if camera in self.images.values())

    @property
    def gives(self) -> tuple[str, ...]:
        return ("samples",) if self.type in NOISY_TYPES else ()


def read_interface(checkpoint: Checkpoint, camera_names: CameraNames, space: ActionSpace = JOINTS) -> Interface:
    """Raise PolicyError, naming the cause, for a checkpoint that cannot drive RoboTwin's robot."""
    with checkpoint.reading():
        reads_poses = _check_actions(checkpoint, space).name != JOINTS.name
        return replace(_inputs(checkpoint, camera_names), actions=space.name, reads_poses=reads_poses)


def _inputs(checkpoint: Checkpoint, camera_names: CameraNames) -> Interface:
    config, name = checkpoint.config, checkpoint.name
    kind, features, history = config["type"], config["input_features"], config.get("n_obs_steps", 1) - 1
    if history and kind != "diffusion":
        raise PolicyError(f"{name} is a {kind} with n_obs_steps={history + 1}. Only diffusion may have more than 1.")
    for key, feature in features.items():
        if feature["type"] != "VISUAL" and key not in (STATE, OBJECTS):
            raise PolicyError(f"{name} reads {key}. RoboTwin gives only cameras, {STATE} and {OBJECTS}.")
    cameras = assign_cameras(checkpoint, camera_names)
    check_against_data_set(checkpoint, cameras)
    images = {slot.recorded_as: camera for slot, camera in cameras.items()}
    sizes = {slot.recorded_as: size for slot, size in frame_sizes(checkpoint, cameras).items()}
    objects = features[OBJECTS]["shape"][0] if OBJECTS in features else 0
    return Interface(kind, images, sizes, objects, history)


def _check_actions(checkpoint: Checkpoint, space: ActionSpace) -> ActionSpace:
    """Return the space in whose layout it reads the state."""
    config, name = checkpoint.config, checkpoint.name
    _check_action_width(name, config["output_features"][ACTION]["shape"][-1], space)
    data = read_training_data(checkpoint)
    _check_action_width(name, _width(data.actions, space.width), space)
    state_space = JOINTS
    if STATE in config["input_features"]:
        # A fine-tuned model's config may keep the width of its base model, but its statistics are its own.
        width = _width(data.states, config["input_features"][STATE]["shape"][-1])
        state_space = space if width == space.width else JOINTS
        if width != state_space.width:
            given = " or ".join(map(str, sorted({JOINTS.width, space.width})))
            raise PolicyError(f"{name} reads {width} numbers as {STATE}, and RoboTwin gives {given}.")
    options: dict[str, Any] = {"names": data.names, "relative": data.relative}
    check_training_data(name, data.actions, data.states, space=space, state_space=state_space, **options)
    return state_space


def _check_action_width(name: str, width: int, space: ActionSpace) -> None:
    if width != space.width:
        others = [other for other in SPACES.values() if other.width == width]
        advice = "".join(f" If they are {other.description}, set policy.actions={other.name}." for other in others)
        raise PolicyError(f"{name} gives actions of {width} numbers. {wanted(space)}{advice}")


def _width(statistics: Statistics, otherwise: int) -> int:
    return max(map(len, statistics.values()), default=otherwise)
