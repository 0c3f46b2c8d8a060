"""A stand-in for either version of XPolicyLab's server, into which faults can be put. It has a codec of its own."""

import socket
import threading
import uuid
from contextlib import ExitStack, closing, suppress

import msgpack
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from pace_actions import ArmPoses, CameraMatrices
from policies.base import CAMERAS, Observation


def observe(step=0, previous=()):
    """Its first joint is its step."""
    state = np.array([step, *np.linspace(0.1, 1, 13)])
    return Observation(
        state,
        "press the bell",
        images=dict.fromkeys(CAMERAS, np.zeros((4, 6, 3), np.uint8)),
        camera_matrices=dict.fromkeys(CAMERAS, CameraMatrices(np.eye(3), np.eye(4)[:3], np.eye(4))),
        arm_poses=ArmPoses(lambda: (np.arange(16.0), np.zeros((2, 7)))),
        previous=tuple(map(observe, previous)),
        step=step,
    )


def frames_seen(chunk):
    return round(10 * chunk[0, 6])


def array(fields):
    return np.frombuffer(fields[b"data"], fields[b"type"]).reshape(fields[b"shape"])


class StatefulServer:
    """Each action's left gripper is a tenth of the frames that it has had since its reset.

    `before_reply(name)` is called once a request has run. It may return "drop", or the text of an error.
    """

    def __init__(self, is_july=False, length=4):
        self.is_july, self.length = is_july, length
        self.before_reply = lambda name: None
        self.log = []
        """Each request that ran, as its name and its trial."""
        self.restart()
        self._server = serve(self._converse, "127.0.0.1", 0, max_size=None, compression=None)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        self._thread = threading.Thread(target=self._server.serve_forever)
        self._thread.start()

    def restart(self):
        self.instance, self.frames, self._replies = uuid.uuid4().hex, [], {}
        return "drop"

    def close(self):
        self._server.shutdown()
        self._thread.join()

    def count(self, name):
        return sum(ran == name for ran, _ in self.log)

    def answer(self, request):
        kind, payload = request["message_type"], request.get("payload", {})
        name = payload.get("func_name", kind)
        self.log.append((name, request.get("trial_id")))
        if name == "reset":
            self.frames = []
        observation = payload.get("obs") or payload.get("observation")
        if name in ("update_obs", "infer") and "state" in observation:
            self.frames.append(int(array(observation["state"]["left_arm_joint_state"])[0]))
        chunk = [[0] * 6 + [len(self.frames) / 10] + [0] * 6 + [1]] * self.length
        reply = {"get_action": {"result": chunk}, "infer": {"actions": chunk}}.get(name, {"ok": True})
        if name == "hello" and not self.is_july:
            reply["server_instance_id"] = self.instance
        ending = "result" if kind in ("reset", "call", "infer") else "ack"
        return {"message_type": f"{kind}_{ending}", "payload": reply}

    def _converse(self, connection):
        with suppress(ConnectionClosed):
            for frame in connection:
                request = msgpack.unpackb(frame)
                if self.is_july and request["message_type"] == "call":
                    continue
                key = request["message_id"]
                if self.is_july or key not in self._replies:
                    self._replies[key] = self.answer(request)
                reply = self._replies[key]
                fault = self.before_reply(request.get("payload", {}).get("func_name", request["message_type"]))
                if fault == "drop":
                    return
                if fault:
                    reply = {"message_type": "error", "payload": {"code": "call_failed", "message": fault}}
                connection.send(msgpack.packb({"message_id": key} | reply))

    def strike(self, name, fault, after=0):
        """Call `fault` once, when the request `name` has been answered that many more times."""
        left = [after]

        def before_reply(asked):
            left[0] -= asked == name
            return fault() if asked == name and left[0] == -1 else None

        self.before_reply = before_reply


@pytest.fixture
def closed_later(monkeypatch):
    """Keeps a server or a client until the test ends. Only loopback can be looked up meanwhile."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host in ("127.0.0.1", "localhost"), host
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))
