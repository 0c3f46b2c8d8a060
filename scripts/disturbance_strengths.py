"""Choose each disturbance's default strength: python scripts/disturbance_strengths.py [SWEEP OPTION...]

It is the step of a ladder at which H = 50, averaged over ten starter tasks, comes nearest to the success that
PACE's paper reports for H = 50. No adaptive rule runs, and the scenes are neither demonstrations nor evaluation's.
"""

from __future__ import annotations

import json
import sys
from itertools import count, islice
from pathlib import Path
from statistics import fmean

import records
import runners
from runners.config.parsing import parse
from runners.episode.installation import Installation
from runners.episode.worker import try_seed
from scripts.tuning import TUNING_TASKS

LADDERS = {
    "push": ("distance", (0.03, 0.05, 0.08, 0.12)),
    "pose_noise": ("share", (0.05, 0.1, 0.2, 0.4)),
    "action_noise": ("radians", (0.01, 0.02, 0.04, 0.08)),
}
TARGET, SCENES, FIRST_SEED = 0.534, 8, 60_000
FOLDER, TASKS = Path("runs/strengths"), f"task={','.join(TUNING_TASKS)}"


def write_scenes(path: Path, options: list[str]) -> None:
    sweep, listed = parse([*options, TASKS]), {}
    for task in sweep.by_task():
        installation = Installation.of(task, sweep.options.cache_dir)
        attempts = (try_seed(installation, task.name, seed, False) for seed in count(FIRST_SEED))
        solved = islice((attempt for attempt in attempts if not attempt.skipped), SCENES)
        listed[task.name] = {"0": [{"scene_seed": found.seed, "episode_info": found.placeholders} for found in solved]}
    records.write_atomically(
        path, json.dumps({"schema_version": 1, "task_config": "demo_clean", "tasks": listed}).encode()
    )


def main(options: list[str]) -> None:
    if not (scenes := FOLDER / "scenes.json").exists():
        write_scenes(scenes, options)
    shared = [TASKS, "rule=fixed", "rule.horizon=50", f"episodes={SCENES}", *options]
    shared += [f"scenes.file={scenes}", f"results_dir={FOLDER}"]
    lines = []
    for name, (option, ladder) in LADDERS.items():
        success: dict[float, float] = {}
        for strength in ladder:
            folders = runners.run(*shared, f"disturbance={name}", f"disturbance.{option}={strength}")
            success[strength] = fmean(episode.success for job in folders for episode in records.read_episodes(job))
            if success[strength] <= TARGET:
                break
        chosen = min(success, key=lambda strength: abs(success[strength] - TARGET))
        lines.append(f"{name}: {option}={chosen}, from " + ", ".join(f"{x}: {p:.0%}" for x, p in success.items()))
    print("\n".join(lines))


if __name__ == "__main__":
    main(sys.argv[1:])
