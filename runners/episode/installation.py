"""The RoboTwin and the code of ours that a task runs on, as the driver finds them and as each worker must."""

from __future__ import annotations

import importlib.metadata
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from envs.robotwin.source import Source, runtime_folder
from envs.settings import SimSettings, SimulatorError
from envs.starter.assets import GENERATORS, ensure_assets, objects_revision
from envs.starter.objects import MODELS
from envs.starter.tasks import TASKS
from pace_storage import digest
from runners.config.specs import TaskSpec, local_cache_dir
from runners.errors import MismatchError, UsageError
from runners.fingerprint.revisions import Part

LOOP = Part(
    "loop",
    ("runners.episode.rollout", "envs.robotwin.adapter", "envs.disturbances.base", "pace.smoothness"),
    alone=("runners.episode.play",),
)
STEPPERS = {
    "upstream": Part("upstream stepping", ("envs.robotwin.stepping",)),
    "exact": Part("exact stepping", ("envs.robotwin.stepping",)),
    "fast": Part("fast stepping", ("envs.robotwin.fast_stepping", "envs.robotwin.patches.shortcuts")),
}
POSE_STEPPER = Part("pose stepping", ("envs.robotwin.stepping", "envs.expert.cpu_planner", "pace.filters.poses"))
EXPERT = Part("expert", ("envs.expert.attempts",))
CPU_RENDERER = Part("cpu renderer", ("envs.cpu_renderer.renderer",))
OF_EPISODES = ("prompts", "loop", "stepper", "renderer")
STARTER_ASSETS = Part("starter assets", alone=GENERATORS)


@dataclass(frozen=True)
class Revisions:
    source: str
    revision: str
    """Of the code and configs that all of RoboTwin's tasks share."""
    assets: str
    sapien: str
    task: str
    """Of its code, its step limit, the objects that a policy sees, and any stand-ins that it loads."""
    prompts: str
    expert_code: str
    loop: str
    stepper: str
    renderer: str
    """Empty for SAPIEN's, which its version covers."""


@dataclass(frozen=True)
class Installation:
    task: str
    sim: SimSettings
    generated: bool
    """Whether the assets are the starter's, which any node can make for itself."""
    cache_dir: Path
    revisions: Revisions

    @classmethod
    def of(cls, task: TaskSpec, cache_dir: Path) -> Installation:
        return _installation(task.name, task.sim, task.setup == "starter", cache_dir, ())

    def local_settings(self) -> SimSettings:
        """Return the settings for this process, having checked that it holds what the driver hashed."""
        cache_dir = local_cache_dir(self.cache_dir)
        try:
            # Some tasks draw from whichever models they find, and prompts are read anew for each episode.
            listings = tuple(path.stat().st_mtime_ns for path in Path(self.sim.root).glob("assets/objects/*/"))
            local = _installation(self.task, self.sim, self.generated, cache_dir, listings)
            prompts = Source.find(local.sim).prompts_revision(self.task, self.sim.instruction_type)
        except SimulatorError as error:
            raise MismatchError(str(error)) from None
        ours, theirs = vars(local.revisions) | {"prompts": prompts}, vars(self.revisions)
        if differing := [name for name in ours if ours[name] != theirs[name]]:
            raise MismatchError(
                f"RoboTwin or pace-bench is not as the driver found it ({', '.join(differing)}); "
                "install the same on every node, and restart Python after editing either"
            )
        return local.sim

    def picture_identity(self) -> dict[str, Any]:
        """Return what decides how a scene's pictures look."""
        own = {"renderer": self.revisions.renderer, "picture_size": list(self.sim.picture_size or ())}
        return {"shader": self.sim.shader} | {name: value for name, value in own.items() if value}

    def scene_identity(self) -> dict[str, str]:
        """Return what decides which scenes a seed gives, and which of them the expert accepts."""
        found = {name: value for name, value in vars(self.revisions).items() if name not in OF_EPISODES}
        return found | {"task_config": self.sim.task_config, "expert": self.sim.expert}


def forget_installations() -> None:
    """Call it before each sweep: in a notebook, files may have changed since the last one."""
    _installation.cache_clear()
    _shared_by_tasks.cache_clear()
    _curobo_revision.cache_clear()


_curobo_revision = cache(Source.curobo_revision)


@cache
def _installation(task: str, sim: SimSettings, generated: bool, cache_dir: Path, listings: object) -> Installation:
    """`listings` is only part of the cache's key."""
    sim, shared = _shared_by_tasks(sim, generated, cache_dir, listings)
    source = Source.find(sim)
    stand_ins = objects_revision(source.objects_of(task, MODELS)) if generated else None
    task_revision = digest([source.task_revision(task), TASKS.get(task), stand_ins])
    own = task_revision, source.prompts_revision(task, sim.instruction_type)
    expert = EXPERT.revision()
    if sim.expert == "curobo":
        expert += f", cuRobo {_curobo_revision(source)}"
    stepper = STEPPERS[sim.stepping] if sim.actions == "joints" else POSE_STEPPER
    code = expert, LOOP.revision(), stepper.revision(), "" if sim.uses_vulkan else CPU_RENDERER.revision()
    return Installation(task, sim, generated, cache_dir, Revisions(*shared, *own, *code))


@cache
def _shared_by_tasks(
    sim: SimSettings, generated: bool, cache_dir: Path, listings: object
) -> tuple[SimSettings, tuple[str, str, str, str]]:
    if generated:
        runtime_folder()
        sim, assets = replace(sim, root=str(ensure_assets(cache_dir))), STARTER_ASSETS.revision()
        if sim.task_config != "demo_clean":
            raise UsageError("the starter's assets have no textures or clutter, so it runs only demo_clean")
    elif not sim.root:
        raise UsageError("setup=paper needs robotwin.root=DIR: a RoboTwin checkout, or a folder with assets/")
    source = Source.find(sim)
    if not generated:
        assets = source.assets_revision(sim.task_config, cache_dir)
    return sim, (source.kind, source.revision(sim.task_config), assets, importlib.metadata.version("sapien"))
