"""Choose disturbances' default strengths: python -m scripts.disturbance_strengths NAME[,NAME] [SWEEP OPTION...]

Each is the step of a ladder at which H = 50, averaged over ten starter tasks, comes nearest to a target. No adaptive
rule runs, and the scenes are those for validation.
"""

from __future__ import annotations

import sys
from pathlib import Path
from statistics import fmean

import records
import runners
from runners.config.axes import latest
from scripts.tuning import TUNING_TASKS

LADDERS = {
    "push": ("distance", (0.03, 0.05, 0.08, 0.12)),
    "pose_noise": ("share", (0.05, 0.1, 0.2, 0.4)),
    "action_noise": ("radians", (0.01, 0.02, 0.04, 0.08)),
    "relocate": ("distance", (0.02, 0.03, 0.045, 0.06, 0.12)),
    "drift": ("speed", (0.00025, 0.0005, 0.001, 0.002)),
}
PAPERS_SUCCESS = 0.534
"""What PACE's paper reports for H = 50. It is the target of all but these, which aim at a share of calm success:"""
SHARES_OF_CALM = {"relocate": 2 / 3, "drift": 2 / 3}
SCENES, FOLDER, TASKS = 30, Path("runs/strengths"), f"task={','.join(TUNING_TASKS)}"


def main(names: str = ",".join(LADDERS), *options: str) -> None:
    shared = [TASKS, "rule=fixed", "rule.horizon=50", "scenes.split=validation", f"episodes={SCENES}"]

    def success_under(*condition: str) -> float:
        folders = runners.run(*latest(*shared, f"results_dir={FOLDER}", *options, *condition))
        return fmean(episode.success for job in folders for episode in records.read_episodes(job))

    calm = success_under()
    lines = [f"calm: {calm:.0%}"]
    for name in names.split(","):
        option, ladder = LADDERS[name]
        target = calm * SHARES_OF_CALM[name] if name in SHARES_OF_CALM else PAPERS_SUCCESS
        success: dict[float, float] = {}
        for strength in ladder:
            success[strength] = success_under(f"disturbance={name}", f"disturbance.{option}={strength}")
            if success[strength] <= target:
                break
        chosen = min(success, key=lambda strength: abs(success[strength] - target))
        lines.append(f"{name}: {option}={chosen}, from " + ", ".join(f"{x}: {p:.0%}" for x, p in success.items()))
    print("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
