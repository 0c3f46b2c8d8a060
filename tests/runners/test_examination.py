"""Policies are judged by what they do, on the real simulator."""

import asyncio
import json
from dataclasses import replace

import pytest

import analysis
import records
from envs.scenes import Scene
from policies.base import PolicyError
from policies.behaviour import CLOSES_AT_ONCE, DELTAS_OR_POOR
from runners.config.axes import latest
from runners.config.parsing import parse
from runners.episode.examination import Verdict, examine
from runners.episode.play import Request
from runners.plan.cache import Cache
from runners.plan.tasks import TaskResources
from runners.progress import Progress
from runners.sweep import main
from tests.runners.deploy_folders import write_folder


def a_class(name):
    return "policy=custom", f"policy._target_=tests.runners.examinees.{name}"


@pytest.fixture
def verdict(place, monkeypatch):
    monkeypatch.chdir(place.folder)

    def verdict(*options):
        sweep = parse(
            latest("task=click_bell", "rule=fixed", "robotwin.shader=cpu", f"cache_dir={place.cache}", *options)
        )
        (job,) = sweep.jobs
        resources = TaskResources(job.task, Cache(place.cache, Progress(), read_only=True), None)
        policy = asyncio.run(job.task.policy.prepare(resources)).fingerprinted(sweep.folders)
        scene = Scene(100_000, {"{A}": "050_bell/base0", "{a}": "right"})
        request = Request(resources.installation, "click_bell", policy, job.stages, 0, scene, 0, sweep.options)
        return replace(examine(request), summary="")

    return verdict


SOUND = "Follower Seeded Unseeded Undecided Still AtRest Blind Script Thrashing Remembering Lifting Weak"


@pytest.mark.parametrize("name", SOUND.split())
def test_a_sound_policy_passes_however_noisy_still_or_bad(verdict, name):
    for length in 2 if name == "Script" else 1, 2, 3, 8, 50:  # one action at a time, a script is like a queue
        found = verdict(*a_class(name), f"+policy.length={length}")
        assert (found.unfit, found.uncuttable) == ("", ""), length


def test_a_policy_that_reads_only_pictures_passes_and_one_that_always_starts_over_is_doubted(verdict):
    assert verdict(*a_class("Dazzled")) == Verdict(doubts=(DELTAS_OR_POOR,))
    assert verdict(*a_class("AtRest")) == Verdict()
    assert verdict(*a_class("ZeroIsOpen")) == Verdict(doubts=(CLOSES_AT_ONCE,))


def test_the_starter_passes(verdict):
    assert verdict("policy=starter") == Verdict()


@pytest.mark.parametrize("length", [8, 50])
@pytest.mark.parametrize("name", ["Clocked", "UnseededQueue", "LiftingQueue", "AnchoredQueue", "IdleQueue"])
def test_a_policy_that_does_not_plan_from_the_present_cannot_be_cut(verdict, name, length):
    found = verdict(*a_class(name), f"+policy.length={length}")
    assert (found.unfit, "keep a queue" in found.uncuttable) == ("", True)


def test_a_class_that_pops_one_action_at_a_time_cannot_be_cut(verdict):
    assert "one action at a time" in verdict(*a_class("Clocked"), "+policy.length=1").uncuttable


@pytest.mark.parametrize("length", [1, 8, 50])
@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("Deltas", "as deltas do"),
        ("UnseededDeltas", "as deltas do"),
        ("OneArmDeltas", "as deltas do"),
        ("Flipped", "are at -1"),
    ],
)
def test_actions_of_another_kind_are_not_this_robots(verdict, name, reason, length):
    assert reason in verdict(*a_class(name), f"+policy.length={length}").unfit


@pytest.mark.parametrize(
    ("habit", "reason"),
    [
        *(
            (habit, "")
            for habit in ("doubling", "feeding", "act", "padding", "converting", "truncating", "trusting", "noting")
        ),
        *((habit, "keep a queue") for habit in ("slicing", "hoarding", "rounding", "stepping", "sipping")),
        *((habit, "count its chunks") for habit in ("counting", "staging")),
        ("tidying", "after its last action"),
        ("swallowing", "goes on after it is stopped"),
    ],
)
def test_folders_are_sorted_by_their_habits(verdict, place, habit, reason):
    window = f"+policy.args.window={1 if habit == 'act' else 3}"  # ACT has none
    found = verdict("policy=robotwin", f"policy.folder={write_folder(place.folder, habit)}", window)
    assert (found.unfit, bool(found.uncuttable), reason in found.uncuttable) == ("", bool(reason), True)


def test_a_folder_that_reads_an_absent_point_cloud_is_told_how_to_get_one(verdict, place):
    folder = write_folder(place.folder, "clouded", "observation['pointcloud'].shape")
    with pytest.raises(PolicyError, match="pointcloud: true"):
        verdict("policy=robotwin", f"policy.folder={folder}")


def test_a_folder_whose_actions_follow_its_frames_is_refused_under_any_rule(verdict, place):
    with pytest.raises(PolicyError, match="changes its actions as it goes"):
        verdict("policy=robotwin", f"policy.folder={write_folder(place.folder, 'steering')}", "policy.history=0")


def test_a_queue_is_scored_only_whole_and_its_calls_are_unknown(place, monkeypatch, capfd):
    monkeypatch.chdir(place.folder)
    options = *a_class("Clocked"), "task=click_bell", "episodes=1", "workers=0", f"cache_dir={place.cache}"
    assert main([*options, "rule=fixed,whole,upcycling"]) == 1
    assert capfd.readouterr().err.count("no rule can cut this policy's chunks") == 1
    assert place.stored() == 0
    assert main([*options, "rule=fixed,whole"]) == 1
    assert list(place.folders()) == [("click_bell", "whole")]
    assert main([*options, "rule=whole", "reuse=runs", "results_dir=copy"]) == 0
    for folder in "runs", "copy":
        assert analysis.load(folder).episodes()["calls"].isna().tolist() == [True]


def test_the_calls_of_a_policy_on_its_own_schedule_are_unknown_in_any_record(tmp_path):
    job = records.Job("starter", "click_bell", "fixed_h1", {"policy": {"name": "robotwin:Q_own_schedule"}}, episodes=1)
    with records.JobWriter(tmp_path / "job", job) as writer:
        writer.append(records.Episode(0, 100_000, 0, "", True, "success", 53, [1] * 53, 0.0))
    assert json.loads((tmp_path / "job" / "episodes.jsonl").read_text())["calls"] == 53
    assert analysis.load(tmp_path).episodes()["calls"].isna().all()
