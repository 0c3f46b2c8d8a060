"""Run a sweep: plan every task, lock every job, then feed their episodes to the workers."""

from __future__ import annotations

import asyncio
import resource
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, TypeVar

from policies.base import PolicyError
from records import Job, RecordError
from runners.cluster.fleet import Fleet
from runners.config.labels import row_labels
from runners.config.specs import Extras, JobSpec, Sweep
from runners.episode.examination import Verdict, examine
from runners.episode.play import Request, Result, play
from runners.errors import Failure, Fault
from runners.plan.comparisons import pairings
from runners.plan.planner import JobPlan, Plan
from runners.progress import Progress
from runners.schedule.examiner import Examiner
from runners.schedule.jobs import OpenJob
from runners.schedule.rerun import ChangedError, check_policy, check_stored
from runners.schedule.rounds import Question, Rounds
from runners.schedule.scheduler import Scheduler

Value = TypeVar("Value")


class Driver:
    """After `run`, however it ended, `folders`, `failures` and `questions` say how far it got."""

    def __init__(
        self,
        sweep: Sweep,
        progress: Progress,
        play: Callable[[Request], Result] = play,
        examine: Callable[[Request], Verdict] = examine,
    ) -> None:
        self._sweep, self._progress, self._plan = sweep, progress, Plan(sweep)
        self._rounds = Rounds(pairings(sweep), sweep.options.until) if sweep.options.until else None
        self.folders: dict[JobSpec, Path] = {}
        self.failures = self._plan.failures
        self.questions: list[Question] = self._rounds.questions if self._rounds else []
        self._jobs: dict[str, OpenJob] = {}
        self._labels = {spec.overrides: label for spec, label in row_labels(sweep.jobs).items()}
        self._checks: dict[str, asyncio.Task[str]] = {}
        self._policy_checks: dict[Path, asyncio.Task[None]] = {}
        self._fleet = Fleet(sweep, progress.warn)
        self._scheduler = Scheduler(sweep.options.limits, progress, play, self.failures)
        self._examiner = Examiner(self._scheduler, examine, progress)

    async def run(self, on_batch: Callable[[], None] = lambda: None) -> None:
        """`on_batch` is called between the batches of `until=decided`."""
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # each unfinished job holds its lock open
        await self._with_workers(self._run_rounds(self._rounds, on_batch) if self._rounds else self._run_all())

    async def play_again(self, stored: Job, episode: int) -> tuple[Job, Result] | None:
        """Play an episode of the sweep's last job, which was `stored`, and keep nothing. None is a failure."""

        async def work() -> tuple[Job, Result] | None:
            await self._prepare(lambda spec: spec.episodes)
            spec, planned = self._sweep.jobs[-1], self._plan.jobs
            if self.failures:
                return None
            plan = self._plan.follow_as(spec, planned[spec.leader], stored) if spec.leader else planned[spec]
            with suppress(Fault):
                return plan.job, (await self._scheduler.play(plan, [episode], self._sweep.options, "Playing"))[0]
            return None

        return await self._with_workers(work())

    async def plan(self) -> list[Job]:
        """Make all that the jobs need before their episodes, and return those that could be planned."""
        await self._with_workers(self._prepare(lambda spec: spec.episodes))
        return [plan.job for plan in self._plan.jobs.values()]

    async def _with_workers(self, work: Coroutine[Any, Any, Value]) -> Value:
        callers = asyncio.all_tasks()
        try:
            working = asyncio.create_task(work)
            parts = [working, asyncio.create_task(self._serve()), asyncio.create_task(self._fleet.watch())]
            for part in (await asyncio.wait(parts, return_when=asyncio.FIRST_COMPLETED))[0]:
                part.result()
            return working.result()
        finally:
            for task in asyncio.all_tasks() - callers:
                task.cancel()
            for job in self._jobs.values():
                job.close()
            self._fleet.close()

    async def _serve(self) -> None:
        await self._scheduler.wait_for_work()
        await self._scheduler.serve(await self._fleet.pool(), self._fleet.servers)

    async def _prepare(self, episodes: Callable[[JobSpec], int]) -> None:
        await self._plan.prepare(self._progress, self._fleet.run, self._rehearse, episodes)

    async def _rehearse(self, plan: JobPlan, episodes: Iterable[int], extras: Extras, stage: str) -> list[Result]:
        await self._examiner.admit(plan)
        return await self._scheduler.play(plan, episodes, extras, stage)

    async def _run_all(self) -> None:
        await self._prepare(lambda spec: spec.episodes)
        await self._run(self._sweep.jobs, {})

    async def _run_rounds(self, rounds: Rounds, on_batch: Callable[[], None]) -> None:
        """A leader runs whole first, because its followers take their horizons from all its episodes."""
        leaders = {spec.leader for spec in self._sweep.jobs}
        await self._prepare(lambda spec: spec.episodes * (spec in leaders))
        await self._run([spec for spec in self._sweep.jobs if spec in leaders], {})
        whole = set(self._jobs)
        for question in rounds.questions:  # a verdict on fewer tasks would answer another question
            question.blocked = any((spec.leader or spec) not in self._plan.jobs for spec in question.specs)
        for number, needed in enumerate(rounds.batches(self.folders.get)):
            if number:
                on_batch()
            await self._plan.screen(needed)
            self._jobs = {key: job for key, job in self._jobs.items() if key in whole}
            specs = [replace(spec, episodes=count) for spec, count in needed.items()]
            await self._run([spec for spec in specs if self._plan.has_scenes(spec)], rounds.provenance)

    async def _run(self, specs: Iterable[JobSpec], until: dict[str, Any]) -> None:
        await self._fleet.restart_screening_workers()
        # Longest first, since two spellings can turn out to be one job.
        specs, planned = sorted(specs, key=lambda spec: -spec.episodes), self._plan.jobs
        own = [spec for spec in specs if spec in planned]
        allowed = await asyncio.gather(*(self._may_run(planned[spec]) for spec in own))
        jobs = [self._open(spec, planned[spec], until) for spec in compress(own, allowed)]
        followers = [self._follow(spec, planned[spec.leader], until) for spec in specs if spec.leader in planned]
        await asyncio.gather(*followers, *(job.closed.wait() for job in jobs))

    async def _follow(self, spec: JobSpec, leader: JobPlan, until: dict[str, Any]) -> None:
        led = self._jobs.get(leader.job.id)
        if led:
            await led.closed.wait()
        try:
            if not (led and led.complete):
                raise RecordError(f"it follows {leader.job.rule}, which did not finish")
            plan = self._plan.follow(spec, leader)
            if not await self._may_run(plan):
                return
            while twin := next((job for job in self._unfinished() if job.plan.episodes_id == plan.episodes_id), None):
                await twin.closed.wait()
            job = self._open(spec, plan, until)
        except RecordError as error:
            self.failures.append(Failure(f"{spec.task.name}, {spec.label}", str(error)))
        else:
            await job.closed.wait()

    async def _may_run(self, plan: JobPlan) -> bool:
        """Say whether the policy may play this job, and its stored episodes may be used. A sweep asks once."""
        if plan.episodes_id not in self._checks:
            self._checks[plan.episodes_id] = asyncio.create_task(self._check(plan))
        problem = await self._checks[plan.episodes_id]
        failure = Failure(f"{plan.job.task}, {plan.job.rule}", problem)
        if problem and failure not in self.failures:
            self.failures.append(failure)
        return not problem

    async def _check(self, plan: JobPlan) -> str:
        try:
            # A finished job starts no server. A user's policy is loaded in any case, to check what is stored.
            if self._examiner.applies_to(plan) and (plan.task.policy.is_users or self._plan.lacks_episodes(plan)):
                await self._examiner.admit(plan)
            for folder in [plan.folder, *self._plan.twins(plan)] if plan.users_groups else ():
                await check_stored(plan, folder, self._scheduler.play, self._progress)
            if plan.task.policy.is_users and (other := self._plan.same_policy(plan)):
                if other not in self._policy_checks:
                    check = check_policy(plan, other, self._scheduler.play, self._progress)
                    self._policy_checks[other] = asyncio.create_task(check)
                await self._policy_checks[other]
        except (ChangedError, PolicyError, Fault) as error:
            return str(error)
        return ""

    def _unfinished(self) -> list[OpenJob]:
        return [job for job in self._jobs.values() if not job.closed.is_set()]

    def _open(self, spec: JobSpec, plan: JobPlan, until: dict[str, Any]) -> OpenJob:
        self.folders[spec] = plan.folder
        if plan.job.id not in self._jobs:
            twins = self._plan.twins(plan)
            copied = [self._plan.stored[twin] for twin in twins if twin in self._plan.stored]
            if self._examiner.found_uncuttable(plan) or any(job.hides_calls for job in copied):
                plan = replace(plan, job=replace(plan.job, provenance=plan.job.provenance | {"hides_calls": True}))
            if until:
                provenance = plan.job.provenance | {"until": until | {"episodes": spec.episodes}}
                plan = replace(plan, job=replace(plan.job, episodes=spec.episodes, provenance=provenance))
            self._jobs[plan.job.id] = job = OpenJob(plan, twins, self._sweep.options)
            job.name = f"{spec.task.name}, {self._labels.get(spec.overrides, spec.label)}"
            self._scheduler.add(job)
        return self._jobs[plan.job.id]
