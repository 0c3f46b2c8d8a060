"""Run RoboTwin's own expert on a seed: to screen the scene, and to record a demonstration."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from envs.robotwin.building import build_task, joint_state, release
from envs.robotwin.faults import is_machine_fault
from envs.robotwin.patches.planners import PlannerFault
from envs.scenes import Attempt
from envs.settings import SimSettings
from envs.starter.tasks import object_state


def attempt(
    settings: SimSettings,
    name: str,
    seed: int,
    record: bool = False,
    film: Callable[[Any], None] | None = None,
    drawing: AbstractContextManager[None] | None = None,
) -> Attempt:
    """Accept the seed if the expert's plans and the success check both hold, as the official evaluator does.

    An error of the machine or its files says nothing about the seed, so it is raised and never returned as a skip.
    `film` is called with the task at each recorded frame. `drawing` gives the scene cameras, as in `build_task`.
    """
    task = None
    frames: list[tuple[np.ndarray, np.ndarray]] = []

    def note_frame() -> None:
        frames.append((joint_state(task), object_state(task)))
        if film:
            film(task)

    try:
        task = build_task(settings, name, seed, expert=True, drawing=drawing)
        if record:  # upstream calls this whenever it would save a frame
            task._take_picture = note_frame
        info = task.play_once()
        # Checked before the scene is closed: the PyPI runtime's `close_env` discards what the check reads.
        if not (task.plan_success and task.check_success()):
            return Attempt(seed, skipped="expert_failed")
        placeholders = {key: str(value) for key, value in info["info"].items()}
        states, objects = (np.array([frame[part] for frame in frames]) for part in (0, 1))
        return Attempt(seed, placeholders, states=states, objects=objects)
    except PlannerFault as fault:
        raise fault.__cause__ or fault from None
    except Exception as error:
        if is_machine_fault(error):
            raise
        if type(error).__name__ == "UnStableError":
            return Attempt(seed, skipped="unstable")
        return Attempt(seed, skipped="expert_error", error=traceback.format_exc())
    finally:
        if task is not None:
            release(task)
