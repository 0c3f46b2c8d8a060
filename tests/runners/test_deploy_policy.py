"""`policy=robotwin` beside RoboTwin's own loop, on the real simulator."""

import runpy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from envs.disturbances.action_noise import ActionNoise
from envs.disturbances.base import DisturbedEnvironment
from envs.settings import SimSettings
from envs.starter.assets import ensure_assets
from pace.timing import Latency
from policies.base import PolicyError
from policies.deploy import preview
from scripts.benchmarks import frames
from tests.runners.deploy_folders import EVALS, write_folder

STEPS = 12
HELD = "padding", "truncating"


@pytest.fixture(scope="module")
def sim(simulator, once):
    return SimSettings(str(ensure_assets(once("cache", lambda _: None))), "runtime", shader="default", expert="cpu")


def blind(sim, steps=STEPS):
    """RoboTwin's real `get_obs`, with its pictures switched off so that it needs no Vulkan."""
    env = frames.start(sim, steps, render=False)
    env.task.data_type = env.task.data_type | {"rgb": False}
    env.task.cameras.get_config = dict
    return env


def theirs(sim, folder, steps=STEPS, **changes):
    module = SimpleNamespace(**runpy.run_path(str(folder / "deploy_policy.py")))
    model = module.get_model({"window": 3, "length": 6, "noise": 0} | changes)
    return frames.their_loop(blind(replace(sim, stepping="upstream"), steps), module, model), model.saw


def ours(sim, folder, horizon, *options, steps=STEPS, latency=None, env=None):
    kind = frames.prepared(sim, f"policy.folder={folder}", *options)
    played = frames.our_loop(env or blind(sim, steps), kind, horizon, latency)
    with kind.open(frames.TASK) as policy:
        return played, policy.program.model.saw


def assert_same(first, second):
    assert first[0].is_same(second[0])
    np.testing.assert_equal(first[1], second[1])


def test_pictures_and_actions_are_those_of_robotwins_loop(vulkan, sim, tmp_path):
    folder = write_folder(tmp_path, "feeding")
    module = SimpleNamespace(**runpy.run_path(str(folder / "deploy_policy.py")))
    model = module.get_model({"window": 2, "length": 3, "noise": 0})
    expected = frames.their_loop(frames.start(replace(sim, stepping="upstream"), 4), module, model), model.saw
    options = "+policy.args.window=2", "+policy.args.length=3", "policy.history=1"
    found = ours(sim, folder, 3, *options, env=frames.start(sim, 4))
    assert found[1][1][0]["observation"]["front_camera"]["rgb"].std() > 0
    assert_same(found, expected)


@pytest.mark.parametrize("habit", ["doubling", "feeding", "reshaping", "padding", "converting", "labelling", "act"])
@pytest.mark.parametrize("horizon", [6, 4, 1])
def test_a_cut_chunk_is_as_if_it_had_been_that_short(sim, tmp_path, habit, horizon):
    folder = write_folder(tmp_path, habit)
    expected = theirs(sim, folder, 8, length=horizon, model="Act" if habit == "act" else "Model")
    assert_same(ours(sim, folder, horizon, steps=8), expected)


def test_only_the_frames_that_can_reach_a_query_are_made(sim, tmp_path, monkeypatch):
    folder = write_folder(tmp_path, "feeding")
    expected, env, made = theirs(sim, folder), blind(sim), []
    own = env._own_observation
    monkeypatch.setattr(env, "_own_observation", lambda: made.append(env.steps) or own())
    assert_same(ours(sim, folder, 6, "policy.history=2", env=env), expected)
    assert made == [0, 4, 5, 6, 10, 11]


@pytest.mark.parametrize("history", ["null", "2"])
@pytest.mark.parametrize("mode", ["wait", "async"])
def test_under_latency_a_window_holds_the_frames_after_the_actions_that_ran(sim, tmp_path, mode, history):
    folder = write_folder(tmp_path, "feeding")
    played, saw = ours(sim, folder, 3, f"policy.history={history}", latency=Latency(2, mode))
    assert [len(window) for window in saw] == [1, 3, 3, 3]
    seen = [frame["joint_action"]["left_arm"] for window in saw[1:] for frame in window]
    np.testing.assert_allclose(seen, played.actions[:9, :6], atol=1e-5)


def test_action_noise_is_hidden_from_the_joints_that_it_reads(sim, tmp_path):
    env = DisturbedEnvironment(blind(sim), ActionNoise(), 0)
    env.task = env._env.task
    played, saw = ours(sim, write_folder(tmp_path, "feeding"), 6, env=env)
    joints = saw[1][-1]["joint_action"]
    np.testing.assert_allclose(joints["right_arm"], played.actions[5, 7:13], atol=1e-5)
    np.testing.assert_allclose(joints["vector"][:6], played.actions[5, :6], atol=1e-5)


def test_each_query_has_its_own_seed_and_the_simulators_generator_is_left_alone(sim, tmp_path):
    folder, noises = write_folder(tmp_path, "doubling"), []
    for horizon in 2, 3:
        env = blind(sim)
        kind = frames.prepared(sim, f"policy.folder={folder}", "+policy.args.noise=0.01", "+policy.args.window=1")
        before = np.random.get_state()
        actions = frames.our_loop(env, kind, horizon).actions
        np.testing.assert_equal(np.random.get_state(), before)
        with kind.open(frames.TASK) as policy:
            states = [window[0]["joint_action"]["vector"] for window in policy.program.model.saw[:2]]
        moves = [actions[query * horizon] - state for query, state in enumerate(states)]
        noises.append(
            [move - 0.01 * np.sin(40 * x.sum() + np.arange(14)) for move, x in zip(moves, states, strict=True)]
        )
    np.testing.assert_allclose(noises[0], noises[1], atol=1e-6)
    assert not np.allclose(*noises[0], atol=1e-4)


@pytest.mark.parametrize(
    ("habit", "horizon", "message"),
    [
        ("popping", 6, "only one action at a time"),
        ("steering", 6, "action 2 of steering's eval is not from the chunk"),
        ("looping", 6, "predicts again"),
        ("limiting", 6, "sets TASK_ENV.step_lim to 40, where the task has 8"),
        ("swallowing", 4, "goes on after it is stopped"),
        ("insisting", 4, "goes on after it is stopped"),
        ("prying", 6, "uses TASK_ENV.robot"),
        ("posing", 6, "add policy.actions=ee"),
    ],
)
def test_what_a_rule_cannot_cut_is_refused(sim, tmp_path, habit, horizon, message):
    with pytest.raises(PolicyError, match=message):
        ours(sim, write_folder(tmp_path, habit), horizon, steps=8)


def test_an_episode_that_ends_within_its_first_chunk_is_checked_too(sim, tmp_path):
    with pytest.raises(PolicyError, match="is not from the chunk"):
        ours(sim, write_folder(tmp_path, "looping"), 6, steps=4)


def test_a_preview_reaches_no_file_and_no_server(sim, tmp_path):
    body = "for action in model.get_action(observation):\n    TASK_ENV.take_action(action)\n    model.tell()"
    folder = write_folder(tmp_path, "telling", body)
    with (folder / "deploy_policy.py").open("a") as file:
        file.write("LOG = open('kept open', 'wb', 0)\n")
        file.write("Model.tell = lambda _: [LOG.write(b'.'), open('opened anew', 'ab', 0).write(b'.')]\n")
    ours(sim, folder, 6, "policy.checkpoint=[]")
    assert [len((tmp_path / name).read_text()) for name in ("kept open", "opened anew")] == [STEPS, STEPS]


@pytest.mark.parametrize("trouble", ["open(__file__).close()", "time.sleep(60 * (os.getpid() != PROCESS))"])
def test_where_a_preview_fails_the_chunk_is_an_array_that_eval_holds(sim, tmp_path, monkeypatch, trouble):
    monkeypatch.setattr(preview, "SECONDS", 1)
    monkeypatch.chdir(tmp_path)
    folders = [write_folder(tmp_path, habit, f"{EVALS[habit]}\n    {trouble}".replace("\n\n", "\n")) for habit in HELD]
    for folder in folders:
        with (folder / "deploy_policy.py").open("a") as file:
            file.write("import os, time\nPROCESS = os.getpid()\n")
    padding, truncating = folders
    assert_same(ours(sim, padding, 4), theirs(sim, padding, length=4))
    with pytest.raises(PolicyError, match=r"runs only 4 of its chunk's 6 actions.*policy.steps=4"):
        ours(sim, truncating, 6)
    assert_same(ours(sim, truncating, 4, "policy.steps=4"), theirs(sim, truncating))


@pytest.mark.parametrize(
    ("habit", "horizon", "option"),
    [
        ("truncating", 6, "policy.steps=null"),
        ("tidying", 6, "policy.steps=null"),
        *((habit, 1, "policy.own_schedule=true") for habit in ("popping", "slicing", "steering", "looping")),
    ],
)
def test_the_advice_of_a_refusal_gives_robotwins_own_episode(sim, tmp_path, habit, horizon, option):
    folder = write_folder(tmp_path, habit)
    assert_same(ours(sim, folder, horizon, option, steps=8), theirs(sim, folder, 8))


def test_act_is_refused_when_it_averages_its_chunks(sim, tmp_path):
    with pytest.raises(PolicyError, match="temporal_agg=false, and filter=ensemble"):
        ours(sim, write_folder(tmp_path, "act"), 6, "+policy.args.temporal_agg=true")


def test_an_exit_is_refused_and_the_next_episode_runs(sim, tmp_path):
    with pytest.raises(PolicyError, match=r"called exit\(3\)"):
        ours(sim, write_folder(tmp_path, "exiting"), 6)
    assert len(ours(sim, write_folder(tmp_path, "doubling"), 6)[0].actions) == STEPS


def test_poses_are_carried_out_as_in_robotwins_loop(sim, tmp_path):
    folder, posed = write_folder(tmp_path, "posing"), replace(sim, actions="ee", stepping="upstream")
    found = ours(posed, folder, 3, "policy.actions=ee", steps=6)
    assert_same(found, theirs(posed, folder, 6))
    heights = [window[-1]["endpose"]["left_endpose"][2] for window in found[1]]
    assert heights[1] - heights[0] == pytest.approx(0.03, abs=0.005)
