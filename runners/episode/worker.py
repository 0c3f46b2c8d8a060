"""The calls that a worker takes besides episodes. Its simulator and policy stay loaded from one to the next."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

from envs.robotwin.source import Source, simulator_imports
from envs.scenes import Attempt
from envs.settings import SimSettings
from runners.episode.frames import renders_for
from runners.episode.installation import Installation
from runners.kinds.base import PolicyKind

if TYPE_CHECKING:
    from envs.robotwin.adapter import RoboTwinEnv


@contextmanager
def loading() -> Iterator[None]:
    """Pause the garbage collector, which otherwise takes a fifth of the time to import Torch and the simulator."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def try_seed(installation: Installation, task: str, seed: int, record: bool) -> Attempt:
    with simulator_imports():
        from envs.expert.attempts import attempt

        return attempt(installation.local_settings(), task, seed, record)


def film_seed(installation: Installation, task: str, seed: int, record: bool) -> Attempt:
    with simulator_imports():
        from envs.expert.films import filmed

        return filmed(installation.local_settings(), task, seed)


@lru_cache(maxsize=1)
def environment(sim: SimSettings, task: str, render: bool) -> RoboTwinEnv:
    with simulator_imports():
        from envs.robotwin.adapter import RoboTwinEnv

        Source.find(sim).module(task)  # so that the first episode's time is not mostly imports
        return RoboTwinEnv(sim, task, render)


def reads_cameras(kind: PolicyKind, task: str) -> bool:
    kind.verify()
    with kind.open(task) as policy:
        return renders_for(policy)


def card() -> str:
    """Name the GPU that this worker was given. Ray sets the variable before anything here is imported."""
    given = os.environ.get("CUDA_VISIBLE_DEVICES")
    return f"{f'GPU {given}' if given else 'the default Vulkan device'} of {os.uname().nodename}"


def check_card(sim: SimSettings) -> str:
    with simulator_imports():
        from envs.robotwin.renderers import renderer_for

        return renderer_for(sim).check()
