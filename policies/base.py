"""What a policy is given and what it returns."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from pace_actions import ArmPoses, CameraMatrices

CAMERAS = ("head_camera", "left_camera", "right_camera")
EVERY_STEP = "all"
"""As a policy's `history`: every step since the last query's own."""


class PolicyError(RuntimeError):
    """The policy is set up wrongly, so trying again cannot help. The message says how to mend it."""


class ServerError(RuntimeError):
    """A server of ours cannot start, or has died. The checkpoint is not at fault, so another server may do."""


@dataclass(frozen=True)
class Observation:
    state: np.ndarray
    """(14,) drive targets: six left joints in radians, the left gripper from 0 (closed) to 1, then the right."""
    instruction: str
    images: Mapping[str, np.ndarray] = field(default_factory=dict)
    """(height, width, 3) uint8 RGB, for each camera that the policy asked for."""
    objects: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The true state of the task's objects. An image policy must not read it."""
    previous: tuple[Observation, ...] = ()
    """For a policy with `history = n`: the n steps just before this one, oldest first. Before an episode's start,
    they repeat its first observation."""
    depth: Mapping[str, np.ndarray] = field(default_factory=dict)
    """(height, width) metres along the optical axis, for each camera in the policy's `depth`. 0 is nothing."""
    camera_matrices: Mapping[str, CameraMatrices] = field(default_factory=dict)
    """For the cameras of `images` and `depth`."""
    arm_poses: ArmPoses = field(default_factory=ArmPoses, repr=False)
    step: int = 0
    """The episode's ticks before this one. An action is a tick, and so is a hold for the policy."""
    robotwin: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """For a policy with `reads_robotwin = True`: RoboTwin's own `now_obs` (the dictionary of `get_obs`), and the
    task's plain values, such as `take_action_cnt` and `step_lim`. `withheld` names its other attributes."""

    @property
    def end_effectors(self) -> np.ndarray:
        """(16,) as measured, laid out as an `ee` action."""
        return self.arm_poses.measured[0].copy()

    @property
    def tool_centres(self) -> np.ndarray:
        """(2, 7): the pose of the point between each gripper's fingers."""
        return self.arm_poses.measured[1].copy()

    def copy(self) -> Observation:
        """Return one that shares no array with this, nor among its own steps."""
        return replace(
            self,
            state=self.state.copy(),
            images={camera: image.copy() for camera, image in self.images.items()},
            objects=self.objects.copy(),
            previous=tuple(step.copy() for step in self.previous),
            depth={camera: image.copy() for camera, image in self.depth.items()},
            camera_matrices=deepcopy(self.camera_matrices),
            robotwin=deepcopy(self.robotwin),
        )


class Policy(Protocol):
    """Predicts whole chunks, and holds no queue of actions. If it has `reset(seed)`, each episode begins with that.

    Its `actions` are "joints" unless it says "ee", and `depth` may name cameras as `cameras` does.
    It may say in `gives` what rules and samplers can ask of it: "samples" (the default), "guidance", and the name of
    anything that `predict` returns beside `actions` in a mapping, such as "trace" or "attention". If it learns that
    its chunks must run whole, it says why in `cannot_be_cut`.

    For guidance, or to draw samples as one batch, it has `sample(observation, seeds, trace, guidance)`. That returns
    the same mapping with a leading axis of k: (k, L, 14) `actions`, and if asked a (k, steps, L, 14) `trace` of
    denoising velocities. `guidance` is None, or holds the fields of `policies.flow.Guidance`. If `sample` also takes
    `outputs`, it is told the names that are needed, and can leave out the rest.
    """

    cameras: tuple[str, ...]
    """Which of `CAMERAS` to render for it."""

    def predict(self, observation: Observation, seed: int) -> np.ndarray:
        """Return (L, D) absolute actions. `seed` (32 bits) fixes the sampling noise."""
        ...


def gives(policy: object) -> tuple[str, ...]:
    return tuple(getattr(policy, "gives", ("samples",)))


def named_cameras(owner: object, attribute: str) -> tuple[str, ...]:
    """Return the cameras in a class's `cameras` or `depth`. A number, such as a network's depth, names none."""
    named = getattr(owner, attribute, ())
    if isinstance(named, str):
        return (named,) if named.endswith("_camera") else ()
    return tuple(named) if isinstance(named, tuple | list) and all(isinstance(name, str) for name in named) else ()
