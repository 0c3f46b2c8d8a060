"""From what was asked for to a job's identity, and to the job on disk."""

from __future__ import annotations

import asyncio
import importlib.metadata
import platform
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import records
from envs.scenes import Scene, locate
from runners import components
from runners.preparation import Prepared
from runners.specs import Component, JobSpec
from runners.worker import PolicyHandle, Request, Result

PACKAGES = ("pace-bench", "rlinf-robotwin-runtime", "sapien", "toppra", "torch", "numpy", "scipy", "ray")


@dataclass(frozen=True)
class Resolved:
    """A job whose rule has nothing left to look up."""

    spec: JobSpec
    prepared: Prepared
    rule: Component
    job: records.Job

    def twin(self) -> records.Job | None:
        """Return the job with the same episodes under another label: `matched` for a fixed H, and back."""
        if not self.rule.is_builtin("fixed", "matched"):
            return None
        other = replace(self.rule, name="fixed" if self.rule.name == "matched" else "matched")
        label = components.label(replace(self.spec, rule=other)) if other.name == "fixed" else "matched"
        return replace(self.job, rule=label, settings=self.job.settings | {"rule": components.identity(other)})


def resolve(spec: JobSpec, prepared: Prepared, led_by: Path | None = None) -> Resolved:
    """`led_by` is the folder of the finished PACE job that a matched or shuffled rule follows."""
    rule, provenance = spec.rule, {"versions": _versions()}
    if threshold := prepared.thresholds.get(spec):
        rule = replace(rule, options=rule.options | {"threshold": threshold.value})
        provenance |= {"threshold": {"source": threshold.source}}
    if led_by is not None:
        counts = Counter(horizon for episode in records.read_episodes(led_by) for horizon in episode.horizons)
        if not counts:
            raise records.RecordError(f"{led_by} has no horizons to follow: every chunk was invalid")
        mean = sum(counts.elements()) / counts.total()
        options = {"horizon": round(mean)} if rule.name == "matched" else {"counts": sorted(map(list, counts.items()))}
        rule = Component(rule.name, options)
        provenance |= {"follows": {"job": led_by.name, "mean_horizon": f"{mean:.3f}"}}
    parts = {"rule": components.identity(rule), "filter": spec.filter and components.identity(spec.filter)}
    bench = spec.bench
    job = records.Job(
        bench.setup, bench.task, components.label(spec), prepared.settings | parts, provenance, spec.episodes
    )
    return Resolved(spec, prepared, rule, job)


class Folders:
    """Finds a job by its id, since one job can be asked for under several labels."""

    def __init__(self, results_dir: Path) -> None:
        self.root = results_dir
        self._found = {path.name.rpartition("-")[2]: path for path in results_dir.glob("[!.]*-*/")}

    def of(self, job: records.Job) -> Path:
        return self._found.setdefault(job.id, self.root / job.folder_name)


class OpenJob:
    """A locked job, and the episodes that it still lacks."""

    def __init__(self, resolved: Resolved, scenes: list[Scene], folders: Folders) -> None:
        self.resolved, self.job, self.folder = resolved, resolved.job, folders.of(resolved.job)
        self.running = self.failures_in_a_row = 0
        self.closed = asyncio.Event()
        self._scenes = scenes
        self._writer = records.JobWriter(self.folder, self.job)
        self._check_scenes(self.folder, self._writer.scene_seeds)
        if twin := resolved.twin():
            self._adopt(folders.of(twin))
        done = self._writer.scene_seeds
        missing = [episode for episode in range(self.job.episodes) if episode not in done]
        # Gaps last: they may be episodes that always fail, which must not keep the rest from running.
        last = max(done, default=-1)
        self.waiting = deque(sorted(missing, key=lambda episode: episode < last))

    @property
    def name(self) -> str:
        return f"{self.job.task}, {self.job.rule}"

    @property
    def complete(self) -> bool:
        return all(episode in self._writer.scene_seeds for episode in range(self.job.episodes))

    def lacks_extras(self) -> bool:
        """Say whether an episode that is already done was asked to leave a file, and did not."""
        extras = self.resolved.spec.extras
        return any(
            (extras.video == "all" and not records.video_path(self.folder, episode).exists())
            or (extras.saves_chunks(episode) and not records.chunks_path(self.folder, episode).exists())
            for episode in self._writer.scene_seeds
            if episode < self.job.episodes
        )

    def request(self, episode: int, policy: PolicyHandle) -> Request:
        spec, (index, repeat) = self.resolved.spec, locate(episode)
        world, rule, scene = self.resolved.prepared.world, self.resolved.rule, self._scenes[index]
        return Request(world, self.job.task, policy, rule, spec.filter, episode, scene, repeat, spec.extras)

    def store(self, result: Result) -> None:
        for content, path in (result.chunks, records.chunks_path), (result.video, records.video_path):
            if content is not None:  # before the record, which is what says that the episode is done
                records.write_atomically(path(self.folder, result.episode.episode), content)
        self._writer.append(result.episode)

    def close(self) -> None:
        self._writer.close()
        self.closed.set()

    def _adopt(self, twin: Path) -> None:
        for episode in records.read_episodes(twin):
            if episode.episode < self.job.episodes and episode.episode not in self._writer.scene_seeds:
                self._check_scenes(twin, {episode.episode: episode.scene_seed})
                paths = (path(twin, episode.episode) for path in (records.chunks_path, records.video_path))
                self.store(Result(episode, *(path.read_bytes() if path.exists() else None for path in paths)))

    def _check_scenes(self, folder: Path, seeds: dict[int, int]) -> None:
        """cuRobo's screening is not repeatable, so a lost cache could shift the scene list under a job."""
        for episode, seed in seeds.items():
            index = locate(episode)[0]
            if index < len(self._scenes) and self._scenes[index].seed != seed:
                self._writer.close()
                raise records.RecordError(
                    f"episode {episode} of {folder} ran scene {seed}, but screening now gives "
                    f"{self._scenes[index].seed}; use the cache_dir that it was run with, or another results_dir"
                )


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions
