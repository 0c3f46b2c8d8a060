"""An experiment's file means what it says, or is refused."""

import pytest

from runners.config.parsing import parse
from runners.errors import UsageError

OWN = "task: click_bell\nruns: [rule=custom rule._target_=tests.runners.plugins.Half]\n"


@pytest.fixture
def jobs(tmp_path):
    def jobs(text, *typed):
        (tmp_path / "mine.yaml").write_text(text)
        return parse([f"experiment={tmp_path}/mine.yaml", *typed]).jobs

    return jobs


def test_each_line_of_a_block_is_a_sweep(jobs):
    text = """runs: |
  # the baseline's first
  task=click_bell rule=fixed rule.horizon=5  # it's short

  task=place_shoe rule=pace
"""
    assert [(job.task.name, job.label) for job in jobs(text)] == [("click_bell", "fixed_h5"), ("place_shoe", "pace")]


@pytest.mark.parametrize(
    ("written", "value"),
    [("1e-3", 0.001), ("'1e-3'", "1e-3"), ("[1e-3, {a: 2}]", [0.001, {"a": 2}]), (r"'\d é'", r"\d é")],
)
def test_a_value_is_read_as_hydra_reads_it(jobs, written, value):
    (job,) = jobs(f"{OWN}rule:\n  share: {written}")
    assert job.stages.rule.options == {"share": value}


def test_an_experiment_in_a_config_dir_is_read_alike(tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/low.yaml").write_text("task: click_bell\nrule: {threshold: 1e-3}")
    (job,) = parse([f"--config-dir={tmp_path}", "experiment=low"]).jobs
    assert job.label == "pace_t0.001"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("experiment: main_table", "names another"),
        ("runs: [experiment=main_table]", "names another"),
        ("defaults: [{override /experiment: main_table}]", "names another"),
        ("runs: [rule=fixed rule=pace]", "gives rule twice, as rule=fixed and rule=pace"),
        ("runs: >\n  task=click_bell rule=fixed\n  task=place_shoe", "gives task twice"),
        ("runs:\n- rule=fixed\n  rule=pace", "gives rule twice"),
        ("runs: |\n  rule=fixed\n  rule.horizon=5", "rule.horizon applies to no job of the line"),
        ("episodes: 5\nepisodes: 7", "duplicate key episodes"),
        ("runs: [rule=fixed]\nruns: [rule=pace]", "duplicate key runs"),
        ("latency: {steps: 5}\nlatency.steps: 7", "gives latency.steps twice"),
        ("defaults: [{override /rule: fixed}]\nrule: pace", "gives rule twice"),
        ("runs: {rule=fixed: rule=pace}", "`runs` lists lines"),
        ("runs: ['episodes=range(100,120)']", "episodes is one number"),
        ("# to do", "is empty"),
    ],
)
def test_what_is_ambiguous_is_refused(jobs, text, cause):
    with pytest.raises(UsageError, match=cause):
        jobs(text)


def test_a_line_replaces_the_files_keys_and_what_is_typed_replaces_both(jobs):
    text = "task: click_bell\nepisodes: 5\nruns: [rule=fixed, rule=pace episodes=7]"
    assert [job.episodes for job in jobs(text)] == [5, 7]
    assert [job.episodes for job in jobs(text, "episodes=3")] == [3, 3]


@pytest.mark.parametrize(("written", "read"), [("025", 21), ("7:13", 433), ("[5, 010]", 8)])
def test_a_number_that_yaml_would_misread_is_refused(jobs, tmp_path, written, read):
    with pytest.raises(UsageError, match=f"in line 3 of .*mine.yaml as {read};"):
        jobs(f"runs: [rule=fixed]\nrule:\n  horizon: {written}")
    (tmp_path / "rule").mkdir()
    (tmp_path / "rule" / "own.yaml").write_text(f"defaults: [fixed]\nhorizon: {written}")
    with pytest.raises(UsageError, match=f"as {read};"):
        parse(["rule=own", f"--config-dir={tmp_path}"])


def test_an_option_that_is_typed_twice_is_refused_unless_both_agree():
    with pytest.raises(UsageError, match="task is given twice; keep one, or sweep them with task=click_bell,lift_pot"):
        parse(["task=click_bell", "task=lift_pot"])
    assert len(parse(["task=click_bell", "task=click_bell"]).jobs) == 1
