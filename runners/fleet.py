"""A sweep's workers and policy servers. Nothing starts until there is work for it."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from runners import cluster, components
from runners.pool import NoWorkersError, Pool, retrying
from runners.processes import Fault, InProcess, Process, RayProcess
from runners.servers import PolicyServer
from runners.specs import Component, JobSpec, OpenPi, Pi05, Sweep, UsageError

GPUS_PER_WORKER = 0.1
WORKER_BYTES = 1.2e9
Value = TypeVar("Value")


@dataclass(frozen=True)
class Layout:
    workers: int
    gpus_per_worker: float
    servers: int = 0
    gpus_per_server: float = 0.0


def renders(job: JobSpec) -> bool:
    policy = job.bench.policy
    sees = isinstance(policy, OpenPi | Pi05) or (isinstance(policy, Component) and components.reads_cameras(policy))
    return sees or job.extras.video != "none"


def needs_gpu(job: JobSpec) -> bool:
    sim = job.bench.sim
    return (renders(job) and sim.shader == "rt") or (sim.expert == "curobo" and job.bench.scenes.file is None)


def lay_out(sweep: Sweep, resources: dict[str, float]) -> Layout:
    """Fit servers, and then as many simulators as there is room for, into Ray's resources."""
    gpus, policy = resources.get("GPU", 0), sweep.jobs[0].bench.policy
    share = sweep.options.cluster.gpus_per_worker
    if share is None:
        share = GPUS_PER_WORKER if any(map(needs_gpu, sweep.jobs)) else 0.0
    servers, server_share = (
        (policy.servers or max(int(gpus), 1), policy.gpu_share) if isinstance(policy, Pi05) else (0, 0)
    )
    if server_share and servers > gpus * _fit(1, server_share):
        raise UsageError(
            f"{servers} policy server(s) at {server_share:g} of a GPU do not fit on {gpus:g} GPU(s); "
            "lower policy.servers, or set policy.gpu_share=0 to run π0.5 on the CPU"
        )
    room = _fit(gpus - servers * server_share, share) if share else math.inf
    if room < 1:
        raise UsageError(
            f"{gpus:g} GPU(s) leave no room for a simulator at cluster.gpus_per_worker={share:g}; without a GPU, "
            "set robotwin.shader=default, and scenes.file=FILE or robotwin.expert=cpu"
        )
    fitting = min(resources.get("CPU", 1), resources.get("memory", math.inf) / WORKER_BYTES, room)
    workers = sweep.options.workers or max(int(fitting), 1)
    return Layout(workers, share, min(servers, workers), server_share)


def _fit(whole: float, part: float) -> int:
    return int(whole / part + 1e-6)


class Fleet:
    def __init__(self, sweep: Sweep, warn: Callable[[str], None]) -> None:
        self.servers: list[PolicyServer] = []
        self._sweep, self._warn = sweep, warn
        self._starting: asyncio.Task[Pool] | None = None
        self._cleanup = ExitStack()

    async def pool(self) -> Pool:
        self._starting = self._starting or asyncio.create_task(self._start())
        return await asyncio.shield(self._starting)  # others are waiting for it too

    async def run(self, seconds: float, function: Callable[..., Value], *arguments: Any) -> Value:
        """Call `function` on a worker, again on another if that one fails."""
        attempt = partial((await self.pool()).call, seconds, function, *arguments)
        return await retrying(attempt, self._sweep.options.limits.retries, self._warn)

    async def dismiss_experts(self) -> None:
        """Give the episodes fresh workers. Those that screened would keep cuRobo in GPU memory."""
        if self._starting and any(job.bench.sim.expert == "curobo" for job in self._sweep.jobs):
            (await self.pool()).replace_idle()

    def close(self) -> None:
        self._cleanup.close()

    async def _start(self) -> Pool:
        options, jobs = self._sweep.options, self._sweep.jobs
        spawn_worker: Callable[[], Process] = InProcess
        spawn_server: Callable[[], Process] = InProcess
        layout = Layout(1, 0, int(isinstance(jobs[0].bench.policy, Pi05)))
        if options.workers != 0:
            home = None if options.cluster.address else str(Path.home())
            resources = self._cleanup.enter_context(cluster.connect(options.cluster.address, options.workers))
            layout = lay_out(self._sweep, resources)
            spawn_worker = partial(RayProcess, 1, layout.gpus_per_worker, home)
            spawn_server = partial(RayProcess, 0, layout.gpus_per_server, home)
        self.servers = [PolicyServer(spawn_server, options, self._warn) for _ in range(layout.servers)]
        for server in self.servers:
            self._cleanup.callback(server.close)
        try:
            await asyncio.gather(*(server.reserve() for server in self.servers))
        except Fault as fault:
            raise NoWorkersError(f"a policy server found no room on the cluster: {fault}") from None
        shader = jobs[0].bench.sim.shader if any(map(renders, jobs)) else None
        pool = Pool(spawn_worker, layout.workers, options.limits, shader, self._warn)
        self._cleanup.callback(pool.close)
        return pool
