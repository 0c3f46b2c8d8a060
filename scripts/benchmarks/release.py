"""This checkout against an earlier commit, in turns within one run: start-up, and starter episodes per core-second."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from envs.settings import SimSettings
from runners.paths import HOME
from scripts.benchmarks.replays import make_replays

TURNS = 3
# Run by each version. Both follow the same actions, and pay for their own policy's query every 25 of them.
PLAY = """
import json, sys, time
import numpy as np
from runners.episode.worker import environment
from envs.settings import SimSettings
from policies.base import Observation
from policies.starter.network import Network, StarterPolicy

sim, seconds = SimSettings(sys.argv[1], "runtime", stepping="fast", expert="cpu"), 0.0
for task, seed, actions in json.load(sys.stdin):
    (env := environment(sim, task, False)).reset(seed)
    policy = StarterPolicy(Network(14 + len(env.observe().objects)).to_bytes())
    start = time.process_time()
    env.reset(seed)
    while env.termination is None and env.steps < len(actions):
        if env.steps % 25 == 0:
            seen = env.observe()
            policy.predict(Observation(seen.state, "", {}, seen.objects), 0)
        env.step(np.array(actions[env.steps]))
    seconds += time.process_time() - start
print(f"\\n{seconds}")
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


def episodes(versions: dict[str, Path], starter: SimSettings, count: int) -> dict[str, Any]:
    replays = json.dumps([(one.task, one.seed, one.actions.tolist()) for one in islice(make_replays(starter), count)])
    seconds = dict.fromkeys(versions, 0.0)
    for name in *versions, *reversed(versions):
        seconds[name] += float(_python(versions[name], "-c", PLAY, starter.root, given=replays).split()[-1]) / 2
    return _ratio("episode", {name: total / count for name, total in seconds.items()})


def _python(folder: Path, *arguments: str, given: str = "") -> str:
    environment = os.environ | {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": ""}  # warm means compiled
    options: dict[str, Any] = {"cwd": folder, "env": environment, "input": given}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"the version in {folder} failed: {done.stderr[-2000:]}")
    return done.stdout


def _ratio(name: str, seconds: dict[str, float]) -> dict[str, Any]:
    rounded = {version: round(value, 3) for version, value in seconds.items()}
    return {f"{name}_speedup": round(seconds["then"] / seconds["now"], 2), f"{name}_seconds": rounded}
