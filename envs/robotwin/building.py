"""Set up one of RoboTwin's own task classes on one seed."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from copy import deepcopy
from functools import cache
from typing import Any

import numpy as np

from envs.robotwin.patches import files, parsing, planners, rendering, tasks
from envs.robotwin.source import Source
from envs.settings import SimSettings, SimulatorError

Shortcut = Callable[[Any, dict[str, Any]], AbstractContextManager[None]]
"""Given a task object and the robot's config, returns a context manager that patches the task's setup."""


def build_task(
    settings: SimSettings,
    name: str,
    seed: int,
    *,
    drawing: AbstractContextManager[None] | None = None,
    expert: bool = False,
    shortcut: Shortcut | None = None,
) -> Any:
    """Return a new task object with its scene settled. `expert` prepares it for `play_once`, not for a policy.

    `drawing` is a renderer's `building()`. Without it, the scene has no cameras.
    """
    source, shared = _load(settings)
    options = deepcopy(shared)  # upstream writes into it
    module = source.module(name)
    task = getattr(module, name)()
    with ExitStack() as stack:
        stack.enter_context(drawing or rendering.no_renderer())
        stack.enter_context(_planners(settings, source, expert))
        stack.enter_context(tasks.official_scene(module, task, runtime=source.kind == "runtime"))
        stack.enter_context(files.raise_on_damaged_assets(source.module("utils.create_actor"), task))
        stack.enter_context(parsing.remembered_yaml())
        if shortcut:
            stack.enter_context(shortcut(task, options["left_embodiment_config"]))
        task.setup_demo(task_name=name, seed=seed, now_ep_num=0, is_test=True, **options)
    if not expert:
        tasks.recover_expert_state(task)
    return task


def joint_state(task: Any) -> np.ndarray:
    """Return the drive targets: the left arm's joints and gripper, then the right's."""
    return np.array(task.robot.get_left_arm_jointState() + task.robot.get_right_arm_jointState())


def release(task: Any) -> None:
    """Free a task's scene now. It refers to itself, so it would otherwise wait for the garbage collector."""
    vars(task).clear()


def _planners(settings: SimSettings, source: Source, expert: bool) -> AbstractContextManager[None]:
    robot = source.module("robot.robot")
    plans = expert or settings.actions == "ee"
    if not plans or settings.expert == "cpu":
        return planners.cpu_planners(robot, with_mplib=not plans and settings.stepping == "upstream", leans=expert)
    if robot.CuroboPlanner is None:
        raise SimulatorError(
            "RoboTwin's expert needs cuRobo (v0.7.8), which failed to import: install it, "
            "or pass scenes.file=expert_scenes.json, or robotwin.expert=cpu"
        )
    return planners.reused_curobo(robot)


@cache
def _load(settings: SimSettings) -> tuple[Source, dict[str, Any]]:
    """Assemble the options as the official evaluator does. `eval_mode` brings its step limits and textures."""
    source = Source.find(settings)
    folder, embodiment = source.embodiment(settings.task_config)
    options = source.config(settings.task_config) | {
        "task_config": settings.task_config,
        "eval_mode": True,
        "render_freq": 0,
        "save_data": False,
        "dual_arm_embodied": True,
    }
    for arm in ("left", "right"):
        options |= {f"{arm}_robot_file": str(folder), f"{arm}_embodiment_config": embodiment}
    return source, options
