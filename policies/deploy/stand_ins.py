"""What a folder's `eval` is given in place of RoboTwin's TASK_ENV, and in place of its own model."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from pace_actions import JOINTS
from policies.base import Observation, PolicyError
from policies.deploy import preview
from policies.deploy.chunks import MAX_ROWS, as_numbers
from policies.deploy.preview import Preview

METHODS = "get_obs, get_instruction and take_action"


@dataclass(frozen=True)
class Taken:
    """One call of `take_action`."""

    action: np.ndarray | None
    """None if it was no array of numbers."""
    action_type: str
    nearby: list[Any]
    """The local variables of the function that called."""
    preview: Preview | None = None
    """Of this action and all that the same `eval` will take after it, if that was asked for."""


class NoPointCloudError(PolicyError, AttributeError):
    pass


class NoPointCloud(list[float]):
    """RoboTwin gives an empty list where its task config makes none."""

    def __getattr__(self, name: str) -> NoReturn:
        raise NoPointCloudError(
            "the policy reads point clouds, and this task config makes none. "
            "Choose a robotwin.task_config that has `pointcloud: true` under data_type"
        )


class TaskEnv:
    """Shows `eval` one observation at a time, and hands over each action in place of carrying it out.

    It has the plain values of RoboTwin's task, which cannot be changed. To reach for anything else that the real task
    has is an error, and not an absent attribute, since the policy would then silently do something else than there.
    """

    def __init__(self, hand_over: Callable[[Taken], None]) -> None:
        self._values: dict[str, Any] = {}
        self._withheld: frozenset[str] = frozenset()
        self._hand_over = hand_over
        self._observation: dict[str, Any] = {}
        self._calls, self._previews, self._refusal = 0, False, ""

    def show(self, observation: Observation) -> None:
        own = dict(observation.robotwin)
        self._observation = _with_state(own.pop("now_obs"), observation.state)
        if not len(self._observation["pointcloud"]):
            self._observation["pointcloud"] = NoPointCloud()
        self._withheld = own.pop("withheld")
        # An episode that has succeeded is over.
        self._values = own | {"instruction": observation.instruction, "eval_success": False}

    def count_actions(self, count: int) -> None:
        self._values["take_action_cnt"] = count

    def is_used_by(self, function: Callable[[], object]) -> bool:
        """Call it, and say whether it looked or acted."""
        before = self._calls
        function()
        return self._calls > before

    @contextmanager
    def previewing(self) -> Iterator[None]:
        """Context manager for an `eval` whose first action is to come with a preview of the rest."""
        self._previews = True
        try:
            with preview.ending_the_copy():
                yield
        finally:
            self._previews = False

    def raise_any_refusal(self) -> None:
        """The policy may have caught it."""
        if self._refusal:
            raise PolicyError(self._refusal)

    def get_obs(self) -> dict[str, Any]:
        self._calls += 1
        return deepcopy(self._observation)

    @property
    def now_obs(self) -> dict[str, Any]:
        return self.get_obs()

    def get_instruction(self) -> str:
        return self._values["instruction"]

    def take_action(self, action: Any, action_type: str = "qpos") -> None:
        self._calls += 1
        numbers, rest = as_numbers(action), None
        if self._previews:
            self._previews, rest = False, preview.split()
        if preview.is_the_copy():
            preview.note(numbers)
            self._values["take_action_cnt"] += 1
            self._values["step_lim"] += MAX_ROWS  # so that the episode's end shortens no chunk
            return
        caller = inspect.currentframe().f_back  # type: ignore[union-attr]
        self._hand_over(Taken(numbers, action_type, list(caller.f_locals.values()) if caller else [], rest))

    def __getattr__(self, name: str) -> Any:
        if name in self._values:
            return self._values[name]
        if name in self._withheld:
            self._refuse(f"the policy uses TASK_ENV.{name}. Here it has the task's plain values, and only {METHODS}")
        raise AttributeError(f"TASK_ENV has no {name}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or name not in self._values:
            super().__setattr__(name, value)
        elif value != self._values[name]:
            self._refuse(
                f"the policy sets TASK_ENV.{name} to {value!r}, where the task has {self._values[name]!r}. "
                "That would change RoboTwin's protocol, so remove that line"
            )

    def _refuse(self, reason: str) -> NoReturn:
        self._refusal = reason
        raise PolicyError(reason)


def watched(model: Any, results: list[Any]) -> Any:
    """Return something that behaves as the model does, and adds what its calls return to `results`.

    Each is there as it was returned and as it is now, since `eval` may change it in place.
    """
    if type(model).__module__ == "builtins":  # such as None, or a dictionary of parts
        return model

    def call(method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        try:
            result = method(*arguments, **keywords)
        except Exception:
            if preview.is_the_copy():  # which cannot send a frame to a GPU or a server, and has no need to
                return None
            raise
        results.extend([as_numbers(result), result])
        return result

    class Watched:
        def __getattribute__(self, name: str) -> Any:
            value = getattr(model, name)
            if inspect.ismethod(value):
                return lambda *arguments, **keywords: call(value, *arguments, **keywords)
            return value

        def __setattr__(self, name: str, value: Any) -> None:
            setattr(model, name, value)

        def __call__(self, *arguments: Any, **keywords: Any) -> Any:
            return call(model, *arguments, **keywords)

        def __getitem__(self, key: Any) -> Any:
            return model[key]

    return Watched()


def _with_state(observation: dict[str, Any], state: np.ndarray) -> dict[str, Any]:
    """A disturbance may report other targets than the drives have."""
    joints = observation["joint_action"]
    if not joints or np.array_equal(joints["vector"], state):
        return observation
    joints = {"vector": state.copy()}
    for side, arm, gripper in zip(("left", "right"), JOINTS.arms, JOINTS.grippers, strict=True):
        joints |= {f"{side}_arm": state[list(arm)].tolist(), f"{side}_gripper": float(state[gripper])}
    return observation | {"joint_action": joints}
