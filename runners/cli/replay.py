"""Plan a stored job again from the overrides that it recorded, and play one of its episodes."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

import records
from envs.settings import SimulatorError
from runners.cli import summary
from runners.cli.console import Console
from runners.cli.interrupts import run_interruptibly
from runners.cluster.fleet import Fleet
from runners.config.parsing import parse
from runners.config.specs import Sweep
from runners.episode import worker
from runners.episode.play import Result, play
from runners.errors import CannotServeError, ClusterError, Fault, UsageError
from runners.plan import checks
from runners.plan.planner import Plan


def play_again(folder: Path, number: int, typed: list[str]) -> tuple[records.Job, Result, bool]:
    """Print how it went. Return the job as planned now, the new result, and whether it is the stored one."""
    if not (folder / "job.json").is_file():
        raise UsageError(f"{folder} is not a job's folder; `python -m analysis.jobs` lists those")
    job, stored = records.read_job(folder), {found.episode: found for found in records.read_episodes(folder)}
    if number not in stored:
        held = f"{len(stored)} episodes, from {min(stored)} to {max(stored)}" if stored else "none yet"
        raise UsageError(f"{folder} has no episode {number}; it has {held}")
    overrides = [*_recorded_overrides(job, typed), *typed, f"task={job.task}", f"episodes={number + 1}"]
    sweep = parse(["workers=0", *overrides, "save_chunks=true"])
    if sum(spec not in (other.leader for other in sweep.jobs) for spec in sweep.jobs) > 1:
        raise UsageError("these overrides give several jobs, and only one can be shown")
    checks.require_all(sweep)
    try:
        worker.check_card(sweep.jobs[0].task.sim.shader)
        sweep = parse(["workers=0", "video=all", *overrides, "save_chunks=true"])
    except SimulatorError as error:
        print(f"No video: {error}")
    with closing(Console()) as console:
        now, result = run_interruptibly(_play(sweep, job, number, console))
    if changed := records.differing_settings(job, now):
        print(f"This is no longer the same job. What has changed since: {', '.join(changed)}.")
    found = records.differences(stored[number], result.episode)
    outcome = f"{result.episode.termination} after {result.episode.steps} steps"
    print(f"Episode {number} of {job.task}, {job.rule}: {outcome}.")
    if failed := result.episode.failed_plans:
        print(
            f"Failed plans: {failed}. The arm then stood still, though the timeline draws the poses that it was sent."
        )
    print(f"It came out differently: {found}." if found else "It came out the same as its record.")
    return now, result, not found


def _recorded_overrides(job: records.Job, typed: list[str]) -> list[str]:
    given = {text.partition("=")[0].lstrip("+") for text in typed}
    if "overrides" not in job.provenance and not typed:
        raise UsageError("this job does not record the options that made it; add them after the episode's number")
    if lacking := [key for key in job.provenance.get("withheld", ()) if key not in given]:
        raise UsageError(f"a record holds no absolute path or address, so add {'=... '.join(lacking)}=... again")
    return [f"setup={job.setup}", *job.provenance.get("overrides", ())]


async def _play(sweep: Sweep, job: records.Job, number: int, console: Console) -> tuple[records.Job, Result]:
    plan, spec = Plan(sweep), sweep.jobs[-1]
    with closing(Fleet(sweep, console.warn)) as fleet:
        await plan.prepare(fleet.run, console, lambda _: number + 1)
        if plan.failures:
            raise UsageError(summary.failures(plan.failures).removeprefix("error: "))
        planned = plan.follow_as(spec, plan.jobs[spec.leader], job) if spec.leader else plan.jobs[spec]
        await fleet.pool()
        try:
            policy = (
                await fleet.servers[0].serve(planned.task.policy, job.task) if fleet.servers else planned.task.policy
            )
            request = planned.request(number, policy, sweep.options)
            return planned.job, await fleet.run(job.task, sweep.options.limits.episode_seconds, play, request)
        except (Fault, CannotServeError) as error:
            raise ClusterError(f"the episode could not be played: {error}") from None
