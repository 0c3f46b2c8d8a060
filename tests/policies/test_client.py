"""The client against scripted loopback servers, which use openpi's own codec."""

import asyncio
import json
import socket
import threading
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from openpi_client.msgpack_numpy import packb, unpackb
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from pace_actions import END_EFFECTORS, ArmPoses
from policies import connection
from policies.base import CAMERAS, PolicyError
from policies.openpi.client import OpenPiClient
from tests.policies.support import PATIENCE, eventually, observe

AUTHORS = {
    "task": "click_bell",
    "config": "pi05_robotwin_click_bell",
    "action_horizon": 50,
    "action_dim": 14,
    "asset_id": "robotwin",
    "action_space": "absolute_joint",
}
HANG_UP = object()


def hold_still(request):
    return {"actions": np.tile(request["state"], (50, 1))}


class ScriptedServer:
    """Like openpi's, it answers on its event loop. Each of `answers` is used once, the last for good."""

    def __init__(self, answers, metadata, port, options):
        self.answers, self.metadata, self.requests, self.connections = list(answers), metadata, [], 0
        self.loop = asyncio.new_event_loop()
        self.server = self.loop.run_until_complete(self.start(port, options))
        self.url = f"ws://127.0.0.1:{next(iter(self.server.sockets)).getsockname()[1]}"
        self.thread = threading.Thread(target=self.loop.run_until_complete, args=[self.server.wait_closed()])
        self.thread.start()

    async def start(self, port, options):
        return await serve(self.converse, "127.0.0.1", port, **{"max_size": None} | options)

    async def converse(self, connection):
        self.connections += 1
        with suppress(ConnectionClosed):
            if self.metadata is not None:
                await connection.send(packb(self.metadata))
            async for frame in connection:
                self.requests.append(unpackb(frame))
                answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
                if answer is HANG_UP:
                    return
                reply = answer(self.requests[-1]) if callable(answer) else answer
                await connection.send(reply if isinstance(reply, str | bytes) else packb(reply))

    def close(self):
        self.loop.call_soon_threadsafe(self.server.close)
        self.thread.join()
        self.loop.close()


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def start(cleanup):
    def start(*answers, metadata=AUTHORS, port=0, **options):
        return cleanup(ScriptedServer(answers or [hold_still], metadata, port, options))

    return start


@pytest.fixture
def connect(cleanup):
    return lambda server, **options: cleanup(OpenPiClient(server.url, **options))


@pytest.fixture
def vacant_port():
    """Ours, but refusing connections."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_each_camera_arrives_under_its_key_with_colours_and_axes_unswapped(start, connect):
    images = {camera: np.zeros((240, 320, 3), np.uint8) for camera in CAMERAS}
    for channel, camera in enumerate(("head_camera", "left_camera", "right_camera")):
        images[camera][:10, :20, channel] = 255  # red, green and blue, in the top left corner
    observation = replace(observe(), images=images, objects=np.ones(7))
    server = start()
    connect(server).predict(observation, seed=1)

    (request,) = server.requests
    for channel, key in enumerate(("cam_high", "cam_left_wrist", "cam_right_wrist")):
        expected = np.zeros((3, 240, 320), np.uint8)
        expected[channel, :10, :20] = 255
        np.testing.assert_array_equal(request["images"][key], expected, strict=True)
    assert set(request) == {"state", "images", "prompt"}
    assert request["prompt"] == "click the bell"


def test_the_description_keeps_what_names_the_checkpoint_and_nothing_else(start, connect):
    metadata = AUTHORS | {"step": np.array([30000]), "pid": 4242, "started": 1.7e9, "host": "node7"}
    description = connect(start(metadata=metadata), task="click_bell").describe()
    assert json.loads(json.dumps(description)) == AUTHORS | {"step": [30000], "noise_seeded": False}


def test_a_server_that_seeds_its_noise_is_sent_the_seed(start, connect):
    server = start(metadata={"noise_seeded": True})
    client = connect(server, task="click_bell")
    client.predict(observe(), seed=np.uint32(2**32 - 1))
    assert server.requests[0]["seed"] == 2**32 - 1
    assert client.describe() == {"noise_seeded": True}


@pytest.mark.parametrize(("key", "value"), [("task", "place_shoe"), ("action_dim", 7), ("action_space", "delta_pose")])
def test_an_unsuitable_server_is_refused_before_any_query(start, connect, key, value):
    server = start(metadata=AUTHORS | {key: value})
    client = connect(server, task="click_bell")
    for _ in range(2):
        with pytest.raises(PolicyError, match=f"serves {key} {value!r}"):
            client.predict(observe(), seed=0)
    assert server.requests == []


@pytest.mark.parametrize(
    "reply",
    [
        *({"actions": np.zeros(shape)} for shape in [(50, 32), (14,), (), (0, 14), (1, 50, 14), (10, 14)]),
        {"action": np.zeros((50, 14))},
        b"\xc1",
    ],
)
def test_a_reply_that_is_not_the_promised_chunk_is_refused(start, connect, reply):
    with pytest.raises(PolicyError, match=r"shape|'actions'|protocol"):
        connect(start(reply)).predict(observe(), seed=0)


def test_our_server_may_read_and_give_end_effector_poses(start, connect):
    greeting = {"gives": ["samples"], "history": 1, "end_effectors": True, "action_space": "absolute_ee"}
    server = start(lambda request: {"actions": np.tile(request["end_effectors"], (5, 1))}, metadata=greeting)
    observation = replace(observe(), arm_poses=ArmPoses(lambda: (np.arange(16.0), np.zeros((2, 7)))))
    np.testing.assert_array_equal(connect(server, space=END_EFFECTORS).predict(observation, 0)[4], range(16))
    np.testing.assert_array_equal(server.requests[0]["previous"][0]["end_effectors"], range(16))
    with pytest.raises(PolicyError, match="serves action_space 'absolute_ee'"):
        connect(server).metadata()
    with pytest.raises(PolicyError, match=r"shape \(50, 14\), not \(L, 16\)"):
        connect(start(metadata={}), space=END_EFFECTORS).predict(observation, 0)


def test_a_chunk_that_is_not_finite_is_returned_as_it_is(start, connect):
    chunk = connect(start({"actions": np.full((8, 14), np.nan)}, metadata={})).predict(observe(), seed=0)
    assert chunk.shape == (8, 14) and np.isnan(chunk).all() and chunk.flags.writeable


def test_inference_may_outlast_the_ping_timeout(start, connect, monkeypatch):
    hasty = partial(connection.connect, ping_interval=0.05, ping_timeout=0.05)  # for the library's 20 s
    monkeypatch.setattr(connection, "connect", hasty)

    def slowly(request):
        time.sleep(0.6)
        return hold_still(request)

    server = start(slowly)
    assert connect(server).predict(observe(), seed=0).shape == (50, 14)
    assert server.connections == 1


def test_a_late_reply_is_never_taken_for_the_next_one(start, connect):
    given_up = threading.Event()

    def late(request):
        given_up.wait(PATIENCE)
        return hold_still(request)

    server = start(late, hold_still)
    client = connect(server, read_timeout=2)
    with pytest.raises(TimeoutError, match="no reply in 2 s"):
        client.predict(observe(1), seed=0)
    given_up.set()
    np.testing.assert_array_equal(client.predict(observe(2), seed=0)[0], observe(2).state)
    assert server.connections == 2


def test_the_deadline_also_covers_a_server_that_stopped_reading(start, connect):
    server, resume = start(), threading.Event()
    client = connect(server, read_timeout=0.3)
    client.metadata()
    server.loop.call_soon_threadsafe(resume.wait, PATIENCE)
    too_much_to_buffer = {camera: np.zeros((1600, 2000, 3), np.uint8) for camera in CAMERAS}
    with pytest.raises(TimeoutError):
        client.predict(replace(observe(), images=too_much_to_buffer), seed=0)
    resume.set()


def test_a_server_that_never_greets_times_out(start, connect):
    with pytest.raises(TimeoutError, match="No policy server answered"):
        connect(start(metadata=None), connect_timeout=0.3).metadata()


def test_a_dropped_query_is_sent_again_but_not_for_ever(start, connect):
    server = start(HANG_UP, hold_still, HANG_UP)
    client = connect(server)
    np.testing.assert_array_equal(client.predict(observe(), seed=0)[0], observe().state)
    with pytest.raises(ConnectionError, match="3 times"):
        client.predict(observe(), seed=0)
    assert len(server.requests) == 2 + 3


def test_another_checkpoint_after_a_reconnect_is_refused(start, connect):
    server = start(HANG_UP, hold_still)
    client = connect(server)
    client.metadata()
    server.metadata = AUTHORS | {"config": "retrained"}
    with pytest.raises(PolicyError, match="another checkpoint: its config changed"):
        client.predict(observe(), seed=0)


TRACEBACK = "Traceback (most recent call last):\n  File 'policy.py'\n    retry_unless(MemoryError)\n"


@pytest.mark.parametrize(
    "error",
    ["MemoryError: full", "jaxlib.XlaRuntimeError: RESOURCE_EXHAUSTED: 2 GB\n---\nJAX has removed its own frames."],
)
@pytest.mark.parametrize("reconnect", [True, False])
def test_a_server_that_is_out_of_memory_is_a_fault_to_retry(start, connect, error, reconnect):
    client = connect(start(f"{TRACEBACK}{error}\n", hold_still), reconnect=reconnect)
    with pytest.raises(ConnectionError, match=f"could not answer. {error.splitlines()[0]}$"):
        client.predict(observe(), seed=0)
    assert client.predict(observe(), seed=0).shape == (50, 14)


def test_a_servers_own_error_is_reported_and_not_retried(start, connect):
    server = start(f"{TRACEBACK}KeyError: 'observation/image'\n")
    with pytest.raises(PolicyError, match="KeyError: 'observation/image'"):
        connect(server).predict(observe(), seed=0)
    assert len(server.requests) == 1


def test_a_server_that_may_come_back_with_other_weights_is_not_waited_for(start, connect, vacant_port):
    server = start(hold_still, HANG_UP, hold_still, metadata={})
    client = connect(server, reconnect=False)
    client.predict(observe(), seed=0)
    with pytest.raises(PolicyError, match=r"is gone .* policy\.checkpoint"):
        client.predict(observe(), seed=0)
    assert server.connections == 1
    with pytest.raises(PolicyError, match="is gone"):
        OpenPiClient(f"ws://127.0.0.1:{vacant_port}", reconnect=False).metadata()


def test_an_absent_server_is_reported_and_a_starting_one_awaited(start, cleanup, vacant_port):
    url = f"ws://127.0.0.1:{vacant_port}"
    with pytest.raises(ConnectionError, match=url):
        OpenPiClient(url, connect_timeout=0.4).metadata()

    servers = []
    threading.Timer(0.5, lambda: servers.append(start(port=vacant_port))).start()
    assert cleanup(OpenPiClient(url)).metadata() == AUTHORS
    assert eventually(lambda: servers)


def test_loopback_bypasses_the_environments_proxy(start, connect, monkeypatch, vacant_port):
    for name in ("ws_proxy", "http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{vacant_port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert connect(start(), connect_timeout=5).metadata() == AUTHORS


def test_a_web_server_is_told_from_a_policy_server(start, connect):
    server = start(process_request=lambda connection, _: connection.respond(404, "Not found"))
    with pytest.raises(PolicyError, match="not a policy server: it answered HTTP 404"):
        connect(server).metadata()


@pytest.mark.parametrize(
    "url", ["127.0.0.1:8000", "http://127.0.0.1", "ws://", "ws://127.0.0.1:x", "ws://me:secret@127.0.0.1", None]
)
def test_a_bad_url_is_refused_at_once(url):
    with pytest.raises(PolicyError, match="URL") as refusal:
        OpenPiClient(url)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("options", [{"read_timeout": 0}, {"connect_timeout": np.nan}, {"token": "a\nb"}])
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(PolicyError, match="must be"):
        OpenPiClient("ws://127.0.0.1:8000", **options)


@pytest.mark.parametrize(
    ("images", "reason"),
    [
        ({}, "head_camera .* gave nothing"),
        (dict.fromkeys(CAMERAS, np.zeros((3, 24, 32), np.uint8)), r"gave \(3, 24, 32\)"),
        (dict.fromkeys(CAMERAS, np.zeros((2000, 2000, 3), np.uint8)), "limit is 32 MiB"),
    ],
)
def test_unfit_images_are_never_sent(start, connect, images, reason):
    server = start()
    with pytest.raises(PolicyError, match=reason):
        connect(server).predict(replace(observe(), images=images), seed=0)
    assert server.requests == []
