"""Have each task's policy examined once in a sweep, before it plays an episode."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from runners.config.specs import Extras, TaskSpec
from runners.episode.examination import Verdict
from runners.episode.play import Request
from runners.plan.planner import JobPlan
from runners.progress import Progress
from runners.schedule.jobs import UnstoredJob
from runners.schedule.scheduler import Scheduler

STAGE = "Examining the policy"
SCENES_TO_TRY = 5
"""A fault of the setup shows in every scene, whereas a poor policy is wild in only some."""


class Examiner:
    def __init__(self, scheduler: Scheduler, examine: Callable[[Request], Verdict], progress: Progress) -> None:
        self._scheduler, self._examine, self._progress = scheduler, examine, progress
        self._examinations: dict[TaskSpec, asyncio.Task[Verdict]] = {}
        self._verdicts: dict[TaskSpec, Verdict] = {}

    @staticmethod
    def applies_to(plan: JobPlan) -> bool:
        """A policy that is trained here has no setup to get wrong, and our tests examine it."""
        return plan.task.policy.training_demonstrations() is None

    async def admit(self, plan: JobPlan) -> None:
        """Raise PolicyError if the policy cannot play this job, and Fault if it could not be examined."""
        if not self.applies_to(plan):
            return
        task = plan.task.spec
        if task not in self._examinations:
            self._examinations[task] = asyncio.create_task(self._best_verdict(plan))
        self._verdicts[task] = await self._examinations[task]
        self._verdicts[task].admit(plan.stages)

    def found_uncuttable(self, plan: JobPlan) -> bool:
        return bool(self._verdicts.get(plan.task.spec, Verdict()).uncuttable)

    async def _best_verdict(self, plan: JobPlan) -> Verdict:
        verdicts = []
        for episode in plan.screened_episodes[:SCENES_TO_TRY]:
            job = UnstoredJob(plan, [episode], Extras(video="none", save_chunks=False), STAGE)
            job.name, job.work = f"{plan.job.task}, examining the policy", self._examine
            verdicts += await self._scheduler.results_of(job)
            if not verdicts[-1].unfit:
                break
        for doubt in verdicts[-1].doubts:
            self._progress.warn(f"{plan.job.task}: {doubt}")
        return verdicts[-1]
