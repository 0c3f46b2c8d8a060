"""Long-lived workers. One that crashes, hangs or leaks is replaced, and one that is unfit for a job gets none of it."""

from __future__ import annotations

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from envs.robotwin.probe import limit_pictures
from envs.settings import SimSettings, SimulatorError
from runners.cluster.processes import InProcess, Process, WorkerLostError
from runners.config.specs import Limits
from runners.episode import worker
from runners.errors import SETUP_ERRORS, ClusterError, Fault, MismatchError

STRIKES = 3  # new workers in a row that fail on a card at what then succeeds on another
ARRIVAL_SECONDS = 60  # how long work that suits no worker waits for those that are still starting
Value = TypeVar("Value")


@dataclass(eq=False)
class _Worker:
    process: Process
    card: str
    """Its GPU and node, as `worker.card` names them."""
    busy: bool = False
    calls: int = 0
    first_memory_mb: float = 0.0


@dataclass
class Work:
    """One call, over all its attempts."""

    scope: str
    """The task or job that it belongs to. A worker that cannot do this call gets no other of that scope."""
    failed_on: list[_Worker] = field(default_factory=list)


async def retrying(attempt: Callable[[], Awaitable[Value]], retries: int, warn: Callable[[str], None]) -> Value:
    for _ in range(retries):
        try:
            return await attempt()
        except Fault as fault:
            warn(f"trying again: {fault}")
    return await attempt()


class Pool:
    """A worker takes calls only once it has started, so one that waits for a lost node holds nothing up.

    With settings for `rendering`, each card must also render a picture before any worker on it takes a call.
    """

    def __init__(
        self,
        spawn: Callable[[], Process],
        size: int,
        limits: Limits,
        rendering: SimSettings | None,
        warn: Callable[[str], None],
    ) -> None:
        self.size = size
        self._spawn, self._limits, self._rendering, self._warn = spawn, limits, rendering, warn
        self._workers: list[_Worker] = []
        self._processes: set[Process] = set()
        self._starting: set[asyncio.Task[None]] = set()
        self._card_checks: dict[str, asyncio.Task[None]] = {}
        self._strikes = Counter[str]()
        self._retired_cards: set[str] = set()
        self._unfit: dict[str, dict[_Worker | str, tuple[str, Exception]]] = defaultdict(dict)
        self._warned: set[str] = set()
        self._changed = asyncio.Event()
        self._last_trouble = "none found room on the cluster"
        for _ in range(size):
            self._start_one()

    async def call(self, work: Work, seconds: float, function: Callable[..., Value], *arguments: Any) -> Value:
        """Make one attempt. A setup error is raised only once no other worker could do better."""
        while True:
            chosen, began = await self._take(work), time.monotonic()
            try:
                value = await chosen.process.call(seconds, function, *arguments)
            except Fault as fault:
                work.failed_on += [] if fault.connection else [chosen]
                self._replace(chosen)
                if self._rendering and isinstance(fault, WorkerLostError):
                    self._explain_a_stall(chosen.card, time.monotonic() - began)
                raise
            except (MismatchError, SimulatorError) as error:
                self._unfit[work.scope][chosen if type(error) is MismatchError else chosen.card] = chosen.card, error
            except (*SETUP_ERRORS, asyncio.CancelledError):  # an abandoned call ends before the next one starts
                raise
            else:
                self._blame_others(work, chosen)
                self._restart_if_over_limits(chosen)
                return value
            finally:
                chosen.busy = False
                self._changed.set()

    def replace_idle(self) -> None:
        for idle in [found for found in self._workers if not found.busy]:
            self._replace(idle)

    def close(self) -> None:
        for task in (*self._starting, *self._card_checks.values()):
            task.cancel()
        for process in self._processes:
            process.kill()

    async def _take(self, work: Work) -> _Worker:
        """Wait for a free worker, on another card than those that the work has failed on if there is one."""
        await asyncio.sleep(0)  # those already waiting come first
        unfit, avoided = self._unfit[work.scope], {failed.card for failed in work.failed_on}
        while True:
            usable = [found for found in self._workers if found.card not in self._retired_cards]
            fit = [found for found in usable if found not in unfit and found.card not in unfit]
            for found in [found for found in fit if found.card not in avoided] or fit:
                if not found.busy:
                    found.busy = True
                    return found
            if not usable and not self._starting:
                raise ClusterError(f"no worker could start: {' '.join(self._last_trouble.split())}")
            if usable and not fit and (not self._starting or time.monotonic() > self._last_start + ARRIVAL_SECONDS):
                raise [*unfit.values()][-1][1]
            self._changed.clear()
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._changed.wait(), None if fit else 1)

    def _blame_others(self, work: Work, succeeded: _Worker) -> None:
        """Only a success shows that the earlier failures were not the work's own fault."""
        self._strikes[succeeded.card] = 0
        for failed in work.failed_on:
            if failed.card != succeeded.card and not failed.calls:
                self._strikes[failed.card] += 1
                if self._strikes[failed.card] == STRIKES:
                    self._retire(failed.card, "its workers keep failing at what others can do")
        if succeeded not in self._unfit[work.scope]:
            for card, error in self._unfit[work.scope].values():
                self._warn_once(f"a worker on {card} is left out: {error}")

    def _explain_a_stall(self, card: str, seconds: float) -> None:
        """A worker ends itself when a picture is overdue, and cannot say so."""
        if seconds >= self._limits.check_seconds:
            self._warn_once(
                f"a worker on {card} was lost, as it is when a picture takes over limits.check_seconds="
                f"{self._limits.check_seconds:g}. Some cards hang in rendering while CUDA is busy: give the policy's "
                "servers cards of their own, with policy.gpu_share=1 and fewer policy.servers than cards"
            )

    def _retire(self, card: str, reason: str) -> None:
        """Its workers stay, idle, so that Ray hands their share of that card to no others."""
        self._retired_cards.add(card)
        self._last_trouble = f"{card}: {reason}"
        self._warn_once(f"{card} gets no work: {reason}")

    def _warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._warn(text)

    def _restart_if_over_limits(self, used: _Worker) -> None:
        used.calls += 1
        used.first_memory_mb = used.first_memory_mb or used.process.memory_mb
        leaked = used.process.memory_mb - used.first_memory_mb
        if leaked > self._limits.leak_mb or used.calls >= self._limits.calls_per_worker:
            self._replace(used)

    def _replace(self, old: _Worker) -> None:
        self._workers.remove(old)
        self._kill(old.process)
        self._start_one()

    def _kill(self, process: Process) -> None:
        process.kill()
        self._processes.discard(process)

    def _start_one(self) -> None:
        self._last_start = time.monotonic()
        self._starting.add(task := asyncio.create_task(self._start()))
        task.add_done_callback(self._starting.discard)
        task.add_done_callback(lambda _: self._changed.set())

    async def _start(self) -> None:
        crashes = 0
        while crashes <= self._limits.retries:
            process, began = self._spawn(), time.monotonic()
            self._processes.add(process)
            try:
                card = await process.call(self._limits.start_seconds, worker.card)
                if self._rendering and not isinstance(process, InProcess):
                    await process.call(self._limits.start_seconds, limit_pictures, self._limits.check_seconds)
            except Fault as fault:
                self._kill(process)
                self._last_trouble = f"{fault} {fault.details[-300:]}"
                # Waiting for room is no crash while others work: a lost node may come back.
                if time.monotonic() - began < self._limits.start_seconds:
                    crashes += 1
                elif not self._workers:
                    return
                continue
            if self._rendering:
                if card not in self._card_checks:
                    self._card_checks[card] = asyncio.create_task(self._render_on(card, process))
                await self._card_checks[card]
            self._workers.append(_Worker(process, card))
            return

    async def _render_on(self, card: str, process: Process) -> None:
        try:
            await process.call(self._limits.check_seconds, worker.check_card, self._rendering)
        except (Fault, SimulatorError) as error:
            self._retire(card, str(error))
