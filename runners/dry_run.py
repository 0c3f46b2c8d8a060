"""Say what a sweep would do, from the caches and results that exist. It runs nothing."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import records
from runners import components
from runners.checks import requirements
from runners.console import Console
from runners.jobs import Folders, resolve
from runners.preparation import Prepared, Preparer
from runners.processes import SETUP_ERRORS
from runners.specs import Bench, JobSpec, Sweep, UsageError
from runners.summary import table


class _NotCachedError(Exception):
    pass


class _Silent(Console):
    def expect(self, stage: str, more: int) -> None:
        pass


@dataclass
class _Progress:
    spec: JobSpec
    seconds: dict[int, float]
    """Of the episodes that are done, by index."""
    folder: Path | None = None

    @property
    def remaining(self) -> int:
        return self.spec.episodes - len(self.seconds)


async def describe(sweep: Sweep) -> str:
    problems: dict[str, None] = {}
    for _, check in requirements(sweep):
        try:
            check()
        except (UsageError, *SETUP_ERRORS) as error:
            problems[str(error)] = None
    folders, silent = Folders(sweep.options.results_dir), _Silent()
    jobs: list[_Progress] = []
    unprepared = 0
    for bench, specs in sweep.by_bench().items():
        prepared = None
        try:
            if not problems:
                prepared = await Preparer(bench, sweep.options.cache_dir, _refuse, silent).identify(specs)
        except _NotCachedError:
            unprepared += 1
        except (UsageError, *SETUP_ERRORS) as error:
            problems[str(error)] = None
        jobs += _progress(specs, prepared, folders)
    silent.close()
    notes = [f"{unprepared} task(s) first need demonstrations and a policy; until then none counts as done."]
    return "\n".join([_report(sweep, jobs), *notes[:unprepared], *(f"Before it can run: {text}" for text in problems)])


async def _refuse(*_: Any) -> Any:
    raise _NotCachedError


def _progress(specs: list[JobSpec], prepared: Prepared | None, folders: Folders) -> list[_Progress]:
    found: dict[JobSpec, _Progress] = {}
    for spec in specs:  # leaders come first
        found[spec.key] = progress = _Progress(spec, {})
        leader = components.leader(spec)
        led_by = found[leader.key] if leader else None
        if prepared is None or (led_by and led_by.remaining):
            continue
        resolved = resolve(spec, prepared, led_by.folder if led_by else None)
        progress.folder = folders.of(resolved.job)
        for job in filter(None, (resolved.twin(), resolved.job)):
            stored = records.read_episodes(folders.of(job))
            progress.seconds |= {e.episode: e.seconds for e in stored if e.episode < spec.episodes}
    return list(found.values())


def _report(sweep: Sweep, jobs: list[_Progress]) -> str:
    by_bench: dict[Bench, list[float]] = defaultdict(list)
    for job in jobs:
        by_bench[job.spec.bench] += job.seconds.values()
    typical = {bench: fmean(seconds) for bench, seconds in by_bench.items() if seconds}
    rows = [("task", "rule", "done", "remaining", "estimate")]
    total = untimed = 0.0
    for job in jobs:
        each = fmean(job.seconds.values()) if job.seconds else typical.get(job.spec.bench)
        estimate = _duration(each * job.remaining) if each and job.remaining else ""
        rows.append(
            (job.spec.bench.task, components.label(job.spec), str(len(job.seconds)), str(job.remaining), estimate)
        )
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
