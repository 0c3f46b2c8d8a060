"""Carry out one action, with the semantics of RoboTwin's `take_action`, in less time."""

from __future__ import annotations

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import lru_cache, partial
from typing import Any

import numpy as np

from envs.robotwin import retiming
from pace_actions import END_EFFECTORS, JOINTS

UNPLANNED_TICKS = 50  # how long upstream waits on an arm that has no plan
GRIPPER_OPENING = 0.1  # at most, per tick


class _Arm:
    """One arm and its gripper: turns a target into drive commands, one row per tick."""

    def __init__(self, robot: Any, side: str) -> None:
        self._robot, self._opening = robot, f"{side}_gripper_val"
        self._joints = getattr(robot, f"{side}_arm_joints")
        self._fingers = getattr(robot, f"{side}_gripper")  # (joint, multiplier, offset), the leading one first
        self._closed, self._open = getattr(robot, f"{side}_gripper_scale")
        drives = [*(finger for finger, _, _ in self._fingers), *self._joints]
        self._setters = [joint.set_drive_target for joint in drives]
        self._setters += [joint.set_drive_velocity_target for joint in drives]
        self._last = [np.nan] * len(self._setters)
        self.width = len(self._joints) + 1

    def plan(self, target: np.ndarray) -> np.ndarray:
        """Return rows of drive positions (fingers, joints), their velocities, and the gripper's opening."""
        start = np.array([joint.get_drive_target()[0] for joint in self._joints], dtype=np.float64)
        position, velocity = retiming.exact(start, target[:-1])
        if not len(position):  # the drives keep what they were last told
            held = [joint.get_drive_velocity_target()[0] for joint in self._joints]
            position, velocity = np.tile(start, (UNPLANNED_TICKS, 1)), np.tile(held, (UNPLANNED_TICKS, 1))
        opening = np.linspace(getattr(self._robot, self._opening), target[-1], len(position) + 1)[1:].clip(0, 1)
        fingers, finger_velocities = self._finger_drives(opening)
        return np.column_stack([*fingers, position, *finger_velocities, velocity, opening])

    def command(self, row: list[float]) -> None:
        if row is self._last:
            return
        for setter, value, before in zip(self._setters, row, self._last, strict=False):
            if value != before:
                setter(value)
        self._last = row
        setattr(self._robot, self._opening, row[-1])

    def _finger_drives(self, opening: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Upstream reads each tick's drive target back from PhysX, in float32, to work out the next."""
        span = self._open - self._closed
        limited = opening
        while True:  # each pass settles at least one more tick, and one pass is the rule
            travel = self._closed + limited * span
            targets = [travel * multiplier + offset for _, multiplier, offset in self._fingers]
            stored = [
                np.concatenate([finger.get_drive_target(), target.astype(np.float32)])
                for (finger, _, _), target in zip(self._fingers, targets, strict=True)
            ]
            before = ((stored[0][:-1].astype(np.float64) - self._closed) / span).clip(0, 1)
            allowed = np.where(opening - before > GRIPPER_OPENING, before + GRIPPER_OPENING, opening)
            if (allowed == limited).all():
                return targets, [(row[1:] - row[:-1]).clip(-1, 1) * np.float32(0.05) for row in stored]
            limited = allowed


class Stepper:
    """Upstream's own `take_action`: the reference for the faster steppers."""

    space = JOINTS
    failed_plans = 0

    def __init__(self, task: Any) -> None:
        self._task = task
        task.get_obs = lambda: None  # it would render every camera once more on success

    def step(self, action: np.ndarray) -> bool:
        """Move to a target for both arms, stopping at the first tick that succeeds. Return whether one did."""
        with redirect_stdout(io.StringIO()):  # it prints its step count
            self._task.take_action_cnt = 0  # the environment keeps the count, which leaves out holds
            self._task.take_action(action, self.space.robotwin_type)
        return self._task.eval_success


class PoseStepper(Stepper):
    """Upstream's `take_action` for end-effector poses. It passes over a plan that fails, so those are counted."""

    space = END_EFFECTORS

    def __init__(self, task: Any) -> None:
        super().__init__(task)
        for name in "left_plan_path", "right_plan_path":
            setattr(task.robot, name, partial(self._plan, getattr(task.robot, name)))

    def _plan(self, plan_path: Callable[[np.ndarray], dict[str, Any]], pose: np.ndarray) -> dict[str, Any]:
        plan = plan_path(pose)
        self.failed_plans += plan["status"] != "Success"
        return plan


class ExactStepper(Stepper):
    """Bit-identical to upstream. It computes passive forces once per tick, and leaves the renderer alone."""

    def __init__(self, task: Any) -> None:
        super().__init__(task)
        self._left, self._right = _Arm(task.robot, "left"), _Arm(task.robot, "right")

    def step(self, action: np.ndarray) -> bool:
        split = self._left.width
        left, right = self._left.plan(action[:split]).tolist(), self._right.plan(action[split:]).tolist()
        task, body = self._task, self._task.robot.left_entity
        for left_row, right_row in _interleave(len(left), len(right)).tolist():
            body.set_qf(body.compute_passive_force(True, True))
            self._left.command(left[left_row])
            self._right.command(right[right_row])
            task.scene.step()
            if task.crazy_random_light:  # each sync redraws the lights
                task._update_render()
            if task.check_success():
                return True
        return False


@lru_cache(maxsize=4096)
def _interleave(left: int, right: int) -> np.ndarray:
    """Return (ticks, 2): the row of each arm's plan that holds at each tick.

    Upstream advances whichever arm is behind, as a share of its move, and an arm that waits keeps its velocity.
    """
    order = []
    done_left = done_right = 0
    while done_left < left or done_right < right:
        if done_left < left and done_left / left <= done_right / right:
            done_left += 1
        if done_right < right and done_right / right <= done_left / left:
            done_right += 1
        order.append((done_left - 1, done_right - 1))
    return np.array(order, dtype=np.int32)
