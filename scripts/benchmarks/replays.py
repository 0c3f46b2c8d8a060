"""Fixed lists of actions, to run under each kind of stepping: the expert's, as they are and disturbed."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from envs.disturbances.base import DisturbedEnvironment
from envs.disturbances.push import Push
from envs.robotwin.quiet import muted
from envs.scenes import Attempt
from envs.settings import SimSettings
from scripts.tuning import TUNING_TASKS

DRIFTS = (0.0, 0.06, 0.015, 0.12, 0.03, None)
"""Taken in turn: radians of drift by the episode's middle, or None for another scene's actions."""
JITTER = 0.002
JOINTS = np.array([1.0] * 6 + [0.0] + [1.0] * 6 + [0.0])
MAX_SEEDS = 500
UNTUNED_TASKS = (
    *(
        "blocks_ranking_rgb",
        "move_stapler_pad",
        "place_a2b_left",
        "place_mouse_pad",
        "beat_block_hammer",
        "scan_object",
    ),
    *("place_container_plate", "stack_bowls_two", "place_bread_basket", "place_cans_plasticbox", "hanging_mug"),
    *("lift_pot", "move_can_pot", "open_microwave", "put_object_cabinet"),
)
"""Solid, hollow and jointed objects, in tasks that were not among those that the strides were first tuned on."""
FRESH_UPSETS = ((0.0, 0.01), (0.015, 0.0), (0.0, 0.03), (0.06, 0.0), (0.0, 0.005), (0.03, 0.0))
"""Radians of drift and metres of push, taken in turn. A replay cannot react, so the small ones make close calls."""
FRESH_SEED = 84_000  # move it on whenever these replays have led to a change


@dataclass(frozen=True)
class Replay:
    task: str
    seed: int
    actions: np.ndarray
    drift: float | None = 0.0
    push: float = 0.0


@dataclass(frozen=True)
class Outcome:
    success: bool
    steps: int
    seconds: float
    """Of CPU time, in stepping alone."""
    reset_seconds: float
    states: bytes
    """Every joint's and object's state after every action."""


def disturbed(actions: np.ndarray, drift: float, seed: int) -> np.ndarray:
    """Let the joints stray from their targets, as a policy's do. Grippers are left alone."""
    generator = np.random.default_rng(seed)
    ramp = np.linspace(0, 2, len(actions)).clip(max=1)[:, None]
    noise = drift * ramp * generator.normal(size=actions.shape[1]) + JITTER * generator.normal(size=actions.shape)
    return actions + noise * JOINTS if drift else actions


def make_replays(sim: SimSettings, tasks: tuple[str, ...] = TUNING_TASKS) -> Iterator[Replay]:
    """Yield replays without end, the tasks in turn."""
    solved = {task: solved_scenes(sim, task) for task in tasks}
    for lap in count():
        for index, task in enumerate(tasks):
            own, drift = next(solved[task]), DRIFTS[(lap + index) % len(DRIFTS)]
            actions = next(solved[task]).states[1:] if drift is None else disturbed(own.states[1:], drift, own.seed)
            yield Replay(task, own.seed, actions, drift)


def fresh_replays(sim: SimSettings) -> Iterator[Replay]:
    """Yield replays of scenes that no tuning has seen, pushed or drifting."""
    solved = {task: solved_scenes(sim, task, FRESH_SEED) for task in UNTUNED_TASKS}
    for lap in count():
        for index, task in enumerate(solved):
            own, (drift, push) = next(solved[task]), FRESH_UPSETS[(lap + index) % len(FRESH_UPSETS)]
            yield Replay(task, own.seed, disturbed(own.states[1:], drift, own.seed), drift, push)


def solved_scenes(sim: SimSettings, task: str, first: int = 0) -> Iterator[Attempt]:
    for seed in range(first, first + MAX_SEEDS):
        with muted():
            from envs.expert.attempts import attempt

            found = attempt(sim, task, seed, record=True)
        if not found.skipped:
            yield found
    raise RuntimeError(f"the expert solves too few scenes of {task} on these assets")


def run_replay(sim: SimSettings, stepping: Any, replay: Replay) -> Outcome:
    with muted():
        from envs.robotwin.adapter import RoboTwinEnv

        env = RoboTwinEnv(replace(sim, stepping=stepping), replay.task)
        start = time.process_time()
        env.reset(replay.seed)
        reset_seconds, seconds, states = time.process_time() - start, 0.0, []
        stepped = DisturbedEnvironment(env, Push(replay.push, latest=20), replay.seed) if replay.push else env
        for action in replay.actions:
            start = time.process_time()
            stepped.step(action)
            seconds += time.process_time() - start
            states.append(physical_state(env.task.scene))
            if env.termination:
                break
    env.close()
    return Outcome(env.termination == "success", env.steps, seconds, reset_seconds, b"".join(states))


def physical_state(scene: Any) -> bytes:
    parts = [part for body in scene.get_all_articulations() for part in (body.qpos, body.qvel)]
    parts += [part for actor in scene.get_all_actors() for part in (actor.pose.p, actor.pose.q)]
    return np.concatenate(parts).tobytes()
