"""What a sweep was asked to do. Hydra's configs become these at the entry point, and go no further."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from envs.settings import SimSettings
from policies.serve import MAX_BATCH_SIZE
from policies.starter.recipe import Recipe
from records import digest

MAX_EPISODES = 100_000  # a job
MAX_WORKERS = 10_000


class UsageError(ValueError):
    """The command asks for something that cannot be done. The message is one line, and says what can."""


@dataclass(frozen=True)
class Component:
    """A rule, a filter or a user's policy: one of ours by `name`, or the class that `target` names."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)
    target: str | None = None

    def __hash__(self) -> int:
        return hash((self.name, digest(self.options), self.target))

    def is_builtin(self, *names: str) -> bool:
        return self.target is None and self.name in names


@dataclass(frozen=True)
class OpenPi:
    url: str
    checkpoint: str | None
    connect_timeout: float
    read_timeout: float


@dataclass(frozen=True)
class Pi05:
    checkpoints: str | None
    python: str | None
    servers: int | None
    gpu_share: float
    batch_size: int
    read_timeout: float

    def __post_init__(self) -> None:
        _require(0 <= self.gpu_share <= 1, "gpu_share must be from 0 to 1")
        _require(self.servers is None or 1 <= self.servers <= MAX_WORKERS, "servers must be at least 1")
        _require(1 <= self.batch_size <= MAX_BATCH_SIZE, f"batch_size must be from 1 to {MAX_BATCH_SIZE}")
        _require(self.read_timeout > 0, "read_timeout must be above 0")


PolicySpec = Recipe | OpenPi | Pi05 | Component


@dataclass(frozen=True)
class SceneOptions:
    file: Path | None
    max_skips: int

    def __post_init__(self) -> None:
        _require(self.max_skips >= 1, "max_skips must be at least 1")


@dataclass(frozen=True)
class CalibrationOptions:
    demos: Path | None
    file: Path | None

    def __post_init__(self) -> None:
        _require(not (self.demos and self.file), "demos and calibration.file exclude each other")


@dataclass(frozen=True)
class Bench:
    """A task with its simulator and policy: everything that the rules compared on it share."""

    setup: str
    task: str
    sim: SimSettings
    scenes: SceneOptions
    policy: PolicySpec


@dataclass(frozen=True)
class Extras:
    """What to keep of an episode besides its record. None of it changes an outcome."""

    video: Literal["none", "failures", "all"] = "none"
    save_chunks: bool | int = False

    def saves_chunks(self, episode: int) -> bool:
        return self.save_chunks is True or episode < self.save_chunks


@dataclass(frozen=True)
class JobSpec:
    bench: Bench
    rule: Component
    filter: Component | None
    calibration: CalibrationOptions
    episodes: int
    extras: Extras

    def __post_init__(self) -> None:
        _require(1 <= self.episodes <= MAX_EPISODES, f"episodes must be from 1 to {MAX_EPISODES:,}")

    @property
    def key(self) -> JobSpec:
        """What two requests for one job share, however many episodes each asks for."""
        return replace(self, episodes=1)


@dataclass(frozen=True)
class Cluster:
    address: str | None = None
    gpus_per_worker: float | None = None

    def __post_init__(self) -> None:
        _require(0 <= (self.gpus_per_worker or 0) <= 1, "gpus_per_worker must be from 0 to 1")


@dataclass(frozen=True)
class Limits:
    retries: int
    episode_seconds: float
    start_seconds: float
    check_seconds: float
    leak_mb: float
    calls_per_worker: int

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            lowest = 0 if name == "retries" else 1
            _require(value >= lowest, f"{name} must be at least {lowest}")


@dataclass(frozen=True)
class RunOptions:
    """How and where to run. None of it changes an outcome."""

    workers: int | None
    results_dir: Path
    cache_dir: Path
    dry_run: bool
    cluster: Cluster
    limits: Limits

    def __post_init__(self) -> None:
        _require(0 <= (self.workers or 0) <= MAX_WORKERS, f"workers must be from 0 to {MAX_WORKERS:,}")
        _require(self.workers != 0 or not self.cluster.address, "workers=0 cannot go with cluster.address")


@dataclass(frozen=True)
class Sweep:
    jobs: tuple[JobSpec, ...]
    options: RunOptions

    @property
    def setup(self) -> str:
        return self.jobs[0].bench.setup

    def by_bench(self) -> dict[Bench, list[JobSpec]]:
        benches: dict[Bench, list[JobSpec]] = {}
        for job in self.jobs:
            benches.setdefault(job.bench, []).append(job)
        return benches


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)
