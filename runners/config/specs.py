"""What a sweep was asked to do. Hydra's configs become these at the entry point, and go no further."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StrictBool

from envs.scenes import Split
from envs.settings import SimSettings
from runners.fingerprint.files import Folders
from runners.kinds.base import PolicyKind, StageKind
from runners.kinds.options import AbsolutePath, CalibrationOptions, Count, Options, Seconds, Share

Whole = Annotated[int, Field(strict=True, ge=0)]


def default_cache_dir() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pace-bench"


def local_cache_dir(drivers: Path) -> Path:
    """Return the driver's cache if this node has that folder, and otherwise the node's own."""
    return drivers if drivers.is_dir() else default_cache_dir()


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


class SceneOptions(Options):
    split: Split
    file: AbsolutePath | None
    max_skips: Count

    def model_post_init(self, _: object) -> None:
        if self.file and self.split != "test":
            raise ValueError(
                ": a file lists the test's scenes, and those for validation are screened; leave out scenes.file"
            )


class Extras(Options):
    """What to keep of an episode besides its record. None of it changes an outcome."""

    video: Literal["none", "failures", "all"]
    save_chunks: StrictBool | Whole

    def saves_chunks(self, episode: int) -> bool:
        return self.save_chunks is True or episode < self.save_chunks


class JobOptions(Options):
    episodes: Annotated[Count, Field(le=100_000)]
    robotwin: SimSettings
    scenes: SceneOptions
    calibration: CalibrationOptions


class ClusterOptions(Options):
    address: str | None
    gpus_per_worker: Share | None


class Limits(Options):
    retries: Whole
    episode_seconds: Seconds
    start_seconds: Seconds
    check_seconds: Seconds
    leak_mb: Annotated[float, Field(strict=True, ge=1)]
    calls_per_worker: Count


class UntilOptions(Options):
    reference: str
    margin: Annotated[float, Field(strict=True, ge=0, le=50)]


class RunOptions(Extras):
    """How and where to run. None of it changes an outcome, and none of it may vary within a sweep."""

    workers: Annotated[Whole, Field(le=10_000)] | None
    results_dir: AbsolutePath
    reuse: Annotated[tuple[AbsolutePath, ...], BeforeValidator(_as_list)]
    cache_dir: AbsolutePath
    dry_run: StrictBool
    cluster: ClusterOptions
    limits: Limits
    until: Annotated[UntilOptions | None, BeforeValidator(lambda config: config or None)]

    def model_post_init(self, _: object) -> None:
        if self.workers == 0 and self.cluster.address:
            raise ValueError("workers=0 cannot go with cluster.address")
        for folder in self.reuse:
            if not folder.is_dir():
                raise ValueError(f"reuse needs a folder of results, which {folder} is not")
        for name, folder in ("results_dir", self.results_dir), ("cache_dir", self.cache_dir):
            nearest = next(path for path in (folder, *folder.parents) if path.exists())
            if not nearest.is_dir() or not os.access(nearest, os.W_OK):
                raise ValueError(f"{name} needs a folder that you can write to, which {nearest} is not")


@dataclass(frozen=True)
class TaskSpec:
    """A task with its simulator and policy: everything that the rules compared on it share."""

    setup: str
    name: str
    sim: SimSettings
    scenes: SceneOptions
    policy: PolicyKind

    @property
    def may_run_curobo(self) -> bool:
        """To screen scenes, or to carry out poses."""
        return self.sim.expert == "curobo" and (self.sim.actions == "ee" or not self.scenes.file)

    @property
    def has_own_demonstrations(self) -> bool:
        return self.setup == "starter" or self.policy.training_demonstrations() is not None


@dataclass(frozen=True)
class Stages:
    """What each query passes through, and the conditions under which it does."""

    rule: StageKind
    sampler: StageKind | None = None
    filter: StageKind | None = None
    disturbance: StageKind | None = None
    latency: StageKind | None = None

    def by_name(self) -> dict[str, StageKind]:
        return {name: kind for name, kind in vars(self).items() if kind}

    @property
    def run_whole_chunks(self) -> bool:
        """Whether every chunk runs whole and unchanged, as in RoboTwin's own loop."""
        return self.rule.runs_whole_chunks() and not (self.sampler or self.filter or self.latency)


@dataclass(frozen=True)
class JobSpec:
    """Two requests for one job are equal, however many episodes each asks for."""

    task: TaskSpec
    stages: Stages
    calibration: CalibrationOptions
    episodes: int = field(compare=False)
    overrides: tuple[str, ...] = field(compare=False)
    """Those that gave this point of the grid, to tell it from others with its label and to plan it again."""
    leader_choice: str = field(default="", compare=False)
    """The config of the rule that it follows, if any."""

    @property
    def label(self) -> str:
        return "+".join(stage.label() for stage in (self.stages.rule, self.stages.sampler, self.stages.filter) if stage)

    @property
    def leader(self) -> JobSpec | None:
        """The job that this one takes its horizons from, if it does."""
        rule = self.stages.rule.leader()
        if rule is None:
            return None
        others = (text for text in self.overrides if not text.startswith(("rule=", "rule.follows=")))
        return replace(self, stages=replace(self.stages, rule=rule), overrides=(f"rule={self.leader_choice}", *others))


@dataclass(frozen=True)
class Sweep:
    jobs: tuple[JobSpec, ...]
    """Leaders come before their followers."""
    options: RunOptions
    folders: Folders

    @property
    def setup(self) -> str:
        return self.jobs[0].task.setup

    @property
    def vulkan_settings(self) -> SimSettings | None:
        """Those with which its jobs would render through Vulkan, if any would."""
        return next((job.task.sim for job in self.jobs if job.task.sim.uses_vulkan), None)

    @property
    def surely_renders(self) -> bool:
        """Through Vulkan, that is. A policy that names its cameras only once it is built may do so too."""
        films = self.options.video != "none"
        return any(
            job.task.policy.cameras()
            or job.stages.rule.cameras()
            or (films and job.task.sim.for_films(self.setup == "starter").uses_vulkan)
            for job in self.jobs
            if job.task.sim.uses_vulkan
        )

    def by_task(self) -> dict[TaskSpec, list[JobSpec]]:
        tasks: dict[TaskSpec, list[JobSpec]] = {}
        for job in self.jobs:
            tasks.setdefault(job.task, []).append(job)
        return tasks
