"""Rules that watch while a chunk runs, or read more of the policy than its chunk, in sweeps."""

import json
import shlex
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import imageio_ffmpeg
import numpy as np
import pandas as pd
import pytest

import records
from analysis import report
from envs.disturbances.base import DisturbedEnvironment
from envs.disturbances.pose_noise import PoseNoise
from pace import Executor, FixedHorizon, PlanError
from pace.filters import Blend
from pace.rivals import AutoHorizon, Upcycling
from pace.timing import Latency
from policies.base import EVERY_STEP, PolicyError
from runners.episode.asking import seed_stream
from runners.episode.rollout import roll_out
from runners.episode.video import side_by_side
from tests.runners.conftest import TINY
from tests.runners.plugins import EverySeventh
from tests.runners.test_rollout import Hopeless

SEEDS = seed_stream("any", 0, 0)


class Noisy:
    cameras = ("head_camera",)

    def __init__(self, history=0):
        self.history, self.asked = history, []

    def predict(self, observation, seed):
        self.asked.append((seed, [frame.step for frame in (*observation.previous, observation)]))
        return np.random.default_rng(seed).random((50, 14))


@pytest.mark.parametrize("latency", [(), (3, "wait"), (3, "async"), (7, "async")])
@pytest.mark.parametrize("history", [0, 2, 9, EVERY_STEP])
def test_an_interrupt_every_seventh_action_is_a_horizon_of_seven(latency, history):
    policies, rules = [Noisy(history), Noisy(history)], [EverySeventh(), FixedHorizon(7)]
    watched, fixed = (
        roll_out(Hopeless(100), policy, Executor(rule, Blend()), "", SEEDS, Latency(*latency))
        for policy, rule in zip(policies, rules, strict=True)
    )
    np.testing.assert_array_equal(watched.actions, fixed.actions)
    assert policies[0].asked == policies[1].asked
    assert watched.loop.horizons[:-1] == fixed.loop.horizons[:-1]
    assert watched.loop.clipped == fixed.loop.clipped
    assert (watched.calls, watched.samples, watched.waited) == (fixed.calls, fixed.samples, fixed.waited)


def test_only_the_rules_own_cameras_render_for_it():
    env, rule = Hopeless(9), EverySeventh()
    rule.cameras = ("left_camera",)
    roll_out(env, Noisy(), Executor(rule), "", SEEDS)
    query, glance = [("head_camera",), ("left_camera",)], [("left_camera",)]
    assert list(map(tuple, env.looks)) == query + 7 * glance + query + glance


def test_it_sees_the_pose_noise_that_the_policy_would():
    class Objects(Hopeless):
        def observe(self, *arguments):
            return replace(super().observe(), objects=np.ones(18))

    seen, rule, policy = {"rule": {}, "policy": {}}, EverySeventh(), Noisy()
    rule.interrupt = lambda context: seen["rule"].setdefault(context.step, context.observation.objects) is not None
    policy.predict = lambda observation, seed: (
        np.zeros((50, 14)) * seen["policy"].setdefault(observation.step, observation.objects)[0]
    )
    roll_out(DisturbedEnvironment(Objects(5), PoseNoise(), 0), policy, Executor(rule), "", SEEDS)
    for step in range(1, 5):
        np.testing.assert_array_equal(seen["rule"][step], seen["policy"][step])
        assert seen["rule"][step][0] != 1


def test_samples_drawn_while_watching_are_counted_and_move_no_querys_noise():
    class Peeking(EverySeventh):
        def interrupt(self, context):
            if context.index == 3:
                context.sample(2)
            return super().interrupt(context)

    peeking, plain = (
        roll_out(Hopeless(21), Noisy(), Executor(rule), "", SEEDS) for rule in (Peeking(), EverySeventh())
    )
    np.testing.assert_array_equal(peeking.actions, plain.actions)
    assert (peeking.calls, peeking.samples, plain.calls) == (6, 9, 3)
    policy = Noisy()
    policy.gives = ()
    with pytest.raises(PlanError, match="asked for samples"):
        roll_out(Hopeless(21), policy, Executor(Peeking()), "", SEEDS)


def test_attention_reaches_the_rule_and_a_reply_without_it_is_the_policys_fault():
    reply = {"actions": np.zeros((50, 14)), "attention": np.tile(np.eye(50)[0], (50, 1))}
    policy = SimpleNamespace(gives=("attention",), predict=lambda observation, seed: reply)
    assert roll_out(Hopeless(3), policy, Executor(AutoHorizon()), "", SEEDS).loop.horizons == [1, 1, 1]
    del reply["attention"]
    with pytest.raises(PolicyError, match="lists attention"):
        roll_out(Hopeless(3), policy, Executor(AutoHorizon()), "", SEEDS)


def test_from_a_sweep_of_the_new_rules_to_a_lost_scene(trained, monkeypatch):
    assert "needs the policy's attention" in trained.run(*TINY, "rule=autohorizon", status=2)
    runs = [
        "rule=custom rule._target_=tests.runners.plugins.EverySeventh",
        "rule=fixed rule.horizon=7",
        "rule=matched rule.follows=custom rule._target_=tests.runners.plugins.EverySeventh",
        "rule=travel,dvac,surprise",
        "rule=upcycling rule.rollouts=2",
        "rule=fixed rule.horizon=50 sampler=medoid,keystone",
        "rule=whole filter=lowpass filter.cutoff=0.001",
    ]
    (trained.folder / "new.yaml").write_text(json.dumps({"runs": runs}))
    trained.run(
        *TINY, "experiment=new.yaml", "episodes=2", "workers=0", "disturbance=push", "disturbance.distance=0.01"
    )
    found = {rule: episodes for (_, rule), episodes in trained.records().items()}
    for watched, fixed in zip(found["EverySeventh"], found["fixed_h7"], strict=True):
        assert watched.pop("interrupts") == list(range(7, fixed["steps"], 7))
        assert watched.pop("horizons")[:-1] == fixed["horizons"][:-1]
        assert watched.items() <= fixed.items()
    assert found["matched_EverySeventh"] == found["fixed_h7"]
    rehearsed = min(trained.cache.glob("chunks/*.npz"), key=lambda path: path.stat().st_size)  # of two rollouts
    rule = records.read_job(trained.folders()["click_bell", "upcycling_n2"]).settings["rule"]
    horizons = list(map(Upcycling(rule["threshold"] * (1 + 1e-8)).horizon, np.load(rehearsed)["chunks"]))
    assert np.mean(horizons) == pytest.approx(15, abs=0.1)

    monkeypatch.chdir(trained.folder)
    frozen = next(rule for rule in found if rule.startswith("whole"))
    assert report.main(["runs", "--reference", frozen, "--no-figures"]) == 0
    (lost,) = map(pd.read_csv, trained.folder.glob("report/*/lost_scenes.csv"))
    assert set(lost["failure"]) == {"stalled"}
    command = [*shlex.split(lost["command"][0]), f"cache_dir={trained.cache}", "--no-video"]
    said = subprocess.run([sys.executable, *command[1:]], capture_output=True, text=True, check=True).stdout
    assert said.count("the same as its record") == 2
    assert [path.suffix for path in trained.folder.glob("shown/*-vs-*")] == [".png"]


def test_a_rule_with_a_camera_pairs_with_one_that_has_none(trained, vulkan):
    own = "rule._target_=tests.runners.plugins.Brightness"
    policy = "task=click_bell", "policy=custom", "policy._target_=tests.runners.plugins.Brief"
    trained.run(*policy, "rule=custom,whole", own, "episodes=1", "workers=0", "save_chunks=true")
    folders = trained.folders()
    seeing, blind = (records.read_job(folders["click_bell", rule]) for rule in ("Brightness", "whole"))
    assert all(name.startswith("rule.") for name in records.differing_settings(seeing, blind))
    with np.load(records.chunks_path(folders["click_bell", "Brightness"], 0)) as saved:
        assert 0 < saved["note_at_query"][0] != saved["note_later"][0] > 0


def test_videos_side_by_side_last_as_long_as_the_longer(tmp_path):
    def video(frames, shade):
        with closing(imageio_ffmpeg.write_frames(path := tmp_path / f"{shade}.mp4", (64, 32))) as encoder:
            encoder.send(None)
            for _ in range(frames):
                encoder.send(np.full((32, 64, 3), shade, np.uint8))
        return path.read_bytes()

    (tmp_path / "both.mp4").write_bytes(side_by_side([video(2, 200), video(5, 90)], ["ρ", "b"]))
    about, *frames = imageio_ffmpeg.read_frames(tmp_path / "both.mp4")
    assert (about["size"], len(frames)) == ((128, 48), 5)
    last = np.frombuffer(frames[-1], np.uint8).reshape(48, 128, 3)
    np.testing.assert_allclose(last[35, [30, 100], 0], [200, 90], atol=4)
