"""Sweeps from a script and a notebook, a user's own configs, and one episode played again."""

import json
import subprocess
import sys

import pytest
import yaml

import records
import runners
from runners.config.axes import latest
from runners.config.parsing import parse
from runners.errors import UsageError
from runners.sweep import main
from tests.runners.conftest import TINY
from tests.runners.test_sweep import WAVER

CELL = """
import analysis, records, runners
from runners.config.axes import latest

class Mine:
    def horizon(self, chunk, context):
        context.note(left=len(context.remaining))
        return {horizon}

(folder,) = runners.run(*latest(*{options!r}, "episodes=1", "workers={workers}"), rule=Mine)
assert set(next(records.read_episodes(folder)).horizons) == {{{horizon}}}
assert len(analysis.load([folder]).episodes()) == 1
"""


def cells(place, *workers):
    options = [*WAVER, f"cache_dir={place.cache}"]
    return [CELL.format(horizon=10 + index, options=options, workers=count) for index, count in enumerate(workers)]


def test_a_script_runs_its_own_rule_on_ray_that_it_has_already_imported(place):
    (place.folder / "mine.py").write_text("import ray\n" + "".join(cells(place, 1, 0)))
    done = subprocess.run([sys.executable, "mine.py"], cwd=place.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert place.stored() == 2


def test_a_notebook_sweeps_again_and_again_with_a_rule_that_it_redefines(place):
    from jupyter_client.manager import KernelManager

    manager = KernelManager(ip="127.0.0.1")
    manager.start_kernel(cwd=str(place.folder))
    client, shown = manager.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(120)
        for cell in cells(place, 1, 1, 0):
            reply = client.execute_interactive(cell, timeout=300, output_hook=lambda out: shown.append(out["content"]))
            assert reply["content"]["status"] == "ok", shown
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert place.stored() == 3
    assert "Running episodes: 1/1" in str(shown) and "95% interval" in str(shown)


def test_a_failure_raises_with_the_folders_and_a_mistake_raises_before_any_work(place, monkeypatch):
    monkeypatch.chdir(place.folder)
    with pytest.raises(UsageError, match="did you mean place_shoe"):
        runners.run("task=place_shoo")
    with pytest.raises(runners.SweepError, match="the first chunk starts far from the arm") as caught:
        degrees = "policy._target_=tests.runners.plugins.Degrees"
        runners.run(*latest(*WAVER, degrees), "rule=fixed", "episodes=1", f"cache_dir={place.cache}")
    assert caught.value.folders == list(place.folders().values())


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "mine.yaml": "episodes: 7\nruns:\n- task=click_bell rule=fixed 'rule.horizon=range(3,5)'\n- task=grab_roller",
        "conf/rule/half.yaml": "_target_: tests.runners.plugins.Half\nshare: 0.25",
        "conf/rule/strict.yaml": "defaults: [pace]\npercentile: 25",
        "conf/experiment/usual.yaml": """# @package _global_
defaults:
  - override /rule: half
  - override /task: click_bell
rule: {share: 0.1}
hydra: {sweeper: {params: {latency.steps: "0,5"}}}
""",
        "typo.yaml": "runs: [rule=fixed rule.horizn=5]",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)


def test_an_experiment_file_may_choose_tasks_and_what_is_typed_wins(own):
    jobs = [(job.task.name, job.label, job.episodes) for job in parse(["experiment=./mine.yaml"]).jobs]
    assert jobs == [("click_bell", "fixed_h3", 7), ("click_bell", "fixed_h4", 7), ("grab_roller", "pace", 7)]
    assert {
        (job.task.name, job.episodes) for job in parse(["experiment=mine.yaml", "task=place_shoe", "episodes=2"]).jobs
    } == {("place_shoe", 2)}


def test_a_config_dir_adds_rules_and_experiments_as_hydras_users_write_them(own):
    jobs = parse(["--config-dir=conf", "rule=half,strict,matched", "rule.follows=half", "rule.share=0.5"]).jobs
    assert [job.label for job in jobs] == ["half", "pace_rho25", "matched_half"]
    assert jobs[0].stages.rule.options == {"share": 0.5}
    jobs = parse(["--config-dir=conf", "experiment=usual"]).jobs
    assert [(job.task.name, job.stages.rule.options, bool(job.stages.latency)) for job in jobs] == [
        ("click_bell", {"share": 0.1}, delayed) for delayed in (False, True)
    ]


@pytest.mark.parametrize(
    ("command", "hint"),
    [("experiment=./typo.yaml", "rule.horizon"), ("experiment=./none.yaml", "cannot read"), ("-cd none", "a folder")],
)
def test_a_mistake_in_ones_own_configs_gets_one_line(own, capsys, command, hint):
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert hint in line


def test_cfg_job_prints_the_config_and_runs_nothing(own, capsys, tmp_path):
    assert main(["--config-dir", "conf", "rule=strict", "--cfg", "job"]) == 0
    config = yaml.safe_load(capsys.readouterr().out)
    assert (config["task"]["name"], config["rule"]["percentile"], config["episodes"]) == ("place_shoe", 25, 20)
    assert not (tmp_path / "runs").exists()


def test_a_finished_job_gets_its_chunks_and_keeps_its_records_unless_it_does_not_repeat(place):
    options = *WAVER, "rule=fixed", "episodes=2"
    place.run(*options)
    (folder,) = place.folders().values()
    lines = (folder / "episodes.jsonl").read_text().splitlines()
    second = json.loads(lines[1])
    (folder / "episodes.jsonl").write_text(f"{lines[0]}\n{json.dumps(second | {'steps': 1, 'horizons': [1]})}\n")
    before = {path: path.read_bytes() for path in folder.glob("*.jsonl")}
    assert "episode 1: played again, it came out differently (steps was 1" in place.run(
        *options, "save_chunks=true", status=1
    )
    assert [records.chunks_path(folder, episode).exists() for episode in (0, 1)] == [True, False]
    assert {path: path.read_bytes() for path in before} == before


def test_show_plays_an_episode_again_and_draws_it(trained, vulkan):
    trained.run(*TINY, "rule=matched", "disturbance=push", "disturbance.latest=5", "episodes=1", "workers=0")
    folder = trained.folders()["click_bell", "matched"]

    def show(*arguments):
        command = [sys.executable, "-m", "runners.show", folder, *arguments, f"cache_dir={trained.cache}"]
        return subprocess.run(command, cwd=trained.folder, capture_output=True, text=True)

    done = show("0", "--out", "seen")
    assert (done.returncode, "came out the same" in done.stdout, "no longer" in done.stdout) == (0, True, False), done
    assert {path.suffix for path in (trained.folder / "seen").iterdir()} == {".png", ".mp4", ".npz"}
    assert "it has 1 episodes, from 0 to 0" in show("6").stderr
