"""The doctor: the sweep's own checks, and then those that need a worker, as whatever could hang or crash does."""

from __future__ import annotations

import asyncio
import importlib.util
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial

from envs.scenes import SEED_STRIDE, Scene
from envs.settings import SimulatorError
from policies.base import PolicyError
from runners.cluster.borrowed import BorrowedServer
from runners.cluster.fleet import Fleet
from runners.cluster.layout import gpus_per_worker
from runners.cluster.processes import Process
from runners.cluster.servers import PolicyServer
from runners.config.specs import Sweep
from runners.episode import worker
from runners.episode.examination import examine
from runners.episode.installation import Installation
from runners.episode.play import Request
from runners.errors import CannotServeError, Fault
from runners.kinds.base import PolicyKind
from runners.kinds.policies.served import ServedKind
from runners.plan import checks
from runners.plan.cache import Cache
from runners.plan.screening import listed_scenes
from runners.plan.tasks import TaskResources
from runners.progress import Progress

SEEDS_TO_TRY = 20


class Diagnosis:
    def __init__(self, sweep: Sweep) -> None:
        self.failed = 0
        self._sweep, self._task, self._limits = sweep, sweep.jobs[0].task, sweep.options.limits
        self._fleet = Fleet(sweep, print)
        self._scene: Scene | None = None

    async def run(self) -> None:
        sweep, at_fault = self._sweep, set()
        tasks = {task.name for task in sweep.by_task()}
        print(f"Checking the files of {len(tasks)} task(s), and running {self._task.name}.")
        for check in checks.all_checks(sweep):
            if not await self._report(check.name, partial(asyncio.to_thread, check.run)):
                at_fault.add(check.part)
        if importlib.util.find_spec("sapien") is None:
            return
        with closing(self._fleet):
            nodes = self._fleet.connect()
            gpus = sum(node.gpus for node in nodes)
            renders = await self._fleet.renders(gpus)
            if sweep.options.cluster.address or renders != sweep.surely_renders:  # more is known now
                await self._report("room", partial(asyncio.to_thread, checks.describe_room, sweep, nodes, renders))
            can_render = not renders or await self._cards(gpus)
            process = self._fleet.spawn(0, min(gpus, gpus_per_worker(sweep, renders, gpus > 0)))
            if "simulator" not in at_fault:
                await self._report("a scene", partial(self._find_scene, process))
            if (
                self._scene
                and can_render
                and "policy" not in at_fault
                and not self._task.policy.training_demonstrations()
            ):
                await self._report("the policy", partial(self._examine, process, self._scene, gpus))

    async def _cards(self, gpus: int) -> bool:
        """Take every GPU whole, so that each check lands on another. Say whether any renders."""
        processes = [self._fleet.spawn(0, min(gpus, 1)) for _ in range(max(gpus, 1))]
        found = await asyncio.gather(*(self._report("rendering", partial(self._card, one)) for one in processes))
        for process in processes:
            process.kill()
        return any(found)

    async def _card(self, process: Process) -> str:
        sim = self._sweep.vulkan_settings or self._task.sim
        card = await process.call(self._limits.start_seconds, worker.card)
        try:
            device = await process.call(self._limits.check_seconds, worker.check_card, sim)
        except SimulatorError as error:
            raise SimulatorError(f"{card}: {error}") from None
        except Fault as fault:
            raise SimulatorError(
                f"{card} returned no pixels: {fault}. Update its driver, or leave it out of CUDA_VISIBLE_DEVICES"
            ) from None
        return f"{card} ({device}) reads pixels back" + (", and the denoiser works" if sim.ray_traces else "")

    async def _find_scene(self, process: Process) -> str:
        task, seconds = self._task, self._limits.start_seconds
        installation = Installation.of(task, self._sweep.options.cache_dir)
        if task.scenes.file:
            scene = listed_scenes(task, 1)[0]
            await process.call(seconds, _set_up, installation, task.name, scene.seed)
            self._scene = scene
            return f"{task.name} resets on seed {scene.seed}"
        self._scene = scene = await process.call(seconds, _solved_scene, installation, task.name)
        return f"the {task.sim.expert} expert solves {task.name} on seed {scene.seed}"

    async def _examine(self, process: Process, scene: Scene, gpus: int) -> str:
        task, options = self._task.name, self._sweep.options
        resources = TaskResources(self._task, Cache(options.cache_dir, Progress(), read_only=True), self._fleet.run)
        policy = (await self._task.policy.prepare(resources)).fingerprinted(self._sweep.folders)
        stages = [job.stages for job in self._sweep.jobs if job.task == self._task]

        async def ask(reachable: PolicyKind) -> str:
            request = Request(resources.installation, task, reachable, stages[0], 0, scene, 0, options)
            verdict = await process.call(self._limits.start_seconds, examine, request)
            for one in stages:
                verdict.admit(one)
            return "; ".join([verdict.summary, *verdict.doubts])

        if policy.addresses():
            with closing(BorrowedServer(policy.addresses()[0])) as borrowed:
                return await ask(await borrowed.serve(policy, task))
        if not isinstance(policy, ServedKind):
            return await ask(policy)
        if policy.gpu_share and not gpus:
            raise PolicyError("there is no GPU for the server; policy.gpu_share=0 runs it on the CPU")
        with closing(PolicyServer(partial(self._fleet.spawn, 0, policy.gpu_share), options, print)) as server:
            return await ask(await server.serve(policy, task))

    async def _report(self, name: str, check: Callable[[], Awaitable[str]]) -> bool:
        try:
            found = await check()
        except (Fault, CannotServeError, *checks.CHECK_ERRORS) as error:
            self.failed += 1
            print(f"FAIL  {name}: {error}", flush=True)
            return False
        print(f"ok    {name}: {found}", flush=True)
        return True


def _solved_scene(installation: Installation, task: str) -> Scene:
    for seed in range(SEED_STRIDE, SEED_STRIDE + SEEDS_TO_TRY):
        if not (attempt := worker.try_seed(installation, task, seed, False)).skipped:
            return Scene(seed, attempt.placeholders)
    reason = (attempt.error or str(attempt.skipped)).strip().rpartition("\n")[2]
    raise SimulatorError(f"the expert solved none of {SEEDS_TO_TRY} seeds of {task} ({reason}); check the assets")


def _set_up(installation: Installation, task: str, seed: int) -> None:
    worker.environment(installation.local_settings(), task, False).reset(seed)
