"""Time the real driver on real Ray: how it scales over workers, and how many episodes it can hand out."""

from __future__ import annotations

import asyncio
import json
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from envs.scenes import EVALUATION_SEEDS, SCENES_PER_SEED, SEED_STRIDE
from envs.starter.tasks import TASKS
from policies.base import Observation
from records import Episode
from runners.cli.console import Console
from runners.config.axes import latest
from runners.config.parsing import parse
from runners.episode.play import Request, Result, play
from runners.schedule.driver import Driver

WARM_UP = 6  # episodes a worker, by which all have started


class Sway:
    """A policy that never succeeds, so that every episode costs the same."""

    def predict(self, observation: Observation, seed: int) -> np.ndarray:
        return np.outer(np.sin(np.linspace(0, 2 * np.pi, 50)), np.eye(14)[0] * 0.3)


def no_op(request: Request) -> Result:
    return Result(Episode(request.episode, request.scene.seed, request.repeat, "", True, "success", 1, [25] * 8, 0.0))


class _Stopwatch(Console):
    def __init__(self) -> None:
        super().__init__()
        self.finishes: list[float] = []

    def advance(self, stage: str) -> None:
        self.finishes.append(time.perf_counter())


def scaling(workers: int = 2, episodes: int = 24) -> dict[str, Any]:
    """Compare `episodes` a worker on one worker and on `workers`, start-up excluded."""
    rates = [
        _rate(["task=click_bell", f"episodes={(WARM_UP + episodes + 1) * count}"], count, episodes * count, play)
        for count in (1, workers)
    ]
    return {"scaling_efficiency": round(rates[1] / rates[0] / workers, 3), "scaling_workers": workers}


def driver_load(timed: int = 10_000) -> dict[str, Any]:
    """Queue 180,000 episodes that do nothing, and time the first of them. Each is written and synced."""
    grid = [f"task={','.join(list(TASKS)[:20])}", "rule.horizon=range(1,11)", "episodes=900"]
    rate = _rate(grid, 2, timed, no_op)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"driver_episodes_per_second": round(rate), "driver_peak_mb": round(peak)}


def _rate(options: list[str], workers: int, timed: int, play: Callable[[Request], Result]) -> float:
    watch, first = _Stopwatch(), WARM_UP * workers

    async def run(driver: Driver) -> None:
        running = asyncio.ensure_future(driver.run())
        while len(watch.finishes) <= first + timed:
            if running.done():
                raise RuntimeError(f"the sweep ended early: {running.exception() or driver.failures}")
            await asyncio.sleep(0.1)
        running.cancel()
        await asyncio.wait([running])

    with tempfile.TemporaryDirectory() as folder:
        scenes = Path(folder, "scenes.json")
        scenes.write_text(json.dumps(unscreened_scenes()))
        policy = ["policy=custom", f"policy._target_={__name__}.Sway", f"scenes.file={scenes}", "rule=fixed"]
        places = [f"results_dir={folder}/runs", f"cache_dir={folder}/cache", f"workers={workers}"]
        asyncio.run(run(Driver(parse(latest(*policy, *places, *options)), watch, play)))
    return timed / (watch.finishes[first + timed] - watch.finishes[first])


def unscreened_scenes() -> dict[str, Any]:
    names = {"{A}": "050_bell/base0", "{a}": "left"}
    by_seed = {
        seed: [{"scene_seed": SEED_STRIDE * (seed + 1) + i, "episode_info": names} for i in range(SCENES_PER_SEED)]
        for seed in range(EVALUATION_SEEDS)
    }
    return {"schema_version": 1, "task_config": "demo_clean", "tasks": dict.fromkeys(TASKS, by_seed)}
