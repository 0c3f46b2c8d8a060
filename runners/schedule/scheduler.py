"""Hand out episodes one at a time, keeping each policy server on one task for as long as it has episodes.

A free worker takes its next episode from the server with the fewest under way. A free server takes the task that
has the fewest servers. So tasks spread over servers at first, and in the end all help with the slowest.
A server that is not `shared` is held by one episode through all its tries.
"""

from __future__ import annotations

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from policies.connection import ServerGoneError
from runners.cluster.borrowed import BorrowedServer
from runners.cluster.pool import Pool, Work, retrying
from runners.cluster.servers import PolicyServer
from runners.config.specs import Extras, Limits
from runners.episode.play import Request, Result
from runners.errors import SETUP_ERRORS, CannotServeError, ClusterError, Failure, Fault
from runners.plan.planner import JobPlan
from runners.plan.tasks import TaskPlan
from runners.progress import Progress
from runners.schedule.jobs import NotRepeatedError, QueuedJob, UnstoredJob

FAILURES_IN_A_ROW = 5  # after which a job is given up


@dataclass(eq=False)
class ServerSlot:
    """A server and the task that it holds. A worker that loads the policy itself has a slot with no server."""

    server: PolicyServer | BorrowedServer | None
    task: TaskPlan | None = None
    running: int = 0
    failed: set[TaskPlan] = field(default_factory=set)
    """Tasks that it leaves to the servers that have not failed at them, for as long as there are any."""


class Scheduler:
    def __init__(
        self, limits: Limits, progress: Progress, play: Callable[[Request], Result], failures: list[Failure]
    ) -> None:
        self._limits, self._progress, self._play, self._failures = limits, progress, play, failures
        self._queues: dict[TaskPlan, deque[QueuedJob]] = {}
        self._slots: list[ServerSlot] = []
        self._changed = asyncio.Event()

    def add(self, job: QueuedJob) -> None:
        """Queue a job. It is closed once each of its episodes is stored or has failed for good."""
        self._progress.expect(job.stage, len(job.waiting))
        self._queues.setdefault(job.plan.task, deque()).append(job)
        self._settle(job)

    async def play(self, plan: JobPlan, episodes: Iterable[int], extras: Extras, stage: str) -> list[Result]:
        """Return these episodes without storing them. If one fails, its cause joins the failures."""
        return await self.results_of(UnstoredJob(plan, episodes, extras, stage))

    async def results_of(self, job: UnstoredJob) -> list[Any]:
        wanted = list(job.waiting)
        self.add(job)
        await job.closed.wait()
        if lacking := [episode for episode in wanted if episode not in job.results]:
            raise Fault(f"{job.stage.lower()} stopped, because episode {lacking[0]} could not be played")
        return [job.results[episode] for episode in wanted]

    async def wait_for_work(self) -> None:
        while not any(map(self._has_work, self._queues)):
            await self._next_change()

    async def serve(self, pool: Pool, servers: Sequence[PolicyServer | BorrowedServer]) -> None:
        """Run whatever is added, until cancelled or until the last server is lost."""
        self._slots = list(map(ServerSlot, servers)) or [ServerSlot(None) for _ in range(pool.size)]
        choices = [self._slots] * pool.size if servers else [[slot] for slot in self._slots]
        await asyncio.gather(*(self._keep_busy(pool, slots) for slots in choices))

    async def _keep_busy(self, pool: Pool, slots: list[ServerSlot]) -> None:
        """Keep one worker's worth of episodes under way."""
        while True:
            slot = next(filter(self._assign, sorted(slots, key=lambda slot: slot.running)), None)
            if slot is None or slot.task is None:
                await self._next_change()
                continue
            job = self._queues[slot.task][0]
            slot.running, job.running = slot.running + 1, job.running + 1
            await self._run(pool, slot, job, job.waiting.popleft())
            slot.running, job.running = slot.running - 1, job.running - 1
            self._settle(job)

    def _assign(self, slot: ServerSlot) -> bool:
        """Say whether the slot has an episode to give. It changes task only when it has none under way."""

        def suits(task: TaskPlan | None) -> bool:
            return task is not None and self._has_work(task) and not (task in slot.failed and self._has_server(task))

        if slot.running and slot.server and not slot.server.shared:
            return False
        if not slot.running and not suits(slot.task):
            held = Counter(other.task for other in self._slots)
            slot.task = min(filter(suits, self._queues), key=held.__getitem__, default=None)
        return suits(slot.task)

    def _has_server(self, task: TaskPlan) -> bool:
        return any(task not in slot.failed for slot in self._slots)

    async def _run(self, pool: Pool, slot: ServerSlot, job: QueuedJob, episode: int) -> None:
        policy, server, what = job.plan.task.policy, slot.server, f"{job.name}, episode {episode}"
        work, seconds = Work(job.job.id), self._limits.episode_seconds

        async def attempt() -> Any:
            reachable = await server.serve(policy, job.job.task) if server else policy
            request = job.plan.request(episode, reachable, job.extras)
            try:
                return await pool.call(work, seconds, job.work or self._play, request)
            except Fault as fault:
                if fault.connection and server:
                    server.report_broken(reachable)
                raise

        try:
            result = await retrying(attempt, self._limits.retries, lambda text: self._progress.warn(f"{what}: {text}"))
            job.add(episode, result)
            job.failures_in_a_row = 0
        except CannotServeError as error:
            if self._pass_on(slot, job, episode, str(error)):
                return
            self._give_up(job, Failure(job.job.task, str(error)))
        except ServerGoneError as error:
            if isinstance(server, BorrowedServer):
                server.retire(str(error))
                if self._pass_on(slot, job, episode, str(error)):
                    return
            self._give_up(job, Failure(job.name, str(error)))
        except NotRepeatedError as error:
            self._failures.append(Failure(what, str(error)))
        except SETUP_ERRORS as error:
            self._give_up(job, Failure(job.name, str(error)))
        except Fault as fault:
            if fault.connection and server and self._pass_on(slot, job, episode, str(fault)):
                return
            self._failures.append(Failure(what, str(fault), fault.details))
            job.failures_in_a_row += 1
            if job.failures_in_a_row >= FAILURES_IN_A_ROW and job.waiting:
                self._give_up(job, Failure(job.name, f"given up after {FAILURES_IN_A_ROW} failed episodes in a row"))
        self._progress.advance(job.stage)

    def _pass_on(self, slot: ServerSlot, job: QueuedJob, episode: int, reason: str) -> bool:
        """Put back an episode that this slot's server failed at. Say whether there is another server to try it."""
        task, is_news = job.plan.task, job.plan.task not in slot.failed
        slot.failed.add(task)
        if slot.server and slot.server.lost and slot in self._slots:
            self._slots.remove(slot)
        if not self._slots:
            raise ClusterError(f"no policy server is left: {reason}")
        if not self._has_server(task):
            return False
        if is_news:
            self._progress.warn(f"a policy server leaves {task.spec.name} to the others: {reason}")
        job.waiting.appendleft(episode)
        self._queues[task].appendleft(job)
        return True

    def _give_up(self, job: QueuedJob, failure: Failure) -> None:
        self._progress.expect(job.stage, -len(job.waiting))
        job.waiting.clear()
        if failure not in self._failures:
            self._failures.append(failure)

    def _has_work(self, task: TaskPlan) -> bool:
        queue = self._queues[task]
        while queue and not queue[0].waiting:
            queue.popleft()
        return bool(queue)

    def _settle(self, job: QueuedJob) -> None:
        if not job.waiting and not job.running:
            job.close()
        self._changed.set()

    async def _next_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()
