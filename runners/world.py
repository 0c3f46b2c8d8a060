"""The simulator's settings as they travel from the driver to workers on other machines."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from envs.settings import REVISION, SimSettings, SimulatorError
from envs.source import Source, runtime_folder
from runners.cache import default_cache_dir
from runners.specs import Bench, UsageError


@dataclass(frozen=True)
class World:
    sim: SimSettings
    generated: bool
    """Whether the assets are the starter's, which any node can make for itself."""
    source: str
    revision: str
    assets: str

    def here(self) -> SimSettings:
        """Return the settings for this machine, having checked that it holds the driver's RoboTwin."""
        return _here(self)

    def makes_scenes(self) -> dict[str, object]:
        """Return what decides which scenes a seed gives, and which of them the expert accepts."""
        found = {name: getattr(self, name) for name in ("source", "revision", "assets")}
        return found | {"harness": REVISION, "task_config": self.sim.task_config, "expert": self.sim.expert}


def world_of(bench: Bench, cache_dir: Path) -> World:
    return find_world(bench.sim, bench.setup == "starter", cache_dir)


@cache
def find_world(sim: SimSettings, generated: bool, cache_dir: Path) -> World:
    if generated:
        runtime_folder()
        from envs.starter.assets import ensure_assets

        sim = replace(sim, root=str(ensure_assets(cache_dir)))
        if sim.task_config != "demo_clean":
            raise UsageError("the starter's assets have no textures or clutter, so it runs only demo_clean")
    elif not sim.root:
        raise UsageError("setup=paper needs robotwin.root=DIR: a RoboTwin checkout, or a folder with assets/")
    source = Source.find(sim)
    # The generator's key, since the files' bytes may vary with a library's version.
    assets = Path(sim.root).name.removeprefix("assets-") if generated else source.assets_revision(sim.task_config)
    return World(sim, generated, source.kind, source.revision(sim.task_config), assets)


@cache
def _here(world: World) -> SimSettings:
    root = Path(world.sim.root)
    local = find_world(world.sim, world.generated, root.parent if root.is_dir() else default_cache_dir())
    if local.makes_scenes() != world.makes_scenes():
        raise SimulatorError(
            "a worker's RoboTwin code or assets differ from the driver's; install the same on every node"
        )
    return local.sim
