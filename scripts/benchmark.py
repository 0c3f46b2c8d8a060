"""Measure stepping, episodes, rules, commands, scaling over workers and the driver. See docs/architecture.md."""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import sys
import tarfile
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SHARED_ASSETS = ROOT.parent / "shared" / "data" / "robotwin-assets.tar.xz"
PARTS = ("rule", "stepping", "scaling", "driver")
SLOW_PARTS = ("fresh", "start", "episodes", "commands", "frames", "pictures")
UNTUNED_TASKS = ("move_stapler_pad", "place_container_plate")  # which 93f44ef has too


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--assets", help="a folder that holds assets/, an archive of one, or `starter` (default: ../shared/data's)")
    add("--only", nargs="+", choices=PARTS + SLOW_PARTS, default=PARTS, help=f"default: {' '.join(PARTS)}")
    add("--against", default="93f44ef", metavar="COMMIT", help="for start and episodes (default: the last release)")
    add("--cache-dir", help="for start, episodes and commands, which may first train (default: the sweep's)")
    add("--tasks", nargs="+", default=UNTUNED_TASKS, metavar="TASK", help="for episodes")
    add("--scenes", type=int, default=5, metavar="N", help="for episodes: of each task (default: 5)")
    add("--timed", type=int, default=10, metavar="N", help="replays to time against upstream (default: 10)")
    add("--replays", type=int, default=10, metavar="N", help="replays on which to compare outcomes (default: 10)")
    add("--chunks", type=int, default=2, metavar="N", help="for frames: chunks of 25 actions to run (default: 2)")
    add("--json", action="store_true")
    arguments = parser.parse_args()
    if not (1 <= arguments.timed <= 2000 and 1 <= arguments.replays <= 2000):
        parser.error("--timed and --replays take 1 to 2,000")
    if not 1 <= arguments.chunks <= 16:
        parser.error("--chunks takes 1 to 16")
    sys.path.insert(0, str(ROOT))  # here and in Ray's workers, for `scripts.benchmarks`
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    os.environ["OMP_NUM_THREADS"] = "1"
    from envs.robotwin.source import Source, runtime_folder
    from envs.settings import SimSettings, SimulatorError
    from scripts.benchmarks import commands, frames, pictures, projection, release, rule, stepping, sweeps

    found: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as scratch:
        try:
            runtime_folder()
            found["robot"], root = _assets(arguments.assets, Path(scratch))
            Source.find(sim := SimSettings(str(root), expert="cpu"))
        except (SimulatorError, OSError, tarfile.TarError) as error:
            parser.error(str(error).partition("\n")[0])
        if "stepping" in arguments.only:
            found |= _alone(stepping.measure, sim, arguments.timed, arguments.replays)
            found |= projection.main_table(
                found["ms_per_action"]["exact"] / 1000, 1 / found["resets_per_second"]["exact"]
            )
        found |= _alone(frames.measure, sim, arguments.chunks) if "frames" in arguments.only else {}
        starter = SimSettings(str(_assets("starter", Path(scratch))[1]), expert="cpu")
        found |= _alone(pictures.measure, starter) if "pictures" in arguments.only else {}
        found |= _alone(stepping.fresh_agreement, starter, arguments.replays) if "fresh" in arguments.only else {}
        if {"start", "episodes"} & set(arguments.only):
            versions = {"then": release.export(arguments.against, Path(scratch, "then")), "now": ROOT}
            found |= release.start_up(versions, Path(scratch), arguments.cache_dir) if "start" in arguments.only else {}
            if "episodes" in arguments.only:
                found |= release.episodes(
                    versions, arguments.tasks, arguments.scenes, Path(scratch), arguments.cache_dir
                )
        if "commands" in arguments.only:
            found |= commands.measure(Path(scratch), arguments.cache_dir)
    found |= _alone(rule.measure) if "rule" in arguments.only else {}
    found |= _alone(sweeps.scaling) if "scaling" in arguments.only else {}
    found |= _alone(sweeps.driver_load) if "driver" in arguments.only else {}
    print(json.dumps(found) if arguments.json else "\n".join(f"{name}: {value}" for name, value in found.items()))
    return 0


def _assets(given: str | None, scratch: Path) -> tuple[str, Path]:
    from envs.starter.assets import ensure_assets

    if given == "starter" or (given is None and not SHARED_ASSETS.exists()):
        return "starter (light)", ensure_assets(scratch)
    path = Path(given or SHARED_ASSETS)
    if not path.is_dir():
        with tarfile.open(path) as archive:
            archive.extractall(path := scratch, filter="data")
    return "real (aloha-agilex)", next((found.parent for found in path.glob("*/assets")), path).absolute()


def _alone(part: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    """Run a part in a new process, so that its memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(part, *arguments).result()


if __name__ == "__main__":
    sys.exit(main())
