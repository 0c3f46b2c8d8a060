"""This project's own records. Copies of a job, as from several machines, are joined into one run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path

import records
from analysis.errors import InputError
from analysis.load.episodes import COUNT, from_records
from analysis.load.runs import Run, Stop
from analysis.load.settings import flatten, split
from analysis.wording import counted
from records.format import JOB_FILE

DAMAGE = (InputError, records.RecordError, OSError)


def read(folders: Iterable[Path], notes: list[str], on_error: Callable[[Exception], None]) -> list[Run]:
    """Return a run for each job. `on_error` is told of a folder that cannot be read, which is then left out."""
    jobs = {}
    for folder in folders:
        try:
            jobs[folder] = records.read_job(folder)
        except DAMAGE as error:
            on_error(error)
    runs = []
    # The copy that was asked for the most episodes says how the job's length was decided.
    longest_first = sorted(jobs, key=lambda folder: (-jobs[folder].episodes, "until" not in jobs[folder].provenance))
    for copies in split(longest_first, lambda folder: jobs[folder].id):
        stored = {}
        for folder in copies:
            try:
                stored[folder] = list(records.read_episodes(folder))
            except DAMAGE as error:
                on_error(error)
        try:
            if stored:
                runs.append(_run({folder: jobs[folder] for folder in stored}, join(stored, notes)))
        except DAMAGE as error:
            on_error(error)
    copied = sum(len(run.folders) > 1 for run in runs)
    if copied:
        notes.append(f"Joined the copies of {counted(copied, 'job')}. An episode that is in several counts once.")
    return sorted(runs, key=lambda run: run.folders)


def join(copies: dict[Path, list[records.Episode]], notes: list[str]) -> list[records.Episode]:
    """Return each episode once, from the first copy that has it, and nothing from a copy that disagrees."""
    first, *others = copies
    episodes = list(copies[first])
    for folder in others:
        by_index = {episode.episode: episode for episode in episodes}
        by_scene = {(episode.scene_seed, episode.repeat): episode for episode in episodes}
        conflicts, new = [], []
        for episode in copies[folder]:
            known = by_index.get(episode.episode) or by_scene.get((episode.scene_seed, episode.repeat))
            if known is None:
                new.append(episode)
            elif difference := records.differences(known, episode):
                conflicts.append(f"episode {known.episode}: {difference}")
        if conflicts:
            notes.append(
                f"Copies differ: {folder} disagrees with {first} on {counted(len(conflicts), 'episode')} "
                f"({conflicts[0]}). All its episodes are left out."
            )
        else:
            episodes += new
    return episodes


def _run(copies: dict[Path, records.Job], episodes: Sequence[records.Episode]) -> Run:
    folder, job = next(iter(copies.items()))
    settings, requested = flatten(job.settings), max(job.episodes, len(episodes))
    follows = job.provenance.get("follows")
    created = [_time(path, copy.provenance.get("created")) for path, copy in copies.items()]
    swept = [_time(path, copy.last_swept) for path, copy in copies.items() if copy.last_swept]
    frame = from_records(episodes, folder)
    if any(copy.hides_calls for copy in copies.values()):
        frame[["calls", "samples"]] = COUNT("nan")
    return Run(
        job.setup,
        job.task,
        job.rule,
        settings,
        frame,
        requested,
        finished=len(episodes) == requested > 0,
        folders=tuple(copies),
        horizons=Counter(chain.from_iterable(episode.settled_horizons for episode in episodes)),
        per_task=frozenset(filter(job.is_per_task, settings)),
        created=min(created),
        last_swept=max(created + swept),
        checkpoint_set=str(job.provenance.get("checkpoint_set") or ""),
        threshold_source=str(flatten(job.provenance).get("threshold.source", "")),
        follows=follows if isinstance(follows, dict) else {},
        stop=_stop(folder, job),
        has_records=True,
    )


def _stop(folder: Path, job: records.Job) -> Stop | None:
    until = job.provenance.get("until")
    if until is None:
        return None
    try:
        tasks, reference = frozenset(until.get("tasks", ())), str(until.get("reference", "pace"))
        stop = Stop(float(until["level"]), float(until["margin"]), job.episodes, tasks, reference)
    except (KeyError, TypeError, ValueError):
        stop = None
    if stop is None or not (0 < stop.level < 1 and 0 <= stop.margin <= 100):
        raise InputError(f"{folder / JOB_FILE} has a damaged provenance.until: {until!r}")
    return stop


def _time(folder: Path, stored: object) -> float:
    """Format 1 stored no time, and has only its file's."""
    if stored is None:
        return (folder / JOB_FILE).stat().st_mtime
    try:
        return datetime.fromisoformat(str(stored).replace("Z", "+00:00")).timestamp()
    except ValueError:
        raise InputError(f"{folder / JOB_FILE} has the time {stored!r} in its provenance, which is not ISO") from None
