"""Carry out one action, with the semantics of RoboTwin's `take_action`, in less time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from envs import retiming

UNPLANNED_TICKS = 50  # how long upstream waits on an arm that has no plan
GRIPPER_OPENING = 0.1  # at most, a tick
STRIDE = 3  # ticks that fast stepping takes at once


class _Arm:
    """One arm and its gripper: turns a target into drive commands, one row a tick."""

    def __init__(self, robot: Any, side: str) -> None:
        self._robot, self._opening = robot, f"{side}_gripper_val"
        self._joints = getattr(robot, f"{side}_arm_joints")
        self._fingers = getattr(robot, f"{side}_gripper")  # (joint, multiplier, offset), the leading one first
        self._closed, self._open = getattr(robot, f"{side}_gripper_scale")
        drives = [*(finger for finger, _, _ in self._fingers), *self._joints]
        self._setters = [joint.set_drive_target for joint in drives]
        self._setters += [joint.set_drive_velocity_target for joint in drives]
        self.width = len(self._joints) + 1

    def plan(self, target: np.ndarray, retime: Callable[..., retiming.Move]) -> np.ndarray:
        """Return rows of drive positions (fingers, joints), their velocities, and the gripper's opening."""
        start = np.array([joint.get_drive_target()[0] for joint in self._joints], dtype=np.float64)
        position, velocity = retime(start, target[:-1])
        if not len(position):  # the drives keep what they were last told
            held = [joint.get_drive_velocity_target()[0] for joint in self._joints]
            position, velocity = np.tile(start, (UNPLANNED_TICKS, 1)), np.tile(held, (UNPLANNED_TICKS, 1))
        opening = np.linspace(getattr(self._robot, self._opening), target[-1], len(position) + 1)[1:].clip(0, 1)
        fingers, finger_velocities = self._finger_drives(opening)
        return np.column_stack([*fingers, position, *finger_velocities, velocity, opening])

    def command(self, row: list[float]) -> None:
        for setter, value in zip(self._setters, row, strict=False):
            setter(value)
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
    """Upstream's own `take_action`: the reference for the two below."""

    def __init__(self, task: Any) -> None:
        self._task = task
        task.get_obs = lambda: None  # it would render every camera once more on success

    def step(self, action: np.ndarray) -> bool:
        """Move to a (14,) target, stopping at the first tick that succeeds. Return whether one did."""
        self._task.take_action(action)
        return self._task.eval_success


class ExactStepper(Stepper):
    """Bit-identical to upstream. It computes passive forces once a tick, and leaves the renderer alone."""

    def __init__(self, task: Any) -> None:
        super().__init__(task)
        self._left, self._right = _Arm(task.robot, "left"), _Arm(task.robot, "right")

    def step(self, action: np.ndarray) -> bool:
        left, right = (rows.tolist() for rows in self._plan(action, retiming.exact))
        task, body = self._task, self._task.robot.left_entity
        done_left = done_right = 0
        while done_left < len(left) or done_right < len(right):
            body.set_qf(body.compute_passive_force(True, True))
            # Whichever arm is behind, as a share of its move, advances.
            if done_left < len(left) and done_left / len(left) <= done_right / len(right):
                self._left.command(left[done_left])
                done_left += 1
            if done_right < len(right) and done_right / len(right) <= done_left / len(left):
                self._right.command(right[done_right])
                done_right += 1
            task.scene.step()
            if task.crazy_random_light:  # each sync redraws the lights
                task._update_render()
            if task.check_success():
                return True
        return False

    def _plan(self, action: np.ndarray, retime: Callable[..., retiming.Move]) -> tuple[np.ndarray, np.ndarray]:
        split = self._left.width
        return self._left.plan(action[:split], retime), self._right.plan(action[split:], retime)


class FastStepper(ExactStepper):
    """Times moves in closed form, and gives PhysX `STRIDE` ticks at once with their mean commands."""

    def __init__(self, task: Any) -> None:
        super().__init__(task)
        body = task.robot.left_entity
        # Upstream cancels gravity with joint forces. Coriolis forces, which it also cancels, are tiny here.
        body.set_qf(np.zeros(body.dof))
        for link in body.get_links():
            link.disable_gravity = True

    def step(self, action: np.ndarray) -> bool:
        plans = self._plan(action, retiming.trapezoid)
        ticks = max(map(len, plans))
        steps = -(-ticks // STRIDE)
        left, right = (_coarsen(rows, ticks, steps) for rows in plans)
        task = self._task
        task.scene.set_timestep(ticks * retiming.TICK / steps)
        for left_row, right_row in zip(left, right, strict=True):
            self._left.command(left_row)
            self._right.command(right_row)
            task.scene.step()
            if task.check_success():
                return True
        self._left.command(plans[0][-1].tolist())
        self._right.command(plans[1][-1].tolist())
        return False


def _coarsen(rows: np.ndarray, ticks: int, steps: int) -> list[list[float]]:
    """Stretch an arm's rows over `ticks`, as upstream does with the quicker arm, and average them into `steps`."""
    stretched = rows[np.arange(ticks) * len(rows) // ticks]
    edges = np.arange(steps + 1) * ticks // steps
    return (np.add.reduceat(stretched, edges[:-1]) / np.diff(edges)[:, None]).tolist()


STEPPERS = {"upstream": Stepper, "exact": ExactStepper, "fast": FastStepper}
