"""A job on disk, while this sweep holds its lock."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import records
from envs.scenes import locate
from runners.config.specs import Extras
from runners.episode.play import Request, Result
from runners.plan.planner import JobPlan


class NotRepeatedError(Exception):
    """A finished episode was played again for its video or chunks, and came out differently."""


class QueuedJob:
    """Episodes for the scheduler to play. It is closed once each has been added, or has failed for good."""

    stage = "Running episodes"
    work: Callable[[Request], Any] | None = None
    """What a worker does with each episode, if it is not to play it."""

    def __init__(self, plan: JobPlan, extras: Extras, episodes: Iterable[int] = ()) -> None:
        self.plan, self.job, self.folder, self.extras = plan, plan.job, plan.folder, extras
        self.name = f"{self.job.task}, {self.job.rule}"
        self.waiting = deque(episodes)
        self.running = self.failures_in_a_row = 0
        self.closed = asyncio.Event()

    def add(self, episode: int, result: Any) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self.closed.set()


class UnstoredJob(QueuedJob):
    """Episodes whose results go to the caller, and into no folder."""

    def __init__(self, plan: JobPlan, episodes: Iterable[int], extras: Extras, stage: str) -> None:
        super().__init__(plan, extras, episodes)
        self.stage = stage
        self.results: dict[int, Any] = {}

    def add(self, episode: int, result: Any) -> None:
        self.results[episode] = result


class OpenJob(QueuedJob):
    """`waiting` holds the episodes that it lacks, once it has taken over those of its `twins`, and then the finished
    ones that lack a video or chunks."""

    def __init__(self, plan: JobPlan, twins: Iterable[Path], extras: Extras) -> None:
        super().__init__(plan, extras)
        self._writer = records.JobWriter(self.folder, self.job)
        self._check_scenes(self.folder, self._writer.scene_seeds)
        self._to_repeat: dict[int, records.Episode] = {}
        for twin in twins:
            self._adopt(twin)
        done = self._writer.scene_seeds
        missing = [episode for episode in range(self.job.episodes) if episode not in done]
        # Gaps last: they may be episodes that always fail, which must not keep the rest from running.
        last = max(done, default=-1)
        self.waiting = deque(sorted(missing, key=lambda episode: episode < last))
        if extras.video != "none" or extras.save_chunks:
            self._to_repeat = {e.episode: e for e in filter(self._lacks_extras, records.read_episodes(self.folder))}
            self.waiting += sorted(self._to_repeat)

    @property
    def complete(self) -> bool:
        return all(episode in self._writer.scene_seeds for episode in range(self.job.episodes))

    def add(self, episode: int, result: Result) -> None:
        if stored := self._to_repeat.pop(episode, None):
            if found := records.differences(stored, result.episode):
                raise NotRepeatedError(f"played again, it came out differently ({found}), so no file was saved")
            self._store_extras(result)
        else:
            self.store(result)

    def store(self, result: Result) -> None:
        if result.platform:
            sweep = {"swept": self.job.last_swept, "commit": self.job.provenance.get("commit")}
            self._writer.note_run(sweep | result.platform)
        self._store_extras(result)  # before the record, which is what says that the episode is done
        self._writer.append(result.episode)

    def close(self) -> None:
        self._writer.close()
        super().close()

    def _store_extras(self, result: Result) -> None:
        for content, path in (result.chunks, records.chunks_path), (result.video, records.video_path):
            if content is not None:
                records.write_atomically(path(self.folder, result.episode.episode), content)

    def _lacks_extras(self, stored: records.Episode) -> bool:
        number, video = stored.episode, self.extras.video
        wanted = {
            records.video_path: video == "all" or (video == "failures" and not stored.success),
            records.chunks_path: self.extras.saves_chunks(number) and stored.horizons,
        }
        return number < self.job.episodes and any(
            wanted[path] and not path(self.folder, number).exists() for path in wanted
        )

    def _adopt(self, twin: Path) -> None:
        lacking = set(range(self.job.episodes)) - set(self._writer.scene_seeds)
        episodes = [episode for episode in records.read_episodes(twin) if episode.episode in lacking] if lacking else []
        self._check_scenes(twin, {episode.episode: episode.scene_seed for episode in episodes})
        if not episodes:
            return
        source = records.read_job(twin)
        for run in source.provenance.get("runs", ()):
            self._writer.note_run(run)
        if "until" in source.provenance and source.episodes >= self.job.episodes:
            self._writer.note_stop(source.provenance["until"])
        for episode in episodes:
            paths = (path(twin, episode.episode) for path in (records.chunks_path, records.video_path))
            chunks, video = (path.read_bytes() if path.exists() else None for path in paths)
            self.store(Result(episode, chunks, video))

    def _check_scenes(self, folder: Path, seeds: dict[int, int]) -> None:
        """cuRobo's screening is not repeatable, so a lost cache could shift the scene list under a job."""
        scenes = self.plan.task.scenes
        for episode, seed in seeds.items():
            if (index := locate(episode)[0]) < len(scenes) and scenes[index].seed != seed:
                self._writer.close()
                raise records.RecordError(
                    f"episode {episode} of {folder} ran scene {seed}, but screening now gives "
                    f"{scenes[index].seed}; use the cache_dir that it was run with, or another results_dir"
                )
