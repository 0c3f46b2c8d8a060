"""Carry out an action roughly as RoboTwin does, by giving PhysX several ticks at once.

Arms in the open follow their targets at any stride. Contacts with what can move are what need short steps.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from envs.robotwin.retiming import TICK
from envs.robotwin.stepping import GRIPPER_OPENING, UNPLANNED_TICKS, Stepper


class Stride(NamedTuple):
    ticks: int
    iterations: int
    """Of the solver, in one step. Upstream takes 1 tick and 10 iterations."""


IN_THE_OPEN = Stride(16, 10)
ON_THE_TABLE = Stride(8, 10)
"""The robot is near only what cannot move, and all else is at rest."""
SETTLING = Stride(4, 24)
"""Something is moving, away from the robot."""
HANDLING = Stride(2, 12)
"""The robot is near something that can move."""
TICKS_BETWEEN_LOOKS = 48  # at the contacts, and at whether the task is done
GRIPPER_AT_REST = 0.02  # of its travel, in one action
SMALL_MOVE = 0.002  # rad. An arm that moves less, as an idle one does, is given its target at once
AT_REST = 0.002  # m/s and rad/s
TOO_LIGHT, HEAVIER = 0.005, 10  # kg, and a factor


class _Arm:
    """One arm and its gripper. A move is RoboTwin's in closed form: at most 1 rad/s and 1 rad/s², from rest to rest."""

    def __init__(self, robot: Any, side: str) -> None:
        self._robot, self._opening_name = robot, f"{side}_gripper_val"
        joints = getattr(robot, f"{side}_arm_joints")
        self._setters = [(joint.set_drive_target, joint.set_drive_velocity_target) for joint in joints]
        self._fingers = getattr(robot, f"{side}_gripper")  # (joint, multiplier, offset)
        self._closed, self._open = getattr(robot, f"{side}_gripper_scale")
        self._start = [float(joint.get_drive_target()[0]) for joint in joints]
        self._direction, self._distance, self._travelled = [0.0] * len(joints), 0.0, 0.0
        self.width = len(joints) + 1

    def begin(self, target: list[float]) -> None:
        """Start a move to these joints and this opening."""
        self._start = self._targets()
        offsets = [end - start for start, end in zip(self._start, target, strict=False)]
        distance = max(map(abs, offsets))
        self._ramp = min(math.sqrt(distance), 1.0)  # in seconds, which at 1 rad/s² is also the top speed
        self._duration = self._ramp + distance / self._ramp if distance else 0.0
        self.ticks = int(self._duration / TICK)
        if self.ticks < 2:  # toppra finds no plan for so short a move, and the arm stays
            self.ticks, distance = UNPLANNED_TICKS, 0.0
        self._direction = [offset / distance if distance else 0.0 for offset in offsets]
        self._distance, self._travelled = distance, 0.0
        if distance < SMALL_MOVE:
            self._drive(distance, 0.0)
        self._opening = getattr(self._robot, self._opening_name)
        self._opens_by = min(target[-1] - self._opening, GRIPPER_OPENING * self.ticks)

    def follow(self, start: float, end: float) -> None:
        """Command the mean of the move between these two shares of its time."""
        if self._distance >= SMALL_MOVE:
            speed = (self._reached(end) - self._reached(start)) / ((end - start) * self._duration)
            self._drive(self._reached((start + end) / 2), speed)
        if abs(self._opens_by) > GRIPPER_AT_REST:
            self._grip((start + end) / 2)

    def finish(self) -> None:
        if self._distance >= SMALL_MOVE:
            self._drive(self._distance, 0.0)
        self._grip(1.0)

    def _reached(self, share: float) -> float:
        time = share * self._duration
        speeding, braking = min(time, self._ramp), max(time - self._duration + self._ramp, 0.0)
        return 0.5 * (speeding * speeding - braking * braking) + self._ramp * (time - speeding)

    def _targets(self) -> list[float]:
        return [start + self._travelled * part for start, part in zip(self._start, self._direction, strict=True)]

    def _drive(self, travelled: float, speed: float) -> None:
        self._travelled = travelled
        for (set_target, set_velocity), start, part in zip(self._setters, self._start, self._direction, strict=True):
            set_target(start + travelled * part)
            set_velocity(speed * part)

    def _grip(self, share: float) -> None:
        opening = min(max(self._opening + share * self._opens_by, 0.0), 1.0)
        setattr(self._robot, self._opening_name, opening)
        for finger, multiplier, offset in self._fingers:
            finger.set_drive_target((self._closed + opening * (self._open - self._closed)) * multiplier + offset)


class FastStepper(Stepper):
    def __init__(self, task: Any) -> None:
        super().__init__(task)
        self._arms = _Arm(task.robot, "left"), _Arm(task.robot, "right")
        self._body, self._system = task.robot.left_entity, task.scene.physx_system
        self._links = set(self._body.get_links())
        self._body.set_qf(np.zeros(self._body.dof))
        for link in self._links:  # in place of the forces with which upstream cancels it at every tick
            link.disable_gravity = True
        self._loose = list(self._system.rigid_dynamic_components)
        _make_graspable(self._loose)
        self._jointed = [other for other in task.scene.get_all_articulations() if other is not self._body]
        self._movable = {*self._loose, *(link for other in self._jointed for link in other.get_links())}

    def step(self, action: np.ndarray) -> bool:
        """Upstream stretches the shorter of the arms' moves, so that both end together."""
        (left, right), targets, system = self._arms, action.tolist(), self._system
        left.begin(targets[: left.width])
        right.begin(targets[left.width :])
        ticks = max(left.ticks, right.ticks)
        looks = math.ceil(ticks / TICKS_BETWEEN_LOOKS)
        for look in range(looks):
            stride = self._stride()
            self._suspend_gravity(stride in (IN_THE_OPEN, ON_THE_TABLE))
            steps = math.ceil(ticks / looks / stride.ticks)
            self._body.solver_position_iterations = stride.iterations
            system.timestep = ticks * TICK / (looks * steps)
            for step in range(look * steps, (look + 1) * steps):
                shares = step / (looks * steps), (step + 1) / (looks * steps)
                left.follow(*shares)
                right.follow(*shares)
                system.step()
            if look == looks - 1:
                left.finish()
                right.finish()
            if self._task.check_success():
                return True
        return False

    def _stride(self) -> Stride:
        """PhysX lists a contact from 2 cm away, which gives warning of a touch."""
        near = set()
        for contact in self._system.get_contacts():
            first, second = contact.bodies
            if (first in self._links) != (second in self._links):
                near.add(second if first in self._links else first)
        if not near.isdisjoint(self._movable):
            return HANDLING
        if not self._is_at_rest():
            return SETTLING
        return ON_THE_TABLE if near else IN_THE_OPEN

    def _suspend_gravity(self, is_suspended: bool) -> None:
        """An arm that comes near wakes an object. Under its weight, one long step could sink it into the table."""
        for body in self._loose:
            body.disable_gravity = is_suspended

    def _is_at_rest(self) -> bool:
        """SAPIEN does not say whether an articulation sleeps."""
        if not all(body.is_sleeping for body in self._loose):
            return False
        return all(np.abs([*other.qvel, *other.root_linear_velocity]).max() < AT_REST for other in self._jointed)


def _make_graspable(bodies: list[Any]) -> None:
    """In longer steps, the fingers squeeze an object of one gram out of their grip.

    All bodies are made heavier by one factor, so they fall, tip and collide with each other as before.
    """
    if any(body.mass < TOO_LIGHT for body in bodies):
        for body in bodies:
            body.mass, body.inertia = HEAVIER * body.mass, HEAVIER * body.inertia
