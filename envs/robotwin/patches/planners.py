"""RoboTwin builds cuRobo, which needs a GPU and many seconds, for every robot. Only its own expert needs it."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

from envs.expert.cpu_planner import CpuPlanner
from envs.robotwin.faults import is_machine_fault

_curobo_planners: dict[str, tuple[Any, Any]] = {}


class PlannerFault(BaseException):
    """Carries a fault of the machine, as its cause, past RoboTwin's `except Exception`."""


def allow_missing_curobo(folder: Path) -> None:
    """Let a checkout's `robot` package load without cuRobo, when its planner module defines no `CuroboPlanner`."""
    spec = ModuleSpec("envs.robot", None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    sys.modules["envs.robot"] = importlib.util.module_from_spec(spec)  # bare, so that `planner` loads first
    try:
        vars(importlib.import_module("envs.robot.planner")).setdefault("CuroboPlanner", None)
    finally:
        del sys.modules["envs.robot"]


@contextmanager
def cpu_planners(robot_module: ModuleType, with_mplib: bool = False, leans: bool = False) -> Iterator[None]:
    """Give the robot CPU planners. `with_mplib` adds the planners that upstream's `take_action` retimes with."""

    def set_planner(robot: Any, scene: Any = None) -> None:
        robot.communication_flag = False
        for arm in "left", "right":
            body, joints, end = (
                getattr(robot, f"{arm}_{name}") for name in ("entity", "arm_joints_name", "move_group")
            )
            setattr(robot, f"{arm}_planner", CpuPlanner(body, joints, end, leans))
        for arm in ("left", "right") if with_mplib else ():
            fields = ("urdf_path", "srdf_path", "move_group", "entity_origion_pose", "entity", "planner_type")
            planner = robot_module.MplibPlanner(*(getattr(robot, f"{arm}_{name}") for name in fields), scene)
            setattr(robot, f"{arm}_mplib_planner", planner)

    with patch.object(robot_module.Robot, "set_planner", set_planner):
        yield


@contextmanager
def reused_curobo(robot_module: ModuleType) -> Iterator[None]:
    """Build cuRobo once per process. The official evaluator does too, by reusing one task object."""
    build = robot_module.Robot.set_planner

    def set_planner(robot: Any, scene: Any = None) -> None:
        if robot.left_urdf_path not in _curobo_planners:
            robot.need_topp = False  # only `take_action` uses it
            build(robot, scene)
            for planner in robot.left_planner, robot.right_planner:
                _expose_machine_faults(planner.motion_gen_batch)
            _curobo_planners[robot.left_urdf_path] = robot.left_planner, robot.right_planner
        robot.communication_flag = False
        robot.left_planner, robot.right_planner = _curobo_planners[robot.left_urdf_path]

    with patch.object(robot_module.Robot, "set_planner", set_planner):
        yield


def _expose_machine_faults(motion_generator: Any) -> None:
    """RoboTwin takes any error of `plan_batch` for a grasp that is out of reach, even a GPU that is out of memory."""
    plan_batch = motion_generator.plan_batch

    def plan_or_raise(*args: Any, **kwargs: Any) -> Any:
        try:
            return plan_batch(*args, **kwargs)
        except Exception as error:
            if is_machine_fault(error):
                raise PlannerFault from error
            raise

    motion_generator.plan_batch = plan_or_raise
