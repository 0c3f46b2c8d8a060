"""Plan a stored job again from the overrides that it recorded, and play one of its episodes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import records
from envs.settings import SimulatorError
from runners.cli import summary
from runners.cli.console import Console
from runners.cli.interrupts import run_interruptibly
from runners.config.axes import latest
from runners.config.labels import row_labels
from runners.config.parsing import parse
from runners.config.specs import Sweep
from runners.episode import worker
from runners.episode.play import Result
from runners.errors import UsageError
from runners.plan import checks
from runners.schedule.driver import Driver


@dataclass(frozen=True)
class Stored:
    folder: Path
    job: records.Job
    episode: records.Episode

    @classmethod
    def read(cls, folder: Path, number: int) -> Stored:
        if not (folder / "job.json").is_file():
            raise UsageError(f"{folder} is not a job's folder; `python -m analysis.jobs` lists those")
        job, stored = records.read_job(folder), {found.episode: found for found in records.read_episodes(folder)}
        if number not in stored:
            held = f"{len(stored)} episodes, from {min(stored)} to {max(stored)}" if stored else "none yet"
            raise UsageError(f"{folder} has no episode {number}; it has {held}")
        return cls(folder, job, stored[number])


@dataclass(frozen=True)
class Replay:
    job: records.Job
    """As it is planned now."""
    result: Result
    is_same: bool


def play_again(stored: Sequence[Stored], typed: list[str], video: bool) -> list[Replay]:
    """Play each of these episodes, which must be of one scene, and print how it went."""
    scenes = [f"scene {one.episode.scene_seed} of {one.job.task} ({one.job.setup})" for one in stored]
    if len(set(scenes)) > 1:
        raise UsageError(f"two jobs are shown on one scene, and these played {' and '.join(scenes)}")
    overrides = [_overrides(one, typed, stored) for one in stored]
    sweeps = [_checked_sweep(own, "none") for own in overrides]
    if video:
        try:
            worker.check_card(sweeps[0].jobs[0].task.sim.for_films(sweeps[0].setup == "starter"))
            sweeps = [_checked_sweep(own, "all") for own in overrides]
        except SimulatorError as error:
            print(f"No video: {error}")
    return [_replay(*both) for both in zip(stored, sweeps, strict=True)]


def _overrides(stored: Stored, typed: list[str], shown: Sequence[Stored]) -> list[str]:
    """A typed option that one job has withheld is for that job alone."""
    job = stored.job
    own = job.provenance.get("withheld", ())
    others = {key for one in shown for key in one.job.provenance.get("withheld", ())} - set(own)
    given = {text: text.partition("=")[0].lstrip("+") for text in typed}
    if "overrides" not in job.provenance and not typed:
        raise UsageError("this job does not record the options that made it; add them after the episode's number")
    if lacking := [key for key in own if key not in given.values()]:
        raise UsageError(f"a record holds no absolute path or address, so add {'=... '.join(lacking)}=... again")
    added = [text for text, key in given.items() if key not in others]
    fixed = f"task={job.task}", f"episodes={stored.episode.episode + 1}", "save_chunks=true"
    return [f"setup={job.setup}", *job.provenance.get("overrides", ()), *added, *fixed]


def _checked_sweep(overrides: list[str], video: str) -> Sweep:
    sweep = parse(latest("workers=0", *overrides, f"video={video}"))
    if sum(spec not in (other.leader for other in sweep.jobs) for spec in sweep.jobs) > 1:
        raise UsageError("these overrides give several jobs; name a folder for each job to be shown")
    checks.require_all(sweep)
    return sweep


def _replay(stored: Stored, sweep: Sweep) -> Replay:
    with closing(Console()) as console:
        now, result = run_interruptibly(_play(sweep, stored, console))
    job, episode = stored.job, result.episode
    if changed := records.differing_settings(job, now):
        print(f"This is no longer the same job. What has changed since: {', '.join(changed)}.")
    found = records.differences(stored.episode, episode)
    why = f" ({episode.failure})" if episode.termination == "step_limit" else ""
    label = row_labels(sweep.jobs)[sweep.jobs[-1]]  # any job that it follows comes first
    print(f"Episode {episode.episode} of {job.task}, {label}: {episode.termination} after {episode.steps} steps{why}.")
    if failed := episode.failed_plans:
        print(
            f"Failed plans: {failed}. The arm then stood still, though the timeline draws the poses that it was sent."
        )
    print(f"It came out differently: {found}." if found else "It came out the same as its record.")
    return Replay(now, result, not found)


async def _play(sweep: Sweep, stored: Stored, console: Console) -> tuple[records.Job, Result]:
    driver = Driver(sweep, console)
    if found := await driver.play_again(stored.job, stored.episode.episode):
        return found
    raise UsageError(summary.failures(driver.failures).removeprefix("error: "))
