"""Time the whole report, figures included, on made-up main tables of growing size.

    python scripts/benchmark_report.py [--episodes 900 9000] [--json]

Each size is 50 tasks × 4 rules × that many episodes, three per scene, and is reported in a new process.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import records
from analysis import published
from analysis.load.episodes import SMOOTHNESS
from records.format import EPISODES_FILE, JOB_FILE

RULES = {"fixed_h5": 5, "fixed_h25": 25, "fixed_h50": 50, "pace": None}


def write_results(root: Path, episodes: int) -> int:
    """Write the jobs, with the published success rates, and return how many episodes they hold."""
    rng = np.random.default_rng(0)
    scenes = -(-episodes // 3)
    for task in published.tasks():
        for label, horizon in RULES.items():
            rule = {"name": "fixed", "horizon": horizon} if horizon else {"name": "pace", "threshold": 0.05}
            job = records.Job("starter", task, label, {"rule": rule}, episodes=episodes)
            records.write_atomically(root / job.folder_name / JOB_FILE, job.to_json().encode())
            with (root / job.folder_name / EPISODES_FILE).open("w") as file:
                for index in range(episodes):
                    success = 100 * rng.random() < (published.success(task, label) or 0)
                    steps, termination = (200, "success") if success else (600, "step_limit")
                    horizons = [horizon] * (steps // horizon) if horizon else rng.integers(5, 46, steps // 25).tolist()
                    smoothness = dict(zip(SMOOTHNESS, rng.random(4).tolist(), strict=True))
                    outcome = success, termination, steps, horizons
                    episode = records.Episode(
                        index, index % scenes, index // scenes, "do it", *outcome, 1.0, smoothness
                    )
                    file.write(episode.to_json())
    return len(published.tasks()) * len(RULES) * episodes


def measure(episodes: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        total = write_results(Path(scratch, "results"), episodes)
        command = [sys.executable, "-m", "analysis.report", f"{scratch}/results", "--out", f"{scratch}/report"]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit("the report failed")
    return {
        "episodes": total,
        "seconds": round(seconds, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss / 1024),  # Linux counts it in KiB
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--episodes", type=int, nargs="+", default=[900, 9000], help="episodes per job")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if min(args.episodes) < 1:
        parser.error("--episodes must be at least 1")
    sizes = [measure(episodes) for episodes in args.episodes]
    ratios = {name: round(sizes[-1][name] / sizes[0][name], 2) for name in sizes[0]}
    if args.json:
        print(json.dumps({"sizes": sizes, "ratios": ratios}))
        return
    for name, row in (*(("size", size) for size in sizes), ("last / first", ratios)):
        print(f"{name:>12}: " + ", ".join(f"{key} {value}" for key, value in row.items()))


if __name__ == "__main__":
    main()
