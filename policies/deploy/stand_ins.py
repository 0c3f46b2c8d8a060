"""What a folder's `eval` is given in place of RoboTwin's TASK_ENV, and in place of its own model."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pace_actions import JOINTS
from policies.base import Observation, PolicyError
from policies.deploy.chunks import as_numbers

OURS = ("show", "is_used_by")


@dataclass(frozen=True)
class Taken:
    """One call of `take_action`."""

    action: np.ndarray | None
    """None if it was no array of numbers."""
    action_type: str
    nearby: list[Any]
    """The local variables of the function that called."""


class TaskEnv:
    """Shows `eval` one observation at a time, and hands over each action in place of carrying it out."""

    eval_success = False  # an episode that has succeeded is over
    eval_video_path = None

    def __init__(self, hand_over: Callable[[Taken], None]) -> None:
        self._hand_over = hand_over
        self._observation: dict[str, Any] = {}
        self.instruction = self.task_name = ""
        self.take_action_cnt = self.step_lim = 0
        self._calls = 0

    def show(self, observation: Observation) -> None:
        own = observation.robotwin
        self._observation = _with_state(own["now_obs"], observation.state)
        self.instruction, self.task_name = observation.instruction, own["task_name"]
        self.take_action_cnt, self.step_lim = own["take_action_cnt"], own["step_lim"]

    def is_used_by(self, function: Callable[[], object]) -> bool:
        """Call it, and say whether it looked or acted."""
        before = self._calls
        function()
        return self._calls > before

    def get_obs(self) -> dict[str, Any]:
        self._calls += 1
        return deepcopy(self._observation)

    @property
    def now_obs(self) -> dict[str, Any]:
        return self.get_obs()

    def get_instruction(self) -> str:
        return self.instruction

    def take_action(self, action: Any, action_type: str = "qpos") -> None:
        self._calls += 1
        caller = inspect.currentframe().f_back  # type: ignore[union-attr]
        self._hand_over(Taken(as_numbers(action), action_type, list(caller.f_locals.values()) if caller else []))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        offered = sorted(known for known in dir(self) if not known.startswith("_") and known not in OURS)
        raise PolicyError(f"the policy uses TASK_ENV.{name}, but it has only {', '.join(offered)} here")


@dataclass
class Uses:
    """What `eval` has done with its model."""

    names: Counter[str] = field(default_factory=Counter)
    """Of what it called, set, or could have changed."""
    results: list[Any] = field(default_factory=list)
    """Of its calls. Each is there as it was returned and as it is now, since `eval` may change it in place."""

    def clear(self) -> None:
        self.names, self.results = Counter(), []


def watched(model: Any, uses: Uses) -> Any:
    """Return something that behaves as the model does, and fills in `uses`."""
    if type(model).__module__ == "builtins":  # such as None, or a dictionary of parts
        return model

    def call(method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        result = method(*arguments, **keywords)
        uses.results += [as_numbers(result), result]
        return result

    class Watched:
        def __getattribute__(self, name: str) -> Any:
            value = getattr(model, name)
            if not name.startswith("__") and not isinstance(value, str | int | float | None):
                uses.names[name] += 1
            if inspect.ismethod(value):
                return lambda *arguments, **keywords: call(value, *arguments, **keywords)
            return value

        def __setattr__(self, name: str, value: Any) -> None:
            uses.names[name] += 1
            setattr(model, name, value)

        def __call__(self, *arguments: Any, **keywords: Any) -> Any:
            uses.names["__call__"] += 1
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
