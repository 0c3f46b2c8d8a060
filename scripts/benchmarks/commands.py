"""Time each command as it is typed, on a small and on a large input, with a warm cache."""

from __future__ import annotations

import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from runners.paths import HOME


def measure(scratch: Path, cache_dir: str | None) -> dict[str, Any]:
    cache, fresh = f"cache_dir={cache_dir or 'null'}", (f"out{number}" for number in count())

    def timed(command: str, *words: object) -> float:
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", *command.split(), *map(str, words)], cwd=scratch, capture_output=True
        )
        if done.returncode:
            raise RuntimeError(f"{command} failed: {done.stderr.decode()[-2000:]}")
        return round(time.perf_counter() - start, 2)

    timed("runners.sweep rule=pace,fixed episodes=20 disturbance=push", cache)  # these two fill the cache
    timed("runners.export episodes=2 out=warm", cache)
    timed("runners.export out=warmer", cache)
    jobs = sorted((scratch / "runs").glob("*-*"))
    for name, demonstrations in ("few", 5), ("many", 2000):
        (scratch / name).mkdir()
        for seed in range(demonstrations):
            np.save(
                scratch / name / f"{seed}.npy", np.random.default_rng(seed).normal(0, 0.01, (300, 14)).cumsum(axis=0)
            )
    commands: dict[str, tuple[list[object], list[object]]] = {
        "runners.sweep": (
            ["episodes=1", cache, f"results_dir={next(fresh)}"],
            ["rule=fixed,pace", "rule.horizon=5,25,50", "disturbance=none,push", cache, f"results_dir={next(fresh)}"],
        ),
        "runners.sweep dry_run=true": ([cache], ["experiment=horizon_sweep", cache]),
        "analysis.report": (["runs", "--out", next(fresh)], [HOME / "results", "--out", next(fresh)]),
        "analysis.jobs": (["runs"], [HOME / "results"]),
        "runners.show --no-video": ([jobs[0], 0, cache], [*jobs, 0, cache]),
        "runners.export": (["episodes=2", cache, f"out={next(fresh)}"], [cache, f"out={next(fresh)}"]),
        "pace calibrate": (["few"], ["many"]),
    }
    seconds = {command: [timed(command, *words) for words in sizes] for command, sizes in commands.items()}
    return {"seconds_small_and_large": seconds}
