"""The XPolicyLab client: which frames a server gets, what is refused, and what a fault costs."""

import pickle
import threading
from dataclasses import replace

import msgpack
import numpy as np
import pytest

from pace_actions import END_EFFECTORS, JOINTS
from policies.base import PolicyError
from policies.connection import ServerGoneError
from policies.openpi.client import OpenPiClient
from policies.xpolicylab import formats, wire
from policies.xpolicylab.client import XPolicyLabClient
from tests.policies.stateful_server import StatefulServer, frames_seen, observe
from tests.policies.support import PATIENCE
from tests.policies.test_client import AUTHORS, ScriptedServer, hold_still


@pytest.fixture
def start(closed_later):
    return lambda **options: closed_later(StatefulServer(**options))


@pytest.fixture
def connect(closed_later):
    return lambda server, **options: closed_later(XPolicyLabClient(server.url, "click_bell", **options))


def test_each_frame_is_sent_once_despite_padding_overlap_and_a_second_query_about_one_step(start, connect):
    server = start()
    client = connect(server, history=3)
    for step, previous in (0, [0, 0, 0]), (0, [0, 0, 0]), (2, [0, 0, 1]), (9, [6, 7, 8]):
        client.predict(observe(step, previous), 0)
    assert (server.frames, server.count("get_action")) == ([0, 1, 2, 6, 7, 8, 9], 4)
    client.reset(1)
    assert frames_seen(client.predict(observe(), 0)) == 1


def test_depth_is_sent_in_robotwins_millimetres():
    millimetres = np.random.default_rng(0).uniform(0, 3000, (4, 6)).astype(np.float32).astype(np.float64)
    sent = formats.encode_observation(replace(observe(), depth={"head_camera": millimetres / 1000}))
    np.testing.assert_array_equal(sent["vision"]["cam_head"]["depth"], millimetres, strict=True)
    assert "depth" not in sent["vision"]["cam_left_wrist"]


def test_a_dropped_query_is_sent_again_and_runs_once(start, connect):
    server = start()
    server.strike("get_action", lambda: "drop")
    assert frames_seen(connect(server).predict(observe(), 0)) == 1
    assert (server.count("hello"), server.count("get_action")) == (2, 1)


@pytest.mark.parametrize("is_july", [False, True])
def test_a_restart_in_mid_episode_is_a_fault_and_the_next_episode_begins_afresh(start, connect, is_july):
    server = start(is_july=is_july)
    client = connect(server)
    client.predict(observe(), 0)
    server.strike("infer" if is_july else "update_obs", server.restart)
    with pytest.raises(ConnectionError, match="in mid-episode"):
        client.predict(observe(4), 0)
    with pytest.raises(ConnectionError, match="cannot go on"):
        client.predict(observe(4), 0)
    assert server.frames == []
    client.reset(0)
    assert frames_seen(client.predict(observe(), 0)) == 1


def test_weights_without_a_name_are_not_trusted_after_a_restart_between_episodes(start, connect):
    server = start()
    client = connect(server, instance=server.instance, reconnect=False)
    client.predict(observe(), 0)
    client.reset(1)
    server.restart()
    with pytest.raises(ServerGoneError, match=r"restarted.*policy\.checkpoint"):
        client.predict(observe(), 0)


def test_a_silent_server_times_out(start, connect):
    server, given_up = start(), threading.Event()
    server.strike("get_action", lambda: given_up.wait(PATIENCE) and None)
    with pytest.raises(TimeoutError, match="no reply in 1 s"):
        connect(server, read_timeout=1).predict(observe(), 0)
    given_up.set()


@pytest.mark.parametrize(("text", "error"), [("CUDA out of memory", ConnectionError), ("'cam_high'", PolicyError)])
def test_only_an_error_of_the_servers_machine_is_worth_another_try(start, connect, text, error):
    server = start()
    server.strike("get_action", lambda: text)
    with pytest.raises(error, match=f"failed at get_action: {text}"):
        connect(server).predict(observe(), 0)


@pytest.mark.parametrize("is_july", [False, True])
def test_a_second_episode_cannot_reach_a_server_until_the_first_has_let_go(start, connect, is_july):
    server = start(is_july=is_july)
    first, second = connect(server), connect(server, connect_timeout=1)
    first.predict(observe(), 0)
    with pytest.raises(ConnectionError, match="Another episode"):
        second.predict(observe(7), 0)
    assert server.frames == [0]
    first.close()
    second.reset(0)
    second.predict(observe(), 0)


@pytest.mark.parametrize("adapter", ["single actions", "LingBot_VA", "AHA-WAM", "any other"])
def test_the_client_says_if_an_adapter_cannot_be_cut(start, connect, adapter):
    server = start(length=1 if adapter == "single actions" else 4)
    server.before_reply = lambda name: name == "get_action_batch" and f"no batches in {adapter}"
    client = connect(server)
    assert len(client.predict(observe(), 0)) == server.length
    assert bool(client.cannot_be_cut) == (adapter != "any other")


@pytest.mark.parametrize(
    ("method", "error", "reason"),
    [
        ("begin_episode", "Model.begin_episode() missing 1 required positional argument: 'obs'", "Mem_0.*no planner"),
        ("update_obs", "__xpolicylab_batch_observations__ must contain a list", "G05.*earlier frames"),
        ("update_obs", "Missing client-stamped history; use the supplied deploy.py", "client-stamped history"),
    ],
)
def test_an_adapter_with_a_loop_of_its_own_is_refused(start, connect, method, error, reason):
    server = start()
    server.before_reply = lambda name: name == method and error
    with pytest.raises(PolicyError, match=reason):
        connect(server).predict(observe(), 0)


@pytest.mark.parametrize("is_july", [False, True])
def test_openpis_client_says_which_option_to_use(start, is_july):
    with pytest.raises(PolicyError, match="use policy=xpolicylab"):
        OpenPiClient(start(is_july=is_july).url, connect_timeout=3).metadata()


def test_an_openpi_server_is_named_as_one(closed_later, connect):
    with pytest.raises(PolicyError, match="use policy=openpi"):
        connect(closed_later(ScriptedServer([hold_still], AUTHORS, 0, {}))).connect()


def test_what_an_action_leaves_out_stays_as_it_was():
    reply = {"actions": [{"left_gripper": 0.25}, {"right_arm_joint_state": np.ones((1, 6))}]}
    expected = np.tile(observe().state, (2, 1))
    expected[:, 6], expected[1, 7:13] = 0.25, 1
    np.testing.assert_array_equal(formats.decode_chunk(reply, JOINTS, observe()), expected.astype(np.float32))
    for flat in np.ones(16), np.ones((1, 16)), [[1] * 16]:
        assert formats.decode_chunk(flat, END_EFFECTORS, observe()).tolist() == [[1] * 16]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ([{"left_ee_pose": np.ones(7), "left_ee_joint_state": [1]}], r"set policy\.actions=ee"),
        (np.ones((5, 16)), r"set policy\.actions=ee"),
        ([{"left_arm_joint_state": np.ones(7)}], "env_cfg_type"),
        ([{"arm_joint_state": np.ones(6)}], "without left_arm_joint_state"),
        ([{}], "without"),
        ([["a"] * 14], "not numbers"),
        *((nothing, "no actions") for nothing in (None, [], "text", np.array(1.0))),
    ],
)
def test_a_reply_that_is_not_this_robots_chunk_is_refused(reply, reason):
    with pytest.raises(ValueError, match=reason):
        formats.decode_chunk(reply, JOINTS, observe())


def test_an_array_of_objects_is_never_unpickled():
    fields = {b"nd": True, b"type": "|O", b"kind": b"O", b"shape": [1], b"data": pickle.dumps([1])}
    with pytest.raises(ValueError, match="numbers or text"):
        wire.unpack(msgpack.packb({"payload": fields}))
