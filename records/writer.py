"""Start, resume or extend a job. One writer at a time."""

from __future__ import annotations

import fcntl
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from pace_storage import write_atomically
from records.format import COMPRESSED_FILE, EPISODES_FILE, JOB_FILE, Episode, Job, RecordError
from records.reader import episodes_path, read_job, scan_episodes


class JobBusyError(RecordError):
    """Another process is writing this job."""


class JobWriter:
    """Holds a job's lock and appends its episodes. The lock goes with the process, however that ends."""

    def __init__(self, folder: Path, job: Job) -> None:
        self.folder = folder
        self.scene_seeds: dict[int, int] = {}
        """Of the stored episodes, by index."""
        self._job: Job | None = None
        if episodes_path(folder).name == COMPRESSED_FILE:
            raise RecordError(
                f"{folder / COMPRESSED_FILE} is compressed, so a sweep cannot write to it. "
                "Run gunzip on it, or choose another results_dir and name this one with reuse="
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        self._file = (self.folder / EPISODES_FILE).open("a+b", buffering=0)
        try:
            self._lock()
            self._resume(job)
        except BaseException:
            self.close()
            raise

    def append(self, episode: Episode) -> None:
        """Store one episode. It is on disk when this returns; if the disk is full, nothing of it is."""
        if episode.episode in self.scene_seeds:
            raise RecordError(f"{self.folder} already holds episode {episode.episode}")
        size = self._file.seek(0, os.SEEK_END)
        rest = episode.to_json().encode()
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
            os.fsync(self._file.fileno())
        except OSError:
            self._file.truncate(size)
            raise
        self.scene_seeds[episode.episode] = episode.scene_seed

    @property
    def runs(self) -> list[dict[str, Any]]:
        """With which versions and on what hardware its episodes were played."""
        return self._job.provenance.get("runs", []) if self._job else []

    def note_run(self, run: dict[str, Any]) -> None:
        if self._job and run not in self.runs:
            self._save(replace(self._job, provenance=self._job.provenance | {"runs": [*self.runs, run]}))

    def note_stop(self, until: dict[str, Any]) -> None:
        """Say that its episodes come from a job whose own results decided its length."""
        if self._job and "until" not in self._job.provenance:
            until = until | {"episodes": self._job.episodes}
            self._save(replace(self._job, provenance=self._job.provenance | {"until": until}))

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> JobWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _lock(self) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise JobBusyError(f"another sweep is already running {self.folder}; wait for it or stop it") from None

    def _resume(self, job: Job) -> None:
        stored = read_job(self.folder) if (self.folder / JOB_FILE).exists() else None
        if stored is not None and stored.id != job.id:
            raise RecordError(f"the settings in {self.folder / JOB_FILE} were edited; restore or move the job")
        end = 0
        for episode, end in scan_episodes(self.folder / EPISODES_FILE):  # noqa: B007
            self.scene_seeds[episode.episode] = episode.scene_seed
        if end < self._file.seek(0, os.SEEK_END):
            self._file.truncate(end)  # a torn last line
        if end and os.pread(self._file.fileno(), 1, end - 1) != b"\n":
            self._file.write(b"\n")
        self._job = stored
        self._save(job if stored is None else _continued(stored, job, len(self.scene_seeds)))

    def _save(self, job: Job) -> None:
        if job != self._job:
            write_atomically(self.folder / JOB_FILE, job.to_json().encode())
        self._job = job


def _continued(stored: Job, asked: Job, count: int) -> Job:
    """Return the job as it stands once `asked` takes it up, with `count` episodes stored.

    Its provenance has `until` for as long as its own results may have decided its length.
    """
    news = {name: value for name, value in asked.provenance.items() if name in ("follows", "swept", "hides_calls")}
    provenance, episodes = stored.provenance | news, max(stored.episodes, asked.episodes)
    was_stopped, adds_episodes = "until" in provenance, asked.episodes > count
    if "until" not in asked.provenance:
        if adds_episodes:
            provenance.pop("until", None)
    elif was_stopped:
        provenance["until"] = asked.provenance["until"] | {"episodes": episodes}
    elif adds_episodes or count < stored.episodes:  # a plain sweep's length no longer holds
        provenance["until"], episodes = asked.provenance["until"], max(asked.episodes, count)
    return replace(stored, episodes=episodes, provenance=provenance)
