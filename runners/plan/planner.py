"""From what was asked for to jobs with identities and folders. A sweep and its dry run both use this plan."""

from __future__ import annotations

import asyncio
import io
import os
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import records
from envs.scenes import REHEARSAL_SEEDS, SCENES, Scene, locate, scenes_needed
from policies.base import PolicyError
from runners.config.specs import Extras, JobSpec, Stages, Sweep, TaskSpec
from runners.episode.play import Request, Result
from runners.errors import SETUP_ERRORS, Failure, Fault, NotCachedError
from runners.kinds.base import PolicyKind, StageKind
from runners.plan.cache import Cache
from runners.plan.identity import identify
from runners.plan.screening import Run, Screener
from runners.plan.tasks import TaskPlan, TaskResources
from runners.progress import Progress


@dataclass(frozen=True)
class JobPlan:
    """A job with nothing left to look up."""

    task: TaskPlan
    stages: Stages
    job: records.Job
    folder: Path

    @property
    def episodes_id(self) -> str:
        return _episodes_id(self.job)

    @property
    def users_groups(self) -> list[str]:
        """Which of its rule, sampler, filter and policy are a user's own code."""
        kinds = {**self.stages.by_name(), "policy": self.task.policy}
        return [group for group, kind in kinds.items() if kind.is_users]

    @property
    def screened_episodes(self) -> range:
        """Those whose scenes are at hand."""
        return range(min(len(self.task.scenes), SCENES))

    def request(self, episode: int, policy: PolicyKind, extras: Extras) -> Request:
        """`policy` is the task's, with its server's address if it has one."""
        (index, repeat), task = locate(episode), self.task
        return Request(
            task.installation, task.spec.name, policy, self.stages, episode, task.scenes[index], repeat, extras
        )


Play = Callable[[JobPlan, Iterable[int], Extras, str], Awaitable[list[Result]]]
"""Plays episodes that are not to be stored, under a name for the progress. It raises Fault if one cannot be played."""
KEEP_CHUNKS = Extras(video="none", save_chunks=True)


class Plan:
    """After `prepare`, `jobs` lacks only the followers, for which `follow` needs a finished leader."""

    def __init__(self, sweep: Sweep) -> None:
        self.jobs: dict[JobSpec, JobPlan] = {}
        self.failures: list[Failure] = []
        self.not_cached: list[TaskSpec] = []
        self._sweep, self._places = sweep, sweep.folders
        self._folders = {path.name.rpartition("-")[2]: path for path in self._places.results.glob("[!.]*-*/")}
        self._screeners: dict[TaskSpec, Screener] = {}
        self._scenes: dict[TaskSpec, list[Scene]] = {}
        # A few tasks at a time, so that an interruption finds most of them done or not begun.
        self._turns = asyncio.Semaphore(max(sweep.options.workers or len(os.sched_getaffinity(0)), 2))
        self.stored: dict[Path, records.Job] = {}
        """The jobs at any depth of the results and of the folders to reuse."""
        self._same_as: dict[str, set[Path]] = defaultdict(set)
        self._stored_by_task: dict[tuple[str, str], dict[Path, records.Job]] = defaultdict(dict)
        for folder in (
            found for root in (self._places.results, *sweep.options.reuse) for found in records.find_jobs(root)
        ):
            with suppress(records.RecordError, OSError):  # another job's damage is not this sweep's concern
                self.stored[folder] = job = records.read_job(folder)
                self._same_as[_episodes_id(job)].add(folder)
                self._stored_by_task[job.setup, job.task][folder] = job

    async def prepare(
        self,
        progress: Progress,
        run: Run | None = None,
        play: Play | None = None,
        episodes: Callable[[JobSpec], int] = lambda _: 0,
    ) -> None:
        """Meanwhile, screen the scenes for that many `episodes`. Without `run` and `play` it uses only the cache."""
        cache = Cache(self._places.cache, progress, read_only=run is None)

        async def plan_task(task: TaskSpec, specs: list[JobSpec]) -> dict[JobSpec, JobPlan]:
            with self._noting_failure(task):
                async with self._turns:
                    resources = TaskResources(task, cache, run or _refuse)
                    self._screeners[task], self._scenes[task] = resources.screener, []
                    planning = asyncio.create_task(self._plan_jobs(resources, specs, play or _refuse))
                    screening = asyncio.create_task(resources.screener.scenes(max(map(episodes, specs))))
                    try:
                        jobs, self._scenes[task][:] = await asyncio.gather(planning, screening)
                        return jobs
                    finally:
                        planning.cancel()
                        screening.cancel()
            return {}

        for jobs in await asyncio.gather(*(plan_task(*item) for item in self._sweep.by_task().items())):
            self.jobs |= jobs

    async def screen(self, episodes: Mapping[JobSpec, int]) -> None:
        """Extend the tasks' scenes to what these jobs now need."""

        async def extend(task: TaskSpec, count: int) -> None:
            with self._noting_failure(task):
                async with self._turns:
                    self._scenes[task][:] = await self._screeners[task].scenes(max(count, len(self._scenes[task])))

        most = {spec.task: count for spec, count in sorted(episodes.items(), key=lambda item: item[1])}
        await asyncio.gather(*map(extend, most, most.values()))

    def has_scenes(self, spec: JobSpec) -> bool:
        return len(self._scenes[spec.task]) >= sum(scenes_needed(spec.episodes))

    def follow(self, spec: JobSpec, leader: JobPlan) -> JobPlan:
        episodes = [episode.settled_horizons for episode in self.stored_episodes(leader)]
        if not (counts := Counter(horizon for horizons in episodes for horizon in horizons)):
            raise records.RecordError(f"{leader.folder} has no horizons to follow: every chunk was invalid")
        follows = {"job": leader.folder.name, "rule": leader.job.rule, "episodes": len(episodes)}
        follows["mean_horizon"] = f"{sum(counts.elements()) / counts.total():.3f}"
        return self._plan_follower(spec, leader, counts, follows)

    def follow_as(self, spec: JobSpec, leader: JobPlan, stored: records.Job) -> JobPlan:
        """Plan a follower with the horizons that a stored one took, however its leader has grown since."""
        rule = stored.settings["rule"]
        counts = Counter(dict(rule.get("counts") or [(rule.get("horizon", 1), 1)]))
        return self._plan_follower(spec, leader, counts, stored.provenance.get("follows"))

    def twins(self, plan: JobPlan) -> list[Path]:
        """Return the other folders whose episodes are also this job's: its copies, and jobs that are the same."""
        found = self._same_as[plan.episodes_id]
        return sorted(path for path in found if path.resolve() != plan.folder.resolve())

    def stored_episodes(self, plan: JobPlan) -> list[records.Episode]:
        """Return a job's episodes, with those that it would copy from its twins."""
        copied = (one for twin in self.twins(plan) for one in records.read_episodes(twin))
        found = {one.episode: one for one in copied if one.episode < plan.job.episodes}
        return list((found | {one.episode: one for one in records.read_episodes(plan.folder)}).values())

    def lacks_episodes(self, plan: JobPlan) -> bool:
        return not {episode.episode for episode in self.stored_episodes(plan)} >= set(range(plan.job.episodes))

    def same_policy(self, plan: JobPlan) -> Path | None:
        """If nothing is stored of this job, return a stored one that differs only by its rule or by having less."""
        stored = self._stored_by_task[plan.job.setup, plan.job.task]
        if any(_episodes_id(job) == plan.episodes_id for job in stored.values()):
            return None
        for folder, job in sorted(stored.items()):
            if "latency" not in job.settings:
                free = {"rule", *(name for name in plan.stages.by_name() if not job.settings.get(name))}
                if {name.partition(".")[0] for name in records.differing_settings(job, plan.job)} <= free:
                    return folder
        return None

    @contextmanager
    def _noting_failure(self, task: TaskSpec) -> Iterator[None]:
        try:
            yield
        except NotCachedError:
            self.not_cached.append(task)
        except (Fault, ConnectionError, *SETUP_ERRORS) as error:
            self.failures.append(Failure(task.name, str(error), getattr(error, "details", "")))

    async def _plan_jobs(self, resources: TaskResources, specs: list[JobSpec], play: Play) -> dict[JobSpec, JobPlan]:
        policy = await specs[0].task.policy.prepare(resources)
        policy = await asyncio.to_thread(policy.fingerprinted, self._places)  # it may have large files to read
        task, jobs = TaskPlan(specs[0].task, resources.installation, policy, self._scenes[specs[0].task]), {}
        for spec in specs:
            if not spec.leader:
                stages = {}
                for name, kind in spec.stages.by_name().items():
                    kind = await self._rehearsed(kind, task, spec, resources, play)
                    stages[name] = (await kind.prepare(resources, spec.calibration)).fingerprinted(self._places)
                jobs[spec] = self._plan_job(task, spec, Stages(**stages))
        return jobs

    async def _rehearsed(
        self, kind: StageKind, task: TaskPlan, spec: JobSpec, resources: TaskResources, play: Play
    ) -> StageKind:
        """If it asks to be, calibrate it on the policy's undisturbed chunks, in scenes that no evaluation uses."""
        if not (rehearsal := kind.rehearsal()):
            return kind
        (rule, episodes), cache = rehearsal, resources.cache
        stages = Stages(rule.fingerprinted(self._places))
        job = identify(task, spec, stages)
        made_by = [task.spec.setup, {name: part for name, part in job.settings.items() if name != "split"}, episodes]

        async def chunks() -> bytes:
            scenes = await resources.screener.scenes_among(REHEARSAL_SEEDS, episodes)
            plan = JobPlan(replace(task, scenes=scenes), stages, job, self._places.cache)
            return _all_chunks(await play(plan, range(episodes), KEEP_CHUNKS, "Rehearsing the policy"))

        async def calibrate() -> list[Any]:
            packed = await cache.arrays(cache.path("chunks", task.spec.name, made_by, ".npz"), chunks)
            return [kind.rehearsed(np.load(io.BytesIO(packed))["chunks"])]

        (fields,) = await resources.calibrated([made_by, kind.fingerprinted(self._places).settings()], calibrate)
        return kind.updated(**fields)

    def _plan_follower(self, spec: JobSpec, leader: JobPlan, counts: Counter[int], follows: object) -> JobPlan:
        rule = spec.stages.rule.follow(leader.stages.rule, counts).updated(provenance={"follows": follows})
        return self._plan_job(leader.task, spec, replace(leader.stages, rule=rule.fingerprinted(self._places)))

    def _plan_job(self, task: TaskPlan, spec: JobSpec, stages: Stages) -> JobPlan:
        job = identify(task, spec, stages)
        folder = self._folders.setdefault(job.id, self._places.results / job.folder_name)  # whatever its label was
        if plainer := stages.rule.same_as():
            same = identify(task, spec, replace(stages, rule=plainer.fingerprinted(self._places)))
            job.provenance["same_as"] = same.id
        self._same_as[_episodes_id(job)].add(folder)
        return JobPlan(task, stages, job, folder)


def _episodes_id(job: records.Job) -> str:
    """Jobs that agree in this have the same episodes, as `matched` and the fixed rule of its horizon do."""
    return job.provenance.get("same_as", job.id)


def _all_chunks(results: list[Result]) -> bytes:
    chunks = [np.load(io.BytesIO(result.chunks))["chunks"] for result in results if result.chunks]
    if len({one.shape[1:] for one in chunks}) != 1:
        raise PolicyError("its rollouts cannot be calibrated on, since their chunks differ in length")
    file = io.BytesIO()
    np.savez(file, chunks=np.concatenate(chunks))
    return file.getvalue()


async def _refuse(*_: object) -> Any:
    raise NotCachedError
