"""What the package ships for the starter, validation scenes, and the benchmark's grid."""

import asyncio
import shutil

import pytest

import analysis
import records
from envs.scenes import DEMONSTRATION_SEEDS, REHEARSAL_SEEDS, evaluation_seeds
from envs.starter.tasks import TASKS
from runners.config.parsing import parse
from runners.errors import UsageError
from runners.plan import cache
from runners.plan.planner import Plan
from runners.progress import Progress
from scripts.ship_starter import SWEEPS
from tests.runners.conftest import TINY


def planned(line, folder):
    """Plan with no worker, so that anything which is neither shipped nor cached stays undone."""
    plan = Plan(parse([*line.split(), f"cache_dir={folder}", f"results_dir={folder}/runs"]))
    asyncio.run(plan.prepare(Progress(), episodes=lambda spec: spec.episodes))
    return plan


@pytest.mark.parametrize("line", [*SWEEPS, "rule=pace_active,upcycling scenes.split=validation"])
def test_shipped_tasks_need_no_training_screening_or_calibration(place, line):
    plan = planned(f"{line} task={','.join(TASKS)}", place.cache)
    assert (plan.not_cached, plan.failures) == ([], []), "run python -m scripts.ship_starter"
    assert {job.job.task for job in plan.jobs.values()} == set(TASKS)


def test_what_is_shipped_is_small():
    assert sum(path.stat().st_size for path in cache.SHIPPED.rglob("*.*")) < 20e6


def test_the_expert_solves_a_quarter_of_the_seeds_of_every_task():
    for task in TASKS:
        tried = [seed for path in cache.SHIPPED.glob(f"scenes/{task}-*") for seed in cache.read_list(path)]
        assert sum(not seed["skipped"] for seed in tried) >= max(130, len(tried) / 4), task


@pytest.mark.parametrize("change", ["policy.seed=1", "rule.percentile=10", "episodes=101"])
def test_anything_else_has_to_be_made(place, tmp_path, change):
    assert planned(f"task=place_shoe {change}", tmp_path / "empty").not_cached


@pytest.mark.parametrize("kind", ["policies", "thresholds", "scenes"])
def test_a_damaged_shipped_file_is_not_quietly_made_again(place, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(cache, "SHIPPED", shutil.copytree(cache.SHIPPED, tmp_path / "shipped"))
    for path in cache.SHIPPED.glob(f"{kind}/place_shoe-*"):
        path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UsageError, match="install pace-bench again"):
        planned("task=place_shoe", place.cache)


def test_validation_scenes_carry_on_from_the_shipped_ones_and_are_reported_apart(trained):
    output = trained.run(*TINY, "episodes=2", "workers=0", "scenes.split=test,validation")
    assert "pace (validation)" in output
    results = analysis.load(trained.folder / "runs")
    scenes = results.episodes().groupby("group")["scene"].min()
    assert 50_000 <= scenes["starter-validation"] < 51_000 < scenes["starter"]
    assert [("on validation scenes" in group.caption) for group in results.groups] == [False, True]
    assert set(analysis.tables(results)["leaderboard"]["group"]) == {"starter"}

    own = "task=place_shoe", "rule=fixed", "scenes.split=validation"
    (before,) = planned(" ".join([*own, "episodes=30"]), trained.cache).jobs.values()
    still = "policy=custom", "policy._target_=tests.runners.plugins.Brief"
    assert "Screening scenes: 1/1" in trained.run(*own, *still, "episodes=31", "workers=0", "results_dir=more")
    (folder,) = records.find_jobs(trained.folder / "more")
    seeds = sorted(episode.scene_seed for episode in records.read_episodes(folder))
    assert seeds[:30] == [scene.seed for scene in before.task.scenes]


def test_no_seed_serves_two_purposes():
    ranges = [evaluation_seeds(split, number) for split in ("test", "validation") for number in range(3)]
    ranges += [DEMONSTRATION_SEEDS, REHEARSAL_SEEDS]
    assert len(set().union(*ranges)) == sum(map(len, ranges))


def test_the_benchmark_runs_the_named_rule_on_every_task_under_three_conditions():
    jobs = parse(["experiment=benchmark", "rule=custom", "rule._target_=tests.runners.plugins.EverySeventh"]).jobs
    assert {(job.label, job.episodes) for job in jobs} == {("EverySeventh", 30)}
    conditions = {(job.task.name, job.stages.disturbance and job.stages.disturbance.label()) for job in jobs}
    assert len(conditions) == len(jobs) == 150
    assert {name for _, name in conditions} == {None, "push", "pose_noise"}
