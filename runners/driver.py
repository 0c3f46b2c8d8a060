"""Run a sweep: prepare every task, lock every job, then feed their episodes to the workers."""

from __future__ import annotations

import asyncio
import os
import resource
from collections.abc import Awaitable, Callable

from envs.scenes import Scene
from records import RecordError
from runners import components, worker
from runners.console import Console
from runners.fleet import Fleet
from runners.jobs import Folders, OpenJob, Resolved, resolve
from runners.preparation import Prepared, Preparer
from runners.processes import SETUP_ERRORS, Fault
from runners.scheduler import Failure, Scheduler
from runners.specs import Bench, JobSpec, Sweep
from runners.worker import Request, Result


class Driver:
    """After `run`, however it ended, `jobs` and `failures` say how far it got."""

    def __init__(self, sweep: Sweep, console: Console, play: Callable[[Request], Result] = worker.play) -> None:
        self.jobs: dict[str, OpenJob] = {}
        self._sweep, self._console = sweep, console
        self._fleet = Fleet(sweep, console.warn)
        self._scheduler = Scheduler(sweep.options.limits, console, play)
        self._folders = Folders(sweep.options.results_dir)
        self._scenes: dict[Bench, list[Scene]] = {}
        self.failures = self._scheduler.failures

    async def run(self) -> None:
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # each unfinished job holds its lock open
        callers = asyncio.all_tasks()
        try:
            # A few tasks at a time, so that an interruption finds most of them done or not begun.
            turns = asyncio.Semaphore(max(self._sweep.options.workers or os.cpu_count() or 1, 2))
            benches = self._sweep.by_bench()
            ready = await asyncio.gather(*(self._prepare(bench, jobs, turns) for bench, jobs in benches.items()))
            await self._run_jobs({found: benches[found.bench] for found in ready if found})
        finally:
            for task in asyncio.all_tasks() - callers:
                task.cancel()
            for job in self.jobs.values():
                job.close()
            self._fleet.close()

    async def _prepare(self, bench: Bench, jobs: list[JobSpec], turns: asyncio.Semaphore) -> Prepared | None:
        async with turns:
            preparer = Preparer(bench, self._sweep.options.cache_dir, self._fleet.run, self._console)
            identifying = asyncio.ensure_future(preparer.identify(jobs))
            screening = asyncio.ensure_future(preparer.scenes(max(job.episodes for job in jobs)))
            try:
                prepared, self._scenes[bench] = await asyncio.gather(identifying, screening)
            except (Fault, *SETUP_ERRORS) as error:
                self.failures.append(Failure(bench.task, str(error), getattr(error, "details", "")))
                return None
            finally:
                identifying.cancel()
                screening.cancel()
        return prepared

    async def _run_jobs(self, plan: dict[Prepared, list[JobSpec]]) -> None:
        resolved = {
            spec: resolve(spec, prepared)
            for prepared, specs in plan.items()
            for spec in specs
            if not components.leader(spec)
        }
        # Longest first, since two spellings can turn out to be one job.
        for found in sorted(resolved.values(), key=lambda found: -found.job.episodes):
            self._open(found)
        leaders = {spec.key: self.jobs[found.job.id] for spec, found in resolved.items()}
        followers: list[Awaitable[None]] = [
            self._follow(spec, prepared, leaders[leader.key])
            for prepared, specs in plan.items()
            for spec in specs
            if (leader := components.leader(spec))
        ]
        finishing, serving = asyncio.create_task(self._finish(followers)), asyncio.create_task(self._serve())
        done, _ = await asyncio.wait([finishing, serving], return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()

    async def _finish(self, followers: list[Awaitable[None]]) -> None:
        await asyncio.gather(*followers, *(job.closed.wait() for job in self.jobs.values()))

    async def _serve(self) -> None:
        await self._scheduler.wait_for_work()
        await self._fleet.dismiss_experts()
        await self._scheduler.serve(await self._fleet.pool(), self._fleet.servers)

    async def _follow(self, spec: JobSpec, prepared: Prepared, leader: OpenJob) -> None:
        await leader.closed.wait()
        try:
            if not leader.complete:
                raise RecordError(f"it follows {leader.job.rule}, which did not finish")
            found = resolve(spec, prepared, leader.folder)
            if (twin := found.twin()) and twin.id in self.jobs:
                await self.jobs[twin.id].closed.wait()
            job = self._open(found)
        except RecordError as error:
            self.failures.append(Failure(f"{spec.bench.task}, {components.label(spec)}", str(error)))
        else:
            await job.closed.wait()

    def _open(self, found: Resolved) -> OpenJob:
        if found.job.id not in self.jobs:
            self.jobs[found.job.id] = job = OpenJob(found, self._scenes[found.spec.bench], self._folders)
            if job.lacks_extras():
                self._console.warn(f"{job.name}: finished episodes get no video or chunks; use another results_dir")
            self._scheduler.add(job)
        return self.jobs[found.job.id]
