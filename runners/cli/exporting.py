"""What `runners.export` does: take each task's demonstrations from the plan's cache, and write them out."""

from __future__ import annotations

import asyncio
import json
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from envs.robotwin.instructions import draw_instruction
from envs.robotwin.source import Source
from envs.scenes import Attempt, Scene
from envs.settings import SimulatorError
from pace_storage import file_digest
from policies.base import CAMERAS
from policies.starter.recipe import Recipe
from runners.cluster.fleet import Fleet
from runners.config.parsing import parse
from runners.config.specs import Sweep, TaskSpec
from runners.episode import hdf5
from runners.errors import Fault, UsageError, unknown
from runners.kinds.base import PolicyKind
from runners.kinds.options import absolute
from runners.plan.cache import Cache
from runners.plan.tasks import TaskResources
from runners.progress import Progress

MANIFEST = "export.json"
MAX_DEMONSTRATIONS = 10_000
RENDERING, RENDERING_SECONDS = "Rendering demonstrations", 4 * 3600
WORDINGS = 10  # drawn for each episode, as RoboTwin's training scripts choose among several


class _Expert(PolicyKind):
    """Takes the policy's place, so that the fleet starts no server and renders only if pictures are wanted."""

    wanted: tuple[str, ...]

    def cameras(self) -> tuple[str, ...]:
        return self.wanted


@dataclass(frozen=True)
class Export:
    sweep: Sweep
    out: Path
    count: int
    cameras: tuple[str, ...]

    @classmethod
    def parse(cls, overrides: Sequence[str]) -> Export:
        typed = dict(override.partition("=")[::2] for override in overrides)
        sweep = parse([override for override in overrides if override.partition("=")[0] not in ("out", "cameras")])
        try:
            out = absolute(typed.get("out", ""))
        except ValueError as error:
            raise UsageError(f"out {error}, as in out=demonstrations") from None
        counts = {
            job.episodes if "episodes" in typed else job.task.policy.training_demonstrations() or Recipe.demonstrations
            for job in sweep.jobs
        }
        if len(counts) > 1 or (count := counts.pop()) > MAX_DEMONSTRATIONS:
            raise UsageError(f"an export takes one number of episodes, up to {MAX_DEMONSTRATIONS:,}")
        expert = _Expert(wanted=_cameras(typed.get("cameras", "")))
        jobs = tuple(replace(job, task=_for_expert(job.task, expert)) for job in sweep.jobs)
        export = cls(replace(sweep, jobs=jobs), out, count, expert.wanted)
        folders = [export._folder(task) for task in export.sweep.by_task()]
        if len(set(folders)) < len(folders):
            raise UsageError("only task and robotwin.task_config can vary within one export")
        if sweep.options.dry_run:
            raise UsageError("an export has no dry run")
        for folder in folders:
            _check_replaceable(folder)
        return export

    async def run(self, progress: Progress) -> list[Path]:
        """Return the folders that it wrote. Each appears whole or not at all."""
        cache = Cache(self.sweep.options.cache_dir, progress)
        with closing(Fleet(self.sweep, progress.warn)) as fleet:
            for task in self.sweep.by_task():
                resources, folder = TaskResources(task, cache, fleet.run), self._folder(task)
                folder.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder.parent) as scratch:
                    try:
                        await self._write(draft := Path(scratch, folder.name), resources, fleet)
                    except Fault as fault:
                        raise SimulatorError(f"cannot record {task.name}: {fault}") from None
                    _check_replaceable(folder)
                    shutil.rmtree(folder, ignore_errors=True)
                    draft.rename(folder)
        return [self._folder(task) for task in self.sweep.by_task()]

    def _folder(self, task: TaskSpec) -> Path:
        return (self.out / task.name / task.sim.task_config).resolve()

    async def _write(self, folder: Path, resources: TaskResources, fleet: Fleet) -> None:
        task, descriptions = resources.task, Source.find(resources.sim).descriptions
        attempts = await resources.screener.recorded(self.count)
        for part in "data", "instructions":
            (folder / part).mkdir(parents=True)
        resources.progress.expect(RENDERING, len(attempts) if self.cameras else 0)

        async def write_episode(index: int, attempt: Attempt) -> None:
            if self.cameras:
                arguments = resources.installation, attempt.seed, self.cameras
                content = await fleet.run(task, RENDERING_SECONDS, hdf5.with_pictures, *arguments)
                resources.progress.advance(RENDERING)
            else:
                content = hdf5.episode_file(attempt.states, attempt.objects, {})
            (folder / "data" / f"episode{index}.hdf5").write_bytes(content)
            scene = Scene(attempt.seed, attempt.placeholders)
            wordings = {
                split: [draw_instruction(descriptions, task, scene, repeat, split) for repeat in range(WORDINGS)]
                for split in ("seen", "unseen")
            }
            (folder / "instructions" / f"episode{index}.json").write_text(json.dumps(wordings, indent=2))

        await asyncio.gather(*(write_episode(*numbered) for numbered in enumerate(attempts)))
        (folder / "seed.txt").write_text(" ".join(str(attempt.seed) for attempt in attempts))
        manifest = {"robotwin": resources.installation.scene_identity(), "files": _digests(folder)}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=2))


def _for_expert(task: TaskSpec, expert: _Expert) -> TaskSpec:
    """A scene file lists the scenes of episodes, and so does not spare the expert here."""
    return replace(task, policy=expert, scenes=task.scenes.model_copy(update={"file": None}))


def _cameras(typed: str) -> tuple[str, ...]:
    names = [name.strip() for name in typed.strip("[]").split(",")]
    for name in names:
        if name not in (*CAMERAS, "all", "none", ""):
            raise unknown("camera", name, [*CAMERAS, "all"])
    return tuple(camera for camera in CAMERAS if camera in names or "all" in names)


def _digests(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if not path.is_dir() or path.is_symlink())
    return {
        path.relative_to(folder).as_posix(): file_digest(path, None) if path.is_file() else ""
        for path in files
        if path != folder / MANIFEST
    }


def _check_replaceable(folder: Path) -> None:
    """Only an earlier export's own files, unchanged, may be replaced."""
    if not (nearest := next(path for path in (folder, *folder.parents) if path.exists())).is_dir():
        raise UsageError(f"out needs a folder, which {nearest} is not")
    ours: dict[str, str] = {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        ours = dict(json.loads((folder / MANIFEST).read_bytes())["files"])
    foreign = [name for name, found in _digests(folder).items() if ours.get(name) != found]
    if foreign or (not ours and (folder / MANIFEST).exists()):
        name = foreign[0] if foreign else MANIFEST
        raise UsageError(f"{folder} holds {name}, which no export wrote or which has been edited; choose another out")
