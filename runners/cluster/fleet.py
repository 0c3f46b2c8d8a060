"""A sweep's workers and policy servers. Nothing starts until there is work for it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import psutil

from runners.cluster import connection
from runners.cluster.borrowed import BorrowedServer
from runners.cluster.layout import gpus_per_worker, lay_out
from runners.cluster.machine import Node
from runners.cluster.pool import Pool, Work, retrying
from runners.cluster.processes import InProcess, Process, RayProcess
from runners.cluster.seats import Seats
from runners.cluster.servers import PolicyServer
from runners.config.specs import Sweep
from runners.episode import worker
from runners.errors import SETUP_ERRORS, ClusterError, Fault

WATCH_SECONDS = 0.5
Value = TypeVar("Value")


class Fleet:
    def __init__(self, sweep: Sweep, warn: Callable[[str], None]) -> None:
        self.servers: list[PolicyServer | BorrowedServer] = []
        self._sweep, self._options, self._warn = sweep, sweep.options, warn
        self._home = None if sweep.options.cluster.address else str(Path.home())
        self._starting: asyncio.Task[Pool] | None = None
        self._raylet: psutil.Process | None = None
        self._turns = asyncio.Semaphore(0)  # keeps the pool's queue short
        self._has_prepared = False
        self._cleanup = ExitStack()

    async def pool(self) -> Pool:
        self._starting = self._starting or asyncio.create_task(self._start())
        return await asyncio.shield(self._starting)  # others are waiting for it too

    async def run(self, task: str, seconds: float, function: Callable[..., Value], *arguments: Any) -> Value:
        """Call `function` on a worker, again on another if that one fails."""
        self._has_prepared = True
        attempt = partial((await self.pool()).call, Work(task), seconds, function, *arguments)
        async with self._turns:
            return await retrying(attempt, self._options.limits.retries, self._warn)

    async def watch(self) -> None:
        """Raise ClusterError once this machine's raylet is gone. Ray itself would let every call wait."""
        with suppress(psutil.NoSuchProcess):
            while self._raylet is None or self._raylet.status() != psutil.STATUS_ZOMBIE:
                await asyncio.sleep(WATCH_SECONDS)
        raise ClusterError("Ray's raylet on this machine has died, perhaps for lack of memory")

    async def restart_screening_workers(self) -> None:
        """Give the episodes fresh workers. Those that screened would keep cuRobo in GPU memory."""
        if self._has_prepared and any(job.task.sim.expert == "curobo" for job in self._sweep.jobs):
            (await self.pool()).replace_idle()
        self._has_prepared = False

    def connect(self) -> list[Node]:
        """Start or join Ray until `close`, and return its nodes."""
        joining = connection.connect(self._options.cluster.address, self._options.workers or 0)
        nodes = self._cleanup.enter_context(joining)
        self._raylet = connection.local_raylet()
        return nodes

    def spawn(self, cpus: float, gpus: float) -> Process:
        return RayProcess(cpus, gpus, self._home) if self._raylet or self._options.workers != 0 else InProcess()

    async def renders(self, gpus: int) -> bool:
        """Say whether any worker will, through Vulkan. A policy that can tell only once it is built is built here."""
        if self._sweep.surely_renders:
            return True
        first = self._sweep.jobs[0].task.name
        unsure = [task.policy for task in self._sweep.by_task() if task.name == first and task.policy.cameras() is None]
        if not unsure or not self._sweep.vulkan_settings:
            return False
        process = self.spawn(0, min(gpus, gpus_per_worker(self._sweep, renders=True, has_gpus=gpus > 0)))
        try:
            for policy in unsure:
                with suppress(Fault, *SETUP_ERRORS):  # its episodes will say what is wrong
                    hashed = await asyncio.to_thread(policy.fingerprinted, self._sweep.folders)
                    if await process.call(self._options.limits.start_seconds, worker.reads_cameras, hashed, first):
                        return True
            return False
        finally:
            process.kill()

    def close(self) -> None:
        self._cleanup.close()

    def _borrow_servers(self) -> None:
        addresses = self._sweep.jobs[0].task.policy.addresses()
        for address in addresses:
            self.servers.append(self._cleanup.enter_context(closing(BorrowedServer(address))))
        if addresses and (self._options.workers or 0) > len(addresses):
            self._warn(f"each server in policy.url keeps one worker busy, so this sweep uses {len(addresses)}")

    async def _start(self) -> Pool:
        self._borrow_servers()
        nodes = [] if self._options.workers == 0 else self.connect()
        renders = await self.renders(sum(node.gpus for node in nodes))
        layout = lay_out(self._sweep, nodes, renders)
        spawn_worker: Callable[[], Process] = partial(self.spawn, 1, 0)
        spawn_servers: list[Callable[[], Process]] = [partial(self.spawn, 0, 0)] * layout.servers
        if layout.cards:
            seats = self._cleanup.enter_context(closing(Seats(layout, self._home)))
            spawn_worker = seats.spawn_worker if layout.gpus_per_worker else spawn_worker
            spawn_servers = [seat.spawn for seat in seats.for_servers] or spawn_servers
        servers = [PolicyServer(spawn, self._options, self._warn) for spawn in spawn_servers]
        for server in servers:
            self._cleanup.callback(server.close)
        reserved = await asyncio.gather(*(server.reserve() for server in servers), return_exceptions=True)
        for server, outcome in zip(servers, reserved, strict=True):
            if isinstance(outcome, BaseException):
                server.close()
                self._warn(f"a policy server found no room on the cluster: {outcome}")
            else:
                self.servers.append(server)
        if servers and not self.servers:
            raise ClusterError("no policy server could start")
        rendering = self._sweep.vulkan_settings if renders else None
        pool = Pool(spawn_worker, layout.workers, self._options.limits, rendering, self._warn)
        self._turns = asyncio.Semaphore(pool.size + 1)
        self._cleanup.callback(pool.close)
        return pool
