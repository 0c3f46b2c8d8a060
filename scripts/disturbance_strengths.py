"""Choose each disturbance's default strength: python scripts/disturbance_strengths.py [SWEEP OPTION...]

It is the step of a ladder at which H = 50, averaged over ten starter tasks, comes nearest to the success that
PACE's paper reports for H = 50. No adaptive rule runs, and the scenes are those for validation.
"""

from __future__ import annotations

import sys
from pathlib import Path
from statistics import fmean

import records
import runners
from scripts.tuning import TUNING_TASKS

LADDERS = {
    "push": ("distance", (0.03, 0.05, 0.08, 0.12)),
    "pose_noise": ("share", (0.05, 0.1, 0.2, 0.4)),
    "action_noise": ("radians", (0.01, 0.02, 0.04, 0.08)),
}
TARGET, SCENES = 0.534, 30
FOLDER, TASKS = Path("runs/strengths"), f"task={','.join(TUNING_TASKS)}"


def main(options: list[str]) -> None:
    shared = [TASKS, "rule=fixed", "rule.horizon=50", "scenes.split=validation", f"episodes={SCENES}"]
    shared += [f"results_dir={FOLDER}", *options]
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
