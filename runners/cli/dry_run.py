"""Say what a sweep would do, from the caches and results that exist. It runs nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

import records
from runners.cli.interrupts import run_interruptibly
from runners.cli.summary import table
from runners.config.labels import row_labels
from runners.config.specs import JobSpec, Sweep, TaskSpec
from runners.plan import checks
from runners.plan.planner import Plan
from runners.progress import Progress


@dataclass
class _Stored:
    spec: JobSpec
    seconds: dict[int, float]
    """Of the episodes that are done, by index."""

    @property
    def remaining(self) -> int:
        return self.spec.episodes - len(self.seconds)


def describe(sweep: Sweep) -> str:
    plan, problems, can_plan = Plan(sweep), [], True
    for check in checks.all_checks(sweep):
        if check.part == "command":
            check.run()
        elif problem := check.problem():
            problems.append(problem)
            can_plan &= check.part == "machine"
    if can_plan:
        run_interruptibly(plan.prepare(Progress()))
    found: dict[JobSpec, _Stored] = {}
    for spec in sweep.jobs:
        job = plan.jobs.get(spec)
        if spec.leader in plan.jobs and not found[spec.leader].remaining:
            job = plan.follow(spec, plan.jobs[spec.leader])
        stored = plan.stored_episodes(job) if job else []
        found[spec] = _Stored(spec, {e.episode: e.seconds for e in stored if e.episode < spec.episodes})
    not_begun = [plan.jobs[spec].job for spec, job in found.items() if spec in plan.jobs and not job.seconds]
    lines = [_report(sweep, list(found.values())), *_near_misses(plan, not_begun)]
    if plan.not_cached:
        lines.append(
            f"{len(plan.not_cached)} task(s) first need a policy or a calibration; until then none counts as done."
        )
    if sweep.surely_renders or any(job.task.policy.cameras() is None for job in sweep.jobs):
        lines.append("Not tried: the policy, and any rendering. `python -m runners.doctor` tries them.")
    problems += [failure.reason for failure in plan.failures]
    return "\n".join([*lines, *(f"Before it can run: {text}" for text in dict.fromkeys(problems))])


def _near_misses(plan: Plan, jobs: list[records.Job]) -> Iterator[str]:
    """Say why these jobs do not resume stored ones that have their label, or differ in a single setting."""
    asked, stored, reasons = {job.job.id for job in plan.jobs.values()}, defaultdict(list), defaultdict(list)
    for other in plan.stored.values():
        if other.id not in asked:
            stored[other.setup, other.task].append(other)
    for job in jobs:
        compared = [
            (other.rule == job.rule, records.differing_settings(job, other)) for other in stored[job.setup, job.task]
        ]
        near = [(not same_label, len(names), names) for same_label, names in compared if same_label or len(names) == 1]
        if near:
            reasons[", ".join(min(near)[2])].append(f"{job.task}, {job.rule}")
    for names, which in reasons.items():
        more = f" and {len(which) - 1} more" if len(which) > 1 else ""
        yield f"New: {which[0]}{more}. The nearest stored job differs in {names}."


def _report(sweep: Sweep, jobs: list[_Stored]) -> str:
    by_task: dict[TaskSpec, list[float]] = defaultdict(list)
    for job in jobs:
        by_task[job.spec.task] += job.seconds.values()
    typical = {task: fmean(seconds) for task, seconds in by_task.items() if seconds}
    rows = [("task", "rule", "done", "remaining", "estimate")]
    labels, total, untimed = row_labels(sweep.jobs), 0.0, 0.0
    for job in jobs:
        each = fmean(job.seconds.values()) if job.seconds else typical.get(job.spec.task)
        estimate = _duration(each * job.remaining) if each and job.remaining else ""
        rows.append((job.spec.task.name, labels[job.spec], str(len(job.seconds)), str(job.remaining), estimate))
        total, untimed = total + (each or 0) * job.remaining, untimed + (0 if each else job.remaining)
    done, remaining = sum(len(job.seconds) for job in jobs), sum(job.remaining for job in jobs)
    lines = [table(rows), f"Setup {sweep.setup}: {len(jobs)} jobs, {done} episodes done, {remaining} remaining."]
    if total:
        workers = sweep.options.workers or 1
        rest = f", and {untimed:.0f} episodes of tasks with no timings yet" if untimed else ""
        lines.append(f"Estimate: {_duration(total / workers)} on {workers} worker(s){rest}.")
    return "\n".join(lines)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
