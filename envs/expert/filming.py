"""Run the expert on a seed that it has solved, and take the pictures that a policy would be given."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

from envs.base import Snapshot
from envs.robotwin.adapter import RoboTwinEnv
from envs.robotwin.building import build_task
from envs.robotwin.renderers import renderer_for
from envs.settings import SimSettings


def film_expert(settings: SimSettings, name: str, seed: int, cameras: Sequence[str]) -> list[Snapshot]:
    """Return a snapshot for each frame that RoboTwin would save."""
    frames: list[Snapshot] = []
    with closing(RoboTwinEnv(settings, name, render=True)) as env:
        env.task = task = build_task(settings, name, seed, drawing=renderer_for(settings).building(), expert=True)
        task._take_picture = lambda: frames.append(env.observe(cameras))
        task.play_once()
        if not (task.plan_success and task.check_success()):
            # Not a SimulatorError, since cuRobo plans differently each time, and another try may do.
            raise RuntimeError(f"the expert solved seed {seed} of {name} before, but not with cameras")
    return frames
