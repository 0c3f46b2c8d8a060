"""What a policy is given and what it returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

CAMERAS = ("head_camera", "left_camera", "right_camera")
ACTION_DIM = 14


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
    """The true state of the task's objects, on starter tasks. An image policy must not read it."""
    previous: tuple[Observation, ...] = ()
    """For a policy with `history = n`: the n steps just before this one, oldest first. Before an episode's start,
    they repeat its first observation."""

    def copy(self) -> Observation:
        """Return one that shares no array with this, nor among its own steps."""
        images = {camera: image.copy() for camera, image in self.images.items()}
        previous = tuple(step.copy() for step in self.previous)
        return Observation(self.state.copy(), self.instruction, images, self.objects.copy(), previous)


class Policy(Protocol):
    """Predicts whole chunks, and holds no queue of actions. If it has `reset(seed)`, each episode begins with that.

    It may say in `gives` what rules and samplers can ask of it: "samples" (the default), "trace" and "guidance".
    For the last two, or to draw samples as one batch, it has `sample(observation, seeds, trace, guidance)`. That
    returns a mapping with (k, L, 14) `actions`, and if asked a (k, steps, L, 14) `trace` of denoising velocities.
    `guidance` is None, or holds the fields of `policies.flow.Guidance`.
    """

    cameras: tuple[str, ...]
    """Which of `CAMERAS` to render for it."""

    def predict(self, observation: Observation, seed: int) -> np.ndarray:
        """Return (L, 14) absolute targets, laid out as the state. `seed` (32 bits) fixes the sampling noise."""
        ...


def gives(policy: object) -> tuple[str, ...]:
    return tuple(getattr(policy, "gives", ("samples",)))
