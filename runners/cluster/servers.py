"""The policy servers of a sweep. Each lives beside a Ray actor, which holds its share of a GPU."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Callable
from pathlib import Path

from policies.serving.launch import ServerProcess
from runners.cluster.pool import retrying
from runners.cluster.processes import Process
from runners.config.specs import RunOptions, local_cache_dir
from runners.errors import SETUP_ERRORS, CannotServeError, Fault
from runners.kinds.base import PolicyKind
from runners.kinds.policies.served import ServedKind

DOWNLOAD_SECONDS = 4 * 3600  # 12.4 GB at 1 MB/s
FAILED_STARTS = 2  # on different tasks in a row, after which the fault is taken to be the server's own

_server: ServerProcess | None = None  # in the actor


class PolicyServer:
    """Serves one checkpoint at a time, to many simulators. Swap only when none of them is mid-episode."""

    def __init__(self, spawn: Callable[[], Process], options: RunOptions, warn: Callable[[str], None]) -> None:
        self._spawn, self._options, self._warn = spawn, options, warn
        self._process: Process | None = None
        self._token = secrets.token_urlsafe(32)
        self._lock = asyncio.Lock()
        self._holds: tuple[PolicyKind, str] | None = None
        self._reachable: PolicyKind | None = None
        self._refusals: dict[tuple[PolicyKind, str], str] = {}
        self._failed_starts: set[str] = set()

    @property
    def lost(self) -> bool:
        return len(self._failed_starts) >= FAILED_STARTS

    async def reserve(self) -> Process:
        """Start the actor beside which the server runs."""
        if self._process is None:
            self._process = self._spawn()
            await self._process.call(self._options.limits.start_seconds, _stop)
        return self._process

    async def serve(self, policy: PolicyKind, task: str) -> PolicyKind:
        """Return the policy with this server's address, starting it or swapping its checkpoint first if need be."""
        assert isinstance(policy, ServedKind)
        async with self._lock:
            if reason := self._refusals.get((policy, task)):
                raise CannotServeError(reason)
            if self._reachable is None or self._holds != (policy, task):
                self._reachable = None
                try:
                    url = await retrying(lambda: self._load(policy, task), self._options.limits.retries, self._warn)
                except (Fault, *SETUP_ERRORS) as error:
                    self._refusals[policy, task] = str(error)
                    raise CannotServeError(str(error)) from None
                self._failed_starts.clear()
                self._holds, self._reachable = (policy, task), policy.updated(url=url, token=self._token)
            return self._reachable

    def report_broken(self, reachable: PolicyKind) -> None:
        """Have the server restarted, unless it has been since `serve` returned this."""
        if reachable is self._reachable:
            self.close()

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
        self._process = self._reachable = None
        _stop()  # with workers=0, it is this process's child

    async def _load(self, policy: ServedKind, task: str) -> str:
        options, folder = self._options, None
        try:
            process = await self.reserve()
            folder = await process.call(DOWNLOAD_SECONDS, _fetch, policy, task, options)
            seconds = options.limits.start_seconds + 60
            return await process.call(seconds, _serve, policy, task, folder, self._token, options)
        except Fault as fault:
            if folder or not fault.connection:  # a broken download is the task's fault, and does not restart the server
                self._failed_starts.add(task)
                self.close()
            raise


def _fetch(policy: ServedKind, task: str, options: RunOptions) -> Path:
    policy.verify_server()
    return policy.fetch(task, local_cache_dir(options.cache_dir))


def _serve(policy: ServedKind, task: str, folder: Path, token: str, options: RunOptions) -> str:
    global _server
    if _server is not None and _server.alive():
        _server.load(folder, task)
        return _server.url
    host = "127.0.0.1"
    if options.cluster.address:  # simulators on other nodes must reach it
        import ray

        host = ray.util.get_node_ip_address()
    seconds, cache_dir = options.limits.start_seconds, local_cache_dir(options.cache_dir)
    _server = policy.start(folder, task, host=host, token=token, start_timeout=seconds, cache_dir=cache_dir)
    return _server.url


def _stop() -> None:
    global _server
    if _server is not None:
        _server.close()
    _server = None
