"""What the rollout loop needs of an environment. Importing this loads no simulator."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from pace_actions import ActionSpace, ArmPoses, CameraMatrices


@dataclass(frozen=True)
class Snapshot:
    """One observation. Its arrays belong to the caller, and later steps do not change them."""

    state: np.ndarray
    """(D,) drive targets, not measured angles. It is laid out as an action of joints."""
    objects: np.ndarray
    """The true state of the task's objects, where the environment offers it, and otherwise empty."""
    images: dict[str, np.ndarray]
    """(height, width, 3) uint8 RGB, for each camera that was asked for."""
    depth: dict[str, np.ndarray] = field(default_factory=dict)
    """(height, width) metres, for each camera whose depth was asked for."""
    camera_matrices: dict[str, CameraMatrices] = field(default_factory=dict)
    """For the cameras of `images` and `depth`."""
    arm_poses: ArmPoses = field(default_factory=ArmPoses)
    robotwin: dict[str, Any] = field(default_factory=dict)
    """If asked for, RoboTwin's own `now_obs` (from `get_obs`), its task's plain values, and the names `withheld`."""


class Environment(Protocol):
    """One task, an episode at a time. tests/envs/test_contract.py holds every backend to these rules."""

    @property
    def space(self) -> ActionSpace: ...

    @property
    def steps(self) -> int:
        """How many actions this episode has carried out."""
        ...

    @property
    def termination(self) -> str | None:
        """None until the episode ends; then `success`, `step_limit` or `invalid_action`."""
        ...

    def reset(self, seed: int) -> None:
        """Start an episode. A seed gives the same scene, whatever ran before."""
        ...

    def observe(self, cameras: Sequence[str] = (), depth: Sequence[str] = (), robotwin: bool = False) -> Snapshot:
        """Read the state, and render `cameras` and `depth` and no others. Observing never changes the physics.

        With `robotwin`, it also makes RoboTwin's own observation, which renders every camera.
        """
        ...

    def step(self, action: np.ndarray, counted: bool = True) -> None:
        """Carry out an action of its action space. A hold for the policy is not `counted` in `steps`.

        An action that is not finite, or far out of reach, ends the episode without being run or counted.
        Another shape raises ValueError, and a step outside an episode raises RuntimeError.
        """
        ...

    def close(self) -> None:
        """Free the scene. Calling it again does nothing, and `reset` may follow."""
        ...
