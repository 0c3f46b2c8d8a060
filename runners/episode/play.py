"""One episode, from its request to its record."""

from __future__ import annotations

import io
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from envs.disturbances.base import Disturbance, DisturbedEnvironment
from envs.robotwin.quiet import muted
from envs.scenes import Scene
from envs.settings import SimSettings
from envs.track import Track
from pace import Executor
from pace.smoothness import smoothness
from pace.timing import ControlLoop
from pace_actions import JOINTS
from records import Episode
from runners.config.specs import Extras, Stages
from runners.episode import worker
from runners.episode.asking import seed_stream
from runners.episode.frames import renders_for
from runners.episode.installation import Installation
from runners.episode.platform import this_platform
from runners.episode.rollout import roll_out
from runners.episode.witness import Witness
from runners.kinds.base import Kind, PolicyKind

if TYPE_CHECKING:
    from envs.robotwin.adapter import RoboTwinEnv


@dataclass(frozen=True)
class Request:
    installation: Installation
    task: str
    policy: PolicyKind
    stages: Stages
    episode: int
    scene: Scene
    repeat: int
    extras: Extras


@dataclass(frozen=True)
class Result:
    episode: Episode
    chunks: bytes | None = None  # an .npz
    video: bytes | None = None
    platform: dict[str, Any] = field(default_factory=dict)
    """The versions and hardware that played it."""
    track: Track | None = None
    """It comes with the chunks."""


def play(request: Request) -> Result:
    with verified(request.policy, *request.stages.by_name().values()):
        return _play(request)


@contextmanager
def verified(*kinds: Kind) -> Iterator[None]:
    """Context manager that checks, before and after, that this process runs the code and files of the job."""
    for kind in kinds:
        kind.verify()
    try:
        yield
    finally:  # a class may read its files late, and an edit explains an error better than the error does
        for kind in kinds:
            kind.verify()


def begin(request: Request, sim: SimSettings, renders: bool) -> tuple[RoboTwinEnv, str, float]:
    """Return the environment at the scene's start, its instruction, and the clock's time before the reset."""
    with worker.loading():
        env = worker.environment(sim, request.task, renders)
    start = time.perf_counter()
    with muted():
        env.reset(request.scene.seed)
    env.episode = request.episode
    return env, env.describe(request.scene, request.repeat), start


def _play(request: Request) -> Result:
    sim, task, scene, stages = request.installation.local_settings(), request.task, request.scene, request.stages
    built = {name: kind.build(sim) for name, kind in stages.by_name().items()}
    executor = Executor(built["rule"], built.get("filter"), built.get("sampler"))
    disturbance = built.get("disturbance") or Disturbance()
    seeds = seed_stream(task, scene.seed, request.repeat)
    with ExitStack() as stack:
        filming = request.extras.video != "none"
        with worker.loading():
            policy = stack.enter_context(request.policy.open(task))
        is_seen = bool(stages.rule.cameras()) or renders_for(policy)
        if filming and not is_seen:
            sim = sim.for_films(request.installation.generated)
        env, instruction, start = begin(request, sim, filming or is_seen)
        video = None
        disturbed = DisturbedEnvironment(env, disturbance, seeds("disturbance"))
        witness = Witness(env)
        watchers = [witness.watch]
        if filming:
            from runners.episode.video import Recorder

            recorder = stack.enter_context(closing(Recorder(env, env.task.step_lim)))
            watchers.append(recorder.watch)
        rollout = roll_out(disturbed, policy, executor, instruction, seeds, built.get("latency"), watchers)
        if request.extras.video == "all" or (filming and rollout.termination != "success"):
            video = recorder.finish(rollout)
    loop, account = rollout.loop, witness.finish(rollout)
    measures = smoothness(np.reshape(env.joint_path or rollout.actions, (-1, JOINTS.width)), loop.runs)
    episode = Episode(
        episode=request.episode,
        scene_seed=scene.seed,
        repeat=request.repeat,
        instruction=instruction,
        success=rollout.termination == "success",
        termination=rollout.termination,
        steps=env.steps,
        horizons=loop.horizons,
        seconds=round(time.perf_counter() - start, 3),
        smoothness={name: value and float(f"{value:.5g}") for name, value in measures.items()},
        samples=rollout.samples,
        calls=rollout.calls,
        waited=rollout.waited,
        clipped=loop.clipped,
        events=disturbed.events,
        failed_plans=env.failed_plans,
        interrupts=loop.interrupts,
        failure=account.failure,
        handling=list(map(list, account.events)),
    )
    keeps_chunks = request.extras.saves_chunks(request.episode)
    chunks = _chunks_file(loop) if keeps_chunks else None
    server = getattr(policy, "computes_with", "")
    platform = this_platform() | ({"server": server} if server else {})
    return Result(episode, chunks, video, platform, account.track if keeps_chunks else None)


def _chunks_file(loop: ControlLoop) -> bytes | None:
    chunks = [made.prediction.chunk for made in loop.decisions]
    if len({chunk.shape for chunk in chunks}) != 1:
        return None
    names, file = {name: None for made in loop.decisions for name in made.notes}, io.BytesIO()
    notes: dict[str, Any] = {
        f"note_{name}": [made.notes.get(name, np.nan) for made in loop.decisions] for name in names
    }
    np.savez_compressed(file, chunks=np.array(chunks), horizons=np.array(loop.horizons), **notes)
    return file.getvalue()
