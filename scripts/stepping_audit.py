"""Print the stepping audit of results/plan/README.md: python -m scripts.stepping_audit [FOLDER...]

A shift is exact minus fast, in points. Each scene gives one value of it, and the tasks weigh alike. The interval and
the p-value both come from the spread of those values within tasks.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from scipy import stats

import records
from analysis.stats.intervals import holm
from envs.catalog import STEP_LIMITS

SCENES = 20
H10, H25, PACE, NOISY = JOBS = "fixed_h10 push", "fixed_h25 push", "pace push", "fixed_h10 pose_noise"
DIFFERENCES = (H25, H10), (PACE, H10), (PACE, H25)
TASKS_TO_NAME = 8


def outcomes(folders: Sequence[str]) -> pd.DataFrame:
    """Return a row for each task and scene, with the success of each job under each stepper."""
    jobs = {path: records.read_job(path) for folder in folders for path in records.find_jobs(Path(folder))}
    rows = []
    for path, exact in jobs.items():
        name = f"{exact.rule} {(exact.settings.get('disturbance') or {}).get('name')}"
        if exact.settings["robotwin"]["stepping"] == "exact" and name in JOBS:
            for stepping, found in ("exact", path), ("fast", _fast_copy(exact, jobs)):
                rows += [
                    (exact.task, episode.scene_seed, stepping, name, float(episode.success))
                    for episode in records.read_episodes(found)
                    if episode.episode < SCENES
                ]
    frame = pd.DataFrame(rows, columns=["task", "scene", "stepping", "job", "success"])
    table = frame.pivot(index=["task", "scene"], columns=["stepping", "job"], values="success").dropna()
    return table.groupby("task").filter(lambda scenes: len(scenes) == SCENES)


def _fast_copy(exact: records.Job, jobs: dict[Path, records.Job]) -> Path:
    (found,) = (
        path
        for path, job in jobs.items()
        if (job.task, job.rule) == (exact.task, exact.rule)
        and records.differing_settings(job, exact) == ["harness.stepper", "robotwin.stepping"]
    )
    return found


def judged(shifts: dict[str, pd.Series]) -> Iterator[str]:
    """Describe one row of the plan. Its p-values are corrected together."""
    by_task = pd.DataFrame(shifts).groupby("task")
    means, errors = by_task.mean().mean(), (by_task.sem() ** 2).sum() ** 0.5 / by_task.ngroups
    spread = stats.t(by_task.ngroups * (SCENES - 1))
    corrected = holm(list(2 * spread.sf((means / errors).abs())))
    for name, mean, half, p in zip(shifts, 100 * means, 100 * spread.isf(0.025) * errors, corrected, strict=True):
        verdict = "significant" if p < 0.05 else "not significant"
        yield f"  {name}: {mean:+.1f} [{mean - half:+.1f}, {mean + half:+.1f}], corrected p {p:.3f}, {verdict}"


def main(*folders: str) -> int:
    table = outcomes(folders or ("audit", "results"))
    shifts = table["exact"] - table["fast"]
    tasks = shifts.groupby("task")
    if tasks.ngroups < len(STEP_LIMITS):  # a verdict on the way would be a second look at the same test
        print(f"The audit has {tasks.ngroups} of its {len(STEP_LIMITS)} tasks, and is judged once it has all.")
        return 1
    print(f"The steppers agree on {(shifts == 0).sum().sum():,} of {shifts.size:,} episodes.")
    print("Does success shift?")
    print(*judged({**{job: shifts[job] for job in JOBS}, "their mean": shifts.mean(axis=1)}), sep="\n")
    print("Does a difference between rules shift?")
    print(*judged({f"{one} minus {other}": shifts[one] - shifts[other] for one, other in DIFFERENCES}), sep="\n")
    print("The tasks that differ most, with their mean shift in each job:")
    by_task = (100 * tasks.mean()[list(JOBS)]).assign(mean=lambda frame: frame.mean(axis=1))
    print(by_task.sort_values("mean", key=abs, ascending=False).head(TASKS_TO_NAME).round(1).to_string())
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
