"""This checkout against an earlier commit, in turns within one run: start-up, and starter episodes per core-second."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from runners.paths import HOME

TURNS = 3
CONDITIONS = ("disturbance=none", "disturbance=push disturbance.latest=24", "disturbance=pose_noise")
RULES = "rule=fixed,pace rule.horizon=5,25,50"
# Run by each version, with its own weights. A first sweep fills the cache, and imports the simulator.
PLAY = """
import json, sys, time
from pathlib import Path
import records, runners
task, episodes, results, cache, *sweeps = sys.argv[1:]
shared = [f"task={task}", f"episodes={episodes}", f"cache_dir={cache}", "workers=0"]
runners.run(*shared, f"results_dir={results}/warm")
start = time.process_time()
folders = [job for sweep in sweeps for job in runners.run(*shared, *sweep.split(), f"results_dir={results}/timed")]
seconds, played = time.process_time() - start, [one for job in folders for one in records.read_episodes(job)]
print("\\n" + json.dumps([seconds, len(played), sum(one.success for one in played), sum(one.steps for one in played)]))
"""


def export(commit: str, folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.run(["git", "-C", HOME, "archive", commit], capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def start_up(versions: dict[str, Path], scratch: Path, cache_dir: str | None) -> dict[str, Any]:
    """Time a warm sweep of one episode on the clock. The first turn, which fills the cache, is left out."""
    seconds: dict[str, list[float]] = {name: [] for name in versions}
    for turn in range(TURNS + 1):
        for name, folder in versions.items():
            options = ["episodes=1", f"results_dir={scratch}/{name}{turn}", f"cache_dir={cache_dir or 'null'}"]
            start = time.perf_counter()
            _python(folder, "-m", "runners.sweep", *options)
            seconds[name].append(time.perf_counter() - start)
    return _ratio("start_up", {name: median(times[1:]) for name, times in seconds.items()})


def episodes(
    versions: dict[str, Path], tasks: Sequence[str], count: int, scratch: Path, cache_dir: str | None
) -> dict[str, Any]:
    """Time closed-loop sweeps in CPU time, failures and all: four rules under three conditions, on `count` scenes."""
    totals, by_task = {name: np.zeros(4) for name in versions}, {}
    sweeps = [f"{RULES} {condition}" for condition in CONDITIONS]
    for task in tasks:
        found = {}
        for name, folder in versions.items():
            places = f"{scratch}/{name}-{task}", cache_dir or "null"
            found[name] = json.loads(_python(folder, "-c", PLAY, task, str(count), *places, *sweeps).splitlines()[-1])
            totals[name] += found[name]
        by_task[task] = round(found["then"][0] / found["now"][0], 2)
    return {
        **_ratio("episode", {name: seconds / played for name, (seconds, played, _, _) in totals.items()}),
        **_ratio("action", {name: seconds / steps for name, (seconds, _, _, steps) in totals.items()}),
        "episode_speedup_by_task": by_task,
        "episode_success": {name: round(won / played, 3) for name, (_, played, won, _) in totals.items()},
    }


def _python(folder: Path, *arguments: str) -> str:
    environment = os.environ | {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": ""}  # warm means compiled
    options: dict[str, Any] = {"cwd": folder, "env": environment}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"the version in {folder} failed: {done.stderr[-2000:]}")
    return done.stdout


def _ratio(name: str, seconds: dict[str, float]) -> dict[str, Any]:
    rounded = {version: float(f"{value:.3g}") for version, value in seconds.items()}
    return {f"{name}_speedup": round(seconds["then"] / seconds["now"], 2), f"{name}_seconds": rounded}
