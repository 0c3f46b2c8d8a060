"""A user's own rule, disturbance and task, on the real simulator."""

import json
import subprocess
import sys

import pytest

import analysis
import records
from runners.config.parsing import parse
from runners.errors import UsageError
from runners.plan import checks
from tests.envs.conftest import checkout, starter  # noqa: F401

STILL = "policy=custom", "policy._target_=tests.runners.examinees.Still"
OWN_TASK = """
from .click_bell import click_bell


class click_bell_softly(click_bell):
    def play_once(self):
        self.noted_by_the_expert = True
        return super().play_once()

    def check_success(self):
        return self.noted_by_the_expert and super().check_success()
"""


def test_a_rule_that_edits_its_chunk_plays_the_episodes_of_its_horizon(place):
    rules = "rule=fixed,custom", "rule.horizon=25", "rule._target_=tests.runners.plugins.Faster"
    place.run("task=place_shoe", *rules, "episodes=1", "workers=0")
    played = place.records()
    assert played["place_shoe", "Faster"] == played["place_shoe", "fixed_h25"]


def test_a_disturbance_of_ones_own_runs_and_is_reported(place):
    (place.folder / "own/disturbance").mkdir(parents=True)
    (place.folder / "own/disturbance/sag.yaml").write_text("_target_: tests.runners.plugins.Sag\n_label_: sag")
    options = "task=click_bell", "rule=fixed", "episodes=1", "workers=0", "disturbance=none,sag"
    place.run(*options, "+disturbance.radians=0.02", "--config-dir", "own")
    episodes = analysis.load(place.folder / "runs").episodes().set_index("disturbance")
    assert episodes["events"].to_dict() == {"none": [], "custom:sag": [{"tick": 3, "by": [0.02]}]}
    with pytest.raises(UsageError, match="a disturbance is a subclass"):
        parse(["disturbance=custom", "disturbance._target_=tests.runners.plugins.Half"])


def test_a_fault_of_ones_own_disturbance_is_no_outcome(place):
    spoilt = "disturbance._target_=tests.runners.plugins.Spoilt"
    output = place.run("task=click_bell", "episodes=1", "workers=0", "disturbance=custom", spoilt, status=1)
    assert ("Spoilt.executed must return a finite action" in output, place.stored()) == (True, 0)
    with pytest.raises(UsageError, match="with its own executed or seen or on_tick"):
        parse(["disturbance=custom", "disturbance._target_=envs.disturbances.base.Disturbance"])


@pytest.fixture
def own_task(checkout):  # noqa: F811
    (checkout / "envs/click_bell_softly.py").write_text(OWN_TASK)
    (checkout / "description/task_instruction/click_bell_softly.json").write_text(json.dumps({"unseen": ["Tap {A}"]}))
    with (checkout / "task_config/_eval_step_limit.yml").open("a") as limits:
        limits.write("\nclick_bell_softly: 30\n")
    base = checkout / "envs/_base_task.py"  # as an official checkout's, it must read its own limits
    own_limits = '__import__("yaml").safe_load(open("task_config/_eval_step_limit.yml"))'
    base.write_text(base.read_text().replace('load_task_config("_eval_step_limit")', own_limits))
    simulator = "robotwin.expert=cpu", "robotwin.shader=default", "robotwin.stepping=fast"
    return "setup=paper", f"robotwin.root={checkout}", "task=click_bell_softly", *simulator


def test_a_task_of_ones_own_runs_from_a_checkout_and_is_reported(place, own_task):
    place.run(*own_task, *STILL, "rule=fixed", "rule.horizon=10,25", "episodes=1", "workers=0")
    (episode,) = records.read_episodes(place.folders()["click_bell_softly", "fixed_h10"])
    assert (episode.steps, episode.instruction.startswith("Tap the"), episode.failure) == (30, True, "stalled")
    report = [sys.executable, "-m", "analysis.report", "runs", "--published", "--no-figures"]
    assert "click_bell_softly" in subprocess.check_output(report, cwd=place.folder, text=True)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["policy=starter"], "know only RoboTwin's own tasks"),
        ([*STILL, "rule=pace"], "no published threshold fits"),
        ([*STILL, "rule=fixed", "disturbance=pose_noise"], "needs the use of object states"),
    ],
)
def test_what_knows_only_robotwins_tasks_says_so(place, own_task, options, reason):
    with pytest.raises(UsageError, match=reason):
        checks.require_all(parse([*own_task, *options, f"cache_dir={place.cache}"]))


def test_a_misspelt_task_is_answered_with_the_checkouts_own_too(own_task):
    with pytest.raises(UsageError, match="did you mean click_bell_softly"):
        parse([*own_task[:2], "task=click_bell_softy", *STILL])
