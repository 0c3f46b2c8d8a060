"""Hand episodes to workers, one at a time, keeping each policy server on one task for as long as it can be.

A station is a policy server with the lanes that it feeds, or a single lane where there is no server. A lane
runs one episode at a time. A free station takes the task that has the fewest, so tasks spread over servers
at first, and everyone ends up helping with whichever task is slowest.
"""

from __future__ import annotations

import asyncio
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass

from runners.console import Console
from runners.jobs import OpenJob
from runners.pool import Pool, retrying
from runners.processes import SETUP_ERRORS, Fault
from runners.servers import PolicyServer, ServerLostError
from runners.specs import Bench, Limits, Pi05
from runners.worker import Request, Result

RUNNING = "Running episodes"
FAILURES_IN_A_ROW = 5  # after which a job is given up


@dataclass(frozen=True)
class Failure:
    what: str
    reason: str
    details: str = ""


class Scheduler:
    def __init__(self, limits: Limits, console: Console, play: Callable[[Request], Result]) -> None:
        self.failures: list[Failure] = []
        self._limits, self._console, self._play = limits, console, play
        self._queues: dict[Bench, deque[OpenJob]] = {}
        self._stations = Counter[Bench]()
        self._changed = asyncio.Event()

    def add(self, job: OpenJob) -> None:
        """Queue a job. It is closed once each of its episodes is stored or has failed for good."""
        self._console.expect(RUNNING, len(job.waiting))
        self._queues.setdefault(job.resolved.spec.bench, deque()).append(job)
        self._settle(job)
        self._changed.set()

    async def wait_for_work(self) -> None:
        while not any(map(self._has_work, self._queues)):
            self._changed.clear()
            await self._changed.wait()

    async def serve(self, pool: Pool, servers: list[PolicyServer]) -> None:
        """Run whatever is added, until cancelled or until the last server is lost."""
        places: list[PolicyServer | None] = [*servers] or [None] * pool.size
        lanes = [len(range(index, pool.size, len(places))) for index in range(len(places))]
        reasons = await asyncio.gather(*map(self._station, [pool] * len(places), places, lanes))
        raise reasons[-1]

    async def _station(self, pool: Pool, server: PolicyServer | None, lanes: int) -> ServerLostError:
        bench = None
        while True:
            await self.wait_for_work()
            if bench is None or not self._has_work(bench):
                bench = min(filter(self._has_work, self._queues), key=self._stations.__getitem__)
            self._stations[bench] += 1
            lost = await asyncio.gather(*(self._lane(pool, server, bench) for _ in range(lanes)))
            self._stations[bench] -= 1
            if error := next(filter(None, lost), None):
                self._console.warn(str(error))
                return error

    async def _lane(self, pool: Pool, server: PolicyServer | None, bench: Bench) -> ServerLostError | None:
        while self._has_work(bench):
            job = self._queues[bench][0]
            episode = job.waiting.popleft()
            job.running += 1
            try:
                await self._run(pool, server, job, episode)
            except ServerLostError as error:
                job.waiting.appendleft(episode)  # for another station
                self._queues[bench].appendleft(job)
                self._changed.set()
                return error
            finally:
                job.running -= 1
            self._settle(job)
        return None

    async def _run(self, pool: Pool, server: PolicyServer | None, job: OpenJob, episode: int) -> None:
        prepared, what = job.resolved.prepared, f"{job.name}, episode {episode}"

        async def attempt() -> Result:
            policy, endpoint = prepared.policy, None
            if isinstance(policy, Pi05):
                assert server is not None
                policy = endpoint = await server.endpoint(policy, job.job.task, prepared.settings["checkpoint"])
            try:
                return await pool.call(self._limits.episode_seconds, self._play, job.request(episode, policy))
            except Fault as fault:
                if fault.connection and server and endpoint:
                    server.report_broken(endpoint)
                raise

        try:
            job.store(await retrying(attempt, self._limits.retries, lambda text: self._console.warn(f"{what}: {text}")))
            job.failures_in_a_row = 0
        except SETUP_ERRORS as error:
            self._give_up(job, Failure(job.name, str(error)))
        except Fault as fault:
            self.failures.append(Failure(what, str(fault), fault.details))
            job.failures_in_a_row += 1
            if job.failures_in_a_row >= FAILURES_IN_A_ROW and job.waiting:
                self._give_up(job, Failure(job.name, f"given up after {FAILURES_IN_A_ROW} failed episodes in a row"))
        self._console.advance(RUNNING)

    def _give_up(self, job: OpenJob, failure: Failure) -> None:
        self._console.expect(RUNNING, -len(job.waiting))
        job.waiting.clear()
        if failure not in self.failures:
            self.failures.append(failure)

    def _has_work(self, bench: Bench) -> bool:
        queue = self._queues[bench]
        while queue and not queue[0].waiting:
            queue.popleft()
        return bool(queue)

    def _settle(self, job: OpenJob) -> None:
        if not job.waiting and not job.running:
            job.close()
