"""The doctor's checks. Whatever could hang or crash runs in a worker, as it would in a sweep."""

from __future__ import annotations

import asyncio
import importlib.util
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from envs.scenes import SEED_STRIDE
from envs.settings import SimulatorError
from policies.base import ACTION_DIM, Observation, PolicyError
from policies.starter.recipe import Recipe
from runners import checks, cluster, worker
from runners.fleet import GPUS_PER_WORKER, lay_out, needs_gpu, renders
from runners.preparation import greet
from runners.processes import SETUP_ERRORS, Fault, Process, RayProcess
from runners.servers import PolicyServer, ServerLostError, checkpoints
from runners.specs import OpenPi, Pi05, Sweep, UsageError
from runners.worker import PolicyHandle
from runners.world import World, world_of

SEEDS_TO_TRY = 20


class Examination:
    def __init__(self, sweep: Sweep) -> None:
        self.failed = 0
        self._sweep, self._bench, self._limits = sweep, sweep.jobs[0].bench, sweep.options.limits
        self._home = None if sweep.options.cluster.address else str(Path.home())

    async def run(self) -> None:
        sweep = self._sweep
        static = list(checks.requirements(sweep))
        static.append(("thresholds", partial(checks.check_thresholds, sweep)))
        passed = {name: await self._report(name, partial(asyncio.to_thread, check)) for name, check in static}
        if importlib.util.find_spec("sapien") is None:
            return
        with cluster.connect(sweep.options.cluster.address) as resources:
            await self._report("room", lambda: asyncio.to_thread(self._room, resources))
            if any(map(renders, sweep.jobs)):
                await self._cards(int(resources.get("GPU", 0)))
            gpus = min(resources.get("GPU", 0), GPUS_PER_WORKER) if any(map(needs_gpu, sweep.jobs)) else 0
            process = RayProcess(0, gpus, self._home)
            if passed["simulator and assets"]:
                world = world_of(self._bench, sweep.options.cache_dir)
                arguments = world, self._bench.task, self._bench.scenes.file is None
                await self._report("a scene", lambda: process.call(self._limits.start_seconds, _try_scene, *arguments))
            policy_checks = ("checkpoints", "openpi's interpreter", "policy server")
            if not isinstance(self._bench.policy, Recipe) and all(passed.get(name, True) for name in policy_checks):
                await self._report("one inference", lambda: self._inference(process, resources))

    def _room(self, resources: dict[str, float]) -> str:
        layout = lay_out(self._sweep, resources)
        gpus = resources.get("GPU", 0)
        return f"{layout.workers} simulator(s) and {layout.servers} policy server(s), on {gpus:g} GPU(s)"

    async def _cards(self, gpus: int) -> None:
        """Take every GPU whole, so that each check lands on another."""
        processes = [RayProcess(0, min(gpus, 1), self._home) for _ in range(max(gpus, 1))]
        await asyncio.gather(*(self._report("rendering", partial(self._card, process)) for process in processes))
        for process in processes:
            process.kill()

    async def _card(self, process: Process) -> str:
        shader = self._bench.sim.shader
        card = await process.call(self._limits.start_seconds, worker.card)
        try:
            device = await process.call(self._limits.check_seconds, worker.check_card, shader)
        except SimulatorError as error:
            raise SimulatorError(f"{card}: {error}") from None
        except Fault as fault:
            raise SimulatorError(
                f"{card} returned no pixels: {fault}. Update its driver, or leave it out of CUDA_VISIBLE_DEVICES"
            ) from None
        return f"{card} ({device}) reads pixels back" + (", and the denoiser works" if shader == "rt" else "")

    async def _inference(self, process: Process, resources: dict[str, float]) -> str:
        policy, task, options = self._bench.policy, self._bench.task, self._sweep.options
        with ExitStack() as stack:
            if isinstance(policy, Pi05):
                if policy.gpu_share and not resources.get("GPU"):
                    raise PolicyError("there is no GPU for the server; policy.gpu_share=0 runs it on the CPU")
                server = PolicyServer(partial(RayProcess, 0, policy.gpu_share, self._home), options, print)
                stack.callback(server.close)
                handle: PolicyHandle = await server.endpoint(
                    policy, task, checkpoints(policy, options.cache_dir).describe(task)
                )
            else:
                assert not isinstance(policy, Recipe)
                handle = greet(policy, task) if isinstance(policy, OpenPi) else policy
            return await process.call(self._limits.start_seconds, _infer, handle, task)

    async def _report(self, name: str, check: Callable[[], Awaitable[str]]) -> bool:
        try:
            found = await check()
        except (UsageError, Fault, ServerLostError, *SETUP_ERRORS) as error:
            self.failed += 1
            print(f"FAIL  {name}: {error}", flush=True)
            return False
        print(f"ok    {name}: {found}", flush=True)
        return True


def _try_scene(world: World, task: str, with_expert: bool) -> str:
    if with_expert:
        for seed in range(SEED_STRIDE, SEED_STRIDE + SEEDS_TO_TRY):
            if not (attempt := worker.try_seed(world, task, seed, False)).skipped:
                return f"the {world.sim.expert} expert solves {task} on seed {seed}"
        reason = (attempt.error or str(attempt.skipped)).strip().rpartition("\n")[2]
        raise SimulatorError(f"the expert solved none of {SEEDS_TO_TRY} seeds of {task} ({reason}); check the assets")
    env = worker.environment(world.here(), task, False)
    for seed in range(SEED_STRIDE, SEED_STRIDE + SEEDS_TO_TRY):
        try:
            env.reset(seed)
        except Exception as error:
            reason = repr(error)
        else:
            return f"{task} resets on seed {seed}"
    raise SimulatorError(f"{task} set up on none of {SEEDS_TO_TRY} seeds ({reason}); check the assets")


def _infer(handle: PolicyHandle, task: str) -> str:
    with ExitStack() as stack:
        policy = worker.open_policy(handle, task, stack)
        images = {camera: np.full((240, 320, 3), 128, np.uint8) for camera in getattr(policy, "cameras", ())}
        start = time.perf_counter()
        chunk = np.asarray(policy.predict(Observation(np.zeros(ACTION_DIM), task.replace("_", " "), images), 0))
    if chunk.shape[1:] != (ACTION_DIM,) or not np.isfinite(chunk).all():
        raise PolicyError(
            f"the chunk has shape {chunk.shape} or is not finite; check the checkpoint and its norm stats"
        )
    return f"a chunk of {len(chunk)} actions in {time.perf_counter() - start:.2f} s"
