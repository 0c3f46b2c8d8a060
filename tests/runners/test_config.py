import asyncio
import csv
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from envs.catalog import STEP_LIMITS
from envs.settings import SimSettings
from envs.starter.tasks import TASKS
from runners.config.labels import row_labels
from runners.config.parsing import parse
from runners.config.sources import Sources
from runners.errors import UsageError
from runners.kinds.options import CalibrationOptions
from runners.kinds.policies.pi05 import Pi05Kind
from runners.kinds.rules.pace import PaceRule
from runners.plan import checks
from runners.sweep import main
from tests.pace.motions import wandering
from tests.pace.test_calibration import AUTHORS


def labels(command):
    return sorted(job.label for job in parse(command.split()).jobs)


def test_the_papers_main_table_is_its_protocol():
    sweep = parse(["experiment=main_table", "setup=paper"])
    task = sweep.jobs[0].task
    assert (sum(job.episodes for job in sweep.jobs), Sources().choices("task")) == (180_000, sorted(STEP_LIMITS))
    assert (task.sim.task_config, task.sim.shader, task.sim.expert) == ("demo_clean", "rt", "curobo")
    assert isinstance(task.policy, Pi05Kind)


def test_the_published_thresholds_are_typed_in_whole(shared_data):
    with (shared_data / "pace-reference" / "thresholds.csv").open() as file:
        published = {row["task"]: float(row["p5"]) for row in csv.DictReader(file)}
    jobs = parse(["task=glob(*)", "setup=paper"]).jobs
    assert {
        job.task.name: asyncio.run(
            job.stages.rule.prepare(SimpleNamespace(task=job.task.name, has_own_demonstrations=False), job.calibration)
        ).threshold
        for job in jobs
    } == published


def test_sweeps_expand_and_shared_jobs_appear_once():
    assert labels("rule=fixed,pace rule.horizon=range(5,7)") == ["fixed_h5", "fixed_h6", "pace"]
    both = labels("experiment=main_table,matched_horizon task=click_bell")
    assert both == ["fixed_h25", "fixed_h5", "fixed_h50", "matched", "pace"]
    assert labels("rule=matched rule.smoothing=false filter=blend filter.steps=4") == [
        "matched_raw+blend_steps4",
        "pace_raw+blend_steps4",
    ]
    assert labels("rule.percentile=5,5.0") == ["pace"]
    assert {job.task.name for job in parse(["task=glob(*)"]).jobs} == set(TASKS)
    assert {job.episodes for job in parse(["experiment=horizon_sweep", "rule.horizon=3", "setup=paper"]).jobs} == {
        300,
        900,
    }


@pytest.mark.parametrize("path", ["~/runs", "résultats (l'été)", "2026_01", "a=b"])
def test_a_path_is_taken_as_typed(path):
    assert parse([f"results_dir={path}"]).options.results_dir == Path(path).expanduser().absolute()


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("task=place_shoo", "did you mean place_shoe"),
        ("scenes.split=validation scenes.file=scenes.json", "leave out scenes.file"),
        ("scenes.split=val", "validation"),
        ("rule=PACE", "did you mean pace"),
        ("episode=3", "did you mean episodes"),
        ("robotwin.steping=fast", "robotwin.stepping"),
        ("robotwin.stepping=quick", "exact, fast, upstream"),
        ("rule.horizon=5", "goes with rule=fixed"),
        ("rule=fixed rule.horizon=0", "at least 1"),
        ("rule.percentile=101", "at most 100"),
        ("rule.space=task", "cartesian, joint"),
        ("episodes=many", "whole number"),
        ("episodes=0", "at least 1"),
        ("episodes=range(100,120) dry_run=true", "episodes is one number"),
        ("episodes=10,20 dry_run=true", "episodes is one number"),
        ("calibration.demos=. calibration.arms=0:7", "six joint columns"),
        ("calibration.key=action", "goes with calibration.demos"),
        ("workers=1,2", "cannot vary"),
        ("place_shoe", "NAME=VALUE"),
        ("rule=fixed rule.horizon=range(1,100000000)", "limit"),
        ("rule=custom", "rule._target_"),
        ("rule=custom rule._target_=nowhere.Rule", "cannot import"),
        ("rule=custom rule._target_=tests.runners.plugins.Half rule.share=1", "+rule.share"),
        ("rule=custom rule._target_=tests.runners.plugins.Waver", "horizon()"),
        ("experiment=rivals rule=pace", "its own rules"),
        ("results_dir=/dev/null/runs", "folder"),
        ("results_dir=~nouser/x", "home folder"),
        ("rule=fixed rule.name=pace", "goes with rule=custom"),
        ("rule=fixed rule._target_=os.system", "goes with rule=custom"),
        ("rule=matched rule.follows=shuffled", "unknown rule.follows"),
        ("rule.follows=gripper", "goes with rule=matched"),
        ("filter=blend filter.steps=0", "at least 1"),
        ("rule=custom rule._target_=tests.runners.plugins.Half rule._ignore_=[log]", "the options are none"),
        ("setup=paper", "robotwin.root"),
        ("setup=paper experiment=sensitivity", "calibration.demos"),
        ("calibration.demos=nowhere", "does not exist"),
    ],
)
def test_a_mistake_gets_one_line_with_the_way_out(command, hint, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert hint in line
    assert not list(tmp_path.iterdir())


def test_without_the_simulator_one_line_says_what_to_install(capsys, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "robotwin", None)
    assert main([f"cache_dir={tmp_path}"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert ".[sim]" in line


def test_the_papers_settings_do_not_follow_an_edited_config():
    edited = PaceRule(min_distance=5)
    assert edited.label() == "pace_d5"
    with pytest.raises(UsageError, match="no published threshold"):
        edited.check(["place_shoe"], SimSettings(""), CalibrationOptions(demos=None, file=None), False)


def test_a_control_follows_any_rule_and_passes_its_options_on():
    own = "rule._target_=tests.runners.plugins.Half +rule.share=0.2"
    assert labels(f"rule=custom,matched,shuffled rule.follows=custom {own}") == [
        "Half",
        "matched_Half",
        "shuffled_Half",
    ]
    assert labels("rule=matched rule.follows=gripper rule.travel=0.2") == [
        "gripper_travel0.2",
        "matched_gripper_travel0.2",
    ]


def test_rows_with_one_label_show_what_varies():
    half = "rule=custom", "rule._target_=tests.runners.plugins.Half", "+rule.share=0.2,0.4"
    assert [*row_labels(parse(half).jobs).values()] == ["Half (rule.share=0.2)", "Half (rule.share=0.4)"]
    assert [*row_labels(parse(["policy.seed=0,1"]).jobs).values()] == ["pace (policy.seed=0)", "pace (policy.seed=1)"]


def test_a_data_set_of_several_tasks_gives_each_its_own_threshold_and_degrees_are_refused(tmp_path):
    def thresholds(scale):
        rows = [
            f"{task},{episode},{','.join(map(str, scale * (episode + 1) * frame / 9))}"
            for episode, task in enumerate(("click bell", "place shoe"))
            for frame in wandering(0, 200)
        ]
        (tmp_path / "all.csv").write_text("\n".join(["task,episode," + ",".join(f"q{i}" for i in range(14)), *rows]))
        checks.check_rules(sweep := parse(["task=click_bell,place_shoe", f"calibration.demos={tmp_path}"]))
        for job in sweep.jobs:
            context = SimpleNamespace(task=job.task.name, sim=job.task.sim, has_own_demonstrations=True)
            yield asyncio.run(job.stages.rule.prepare(context, job.calibration)).threshold

    bell, shoe = thresholds(1)
    assert shoe == pytest.approx(2 * bell)
    with pytest.raises(UsageError, match="in radians"):
        list(thresholds(1000))


def test_a_users_module_that_hides_one_of_ours_is_named(tmp_path):
    (tmp_path / "policies").mkdir()
    (tmp_path / "policies" / "base.py").touch()
    done = subprocess.run([sys.executable, "-m", "runners.sweep"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "shadows" in done.stderr) == (2, True)


def test_one_tasks_demonstrations_do_not_calibrate_another(tmp_path):
    np.save(tmp_path / "0.npy", wandering(0, 200))
    with pytest.raises(UsageError, match="a calibration each"):
        checks.check_rules(parse(["task=click_bell,place_shoe", f"calibration.demos={tmp_path}"]))


def test_a_folder_of_the_authors_calibrations_gives_each_task_its_threshold_and_no_other(tmp_path):
    (tmp_path / "place_shoe.json").write_text(json.dumps(AUTHORS))
    (tmp_path / "click_bell.json").write_text(json.dumps(AUTHORS))
    (job,) = parse([f"calibration.file={tmp_path}"]).jobs
    context = SimpleNamespace(task="place_shoe", has_own_demonstrations=False)
    assert asyncio.run(job.stages.rule.prepare(context, job.calibration)).threshold == 0.07
    for option, reason in ("task=click_bell", "calibration of place_shoe"), ("rule=pace_floor", "not its scores"):
        with pytest.raises(UsageError, match=reason):
            checks.check_rules(parse([f"calibration.file={tmp_path}", option]))
