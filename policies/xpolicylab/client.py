"""A policy that asks an XPolicyLab server, which keeps the state of one episode.

The protocol has no version number. A server whose greeting has a `server_instance_id` (since August 2026) takes
frames and queries as separate `call`s, and answers a repeated request without running it again. An older one
ignores `call`, and takes a frame only with a query, as `infer`.
"""

from __future__ import annotations

import socket
import time
from functools import partial
from typing import Any

import numpy as np
from websockets.sync.client import ClientConnection

from pace_actions import JOINTS, ActionSpace
from policies.base import CAMERAS, EVERY_STEP, Observation, PolicyError
from policies.claims import claim
from policies.connection import PASSING_FAULT, Connection, EpisodeLostError, Frame, ServerGoneError, endpoint
from policies.xpolicylab import formats, wire

HAS_NO_BATCHES = {"func_name": "get_action_batch", "obs": []}
ODD_ADAPTERS = (
    ("Mem_0", {"func_name": "begin_episode"}, "begin_episode() missing"),
    ("G05", {"func_name": "update_obs", "obs": {"__xpolicylab_batch_observations__": 0}}, "must contain a list"),
    ("LingBot_VA", HAS_NO_BATCHES, "LingBot_VA"),
    ("AHA_WAM", HAS_NO_BATCHES, "AHA-WAM"),
)
"""No message says which adapter a server runs, and no chunk need show these faults. So each is known by the error
that it gives for a wrong call."""
OWN_LOOPS = {
    "Mem_0": "its own loop calls begin_episode and step, without which it has no planner",
    "G05": "its own loop chooses the earlier frames that it sees",
}
"""The other odd adapters go on as though their whole chunk had run."""

_names: dict[str, str] = {}  # what each server process, by its id, was found to be among those


class XPolicyLabClient:
    """Has its server to itself from an episode's first query until `reset` or `close`.

    `history` is how many steps before a query the server needs. `protocol`, and for weights without a name
    `instance`, are what the server must still be. The other `options`, and the errors, are those of `Connection`.
    """

    cameras: tuple[str, ...] = CAMERAS
    gives: tuple[str, ...] = ()
    """A second query would move the server's state on, so it gives no samples."""

    def __init__(
        self,
        url: str,
        task: str,
        *,
        space: ActionSpace = JOINTS,
        history: int | str = EVERY_STEP,
        depth: bool = False,
        protocol: str | None = None,
        instance: str | None = None,
        **options: Any,
    ) -> None:
        self.url, self.actions, self.history = url, space.name, history
        self.depth = CAMERAS if depth else ()
        self.protocol = protocol
        """Either "call" or "infer", once it has connected."""
        self.instance: str | None = None
        """The id of the server's process, if it has one."""
        self.cannot_be_cut = ""
        self._connection = Connection(url, self._greet, **options)
        self._task, self._space, self._only_instance = task, space, instance
        self._seed = self._queries = 0
        self._last_step = -1
        self._claim: socket.socket | None = None
        self._has_failed = False

    def connect(self) -> None:
        """Greet the server, which changes nothing there."""
        self._connection.open()

    def reset(self, seed: int) -> None:
        """The server is reset at the first query, which brings the instruction."""
        self.close()
        self._seed, self._queries, self._last_step, self._has_failed = int(seed), 0, -1, False

    def predict(self, observation: Observation, seed: int) -> np.ndarray:
        """Return the server's (L, width) actions. The protocol has no place for `seed`."""
        if self._has_failed:
            raise EpisodeLostError(f"A query to {self.url} has failed, so this episode cannot go on.")
        self._has_failed = True  # until it has answered
        if self._claim is None:
            self._begin(observation.instruction)
        reply = self._query(observation)
        try:
            chunk = formats.decode_chunk(reply, self._space, observation)
        except ValueError as error:
            raise PolicyError(f"{self.url} returned {error}.") from None
        if len(chunk) == 1:
            self.cannot_be_cut = f"{self.url} returns one action at a time, and may keep a queue"
        self._queries, self._has_failed = self._queries + 1, False
        return chunk

    def close(self) -> None:
        try:
            ending = self._request("trial_end", {"task_name": self._task, "seed": self._seed})
            self._connection.close(wire.pack(ending) if self._claim else None)
        finally:
            if self._claim is not None:
                self._claim.close()
            self._claim = None

    def _begin(self, instruction: str) -> None:
        self.connect()
        # A worker that was given up as hung may not have died yet.
        self._claim = claim(f"episode on {self.instance or endpoint(self.url)}", self._connection.connect_timeout)
        if self._claim is None:
            raise ConnectionError(f"Another episode is still using {self.url}.")
        if adapter := self.instance and self._odd_adapter(self.instance):
            if adapter in OWN_LOOPS:
                raise PolicyError(f"{self.url} serves {adapter}, which cannot run here: {OWN_LOOPS[adapter]}.")
            self.cannot_be_cut = f"{self.url} serves {adapter}, which goes on as though its whole chunk had run"
        case = {"task_name": self._task, "seed": self._seed, "instruction": instruction}
        # As under RoboTwin's evaluator, this hook is optional and may fail.
        self._send("prepare_case", case | {"action_type": formats.ACTION_TYPES[self._space.name]})
        self._ask("reset", {"trial_id": self._trial})

    def _odd_adapter(self, instance: str) -> str:
        if instance not in _names:
            self._ask("reset", {})
            errors = [str(self._send("call", call)["payload"].get("message")) for _, call, _ in ODD_ADAPTERS]
            found = (name for (name, _, sign), error in zip(ODD_ADAPTERS, errors, strict=True) if sign in error)
            _names[instance] = next(found, "")
        return _names[instance]

    def _query(self, observation: Observation) -> Any:
        if self.protocol == "infer":
            return self._ask("infer", {"observation": formats.encode_observation(observation)}).get("actions")
        for step in (*observation.previous, observation):
            if step.step > self._last_step:  # a window on the server must get each frame once
                self._ask("call", {"func_name": "update_obs", "obs": formats.encode_observation(step)})
                self._last_step = step.step
        return self._ask("call", {"func_name": "get_action"}).get("result")

    @property
    def _trial(self) -> str:
        return f"{self._task}-{self._seed}"

    def _request(self, kind: str, payload: dict[str, Any]) -> dict[str, Any]:
        envelope = {"action_case_id": f"{self._task}-case", "trial_id": self._trial, "step": self._queries}
        return wire.request(kind, payload, **envelope)

    def _send(self, kind: str, payload: dict[str, Any]) -> dict[str, Any]:
        request = self._request(kind, payload)
        return self._connection.ask(wire.pack(request), partial(self._reply_to, request))

    def _ask(self, kind: str, payload: dict[str, Any]) -> dict[str, Any]:
        """Return the reply's payload, or raise the error that it reports."""
        reply = self._send(kind, payload)
        if reply["message_type"] != "error":
            return reply["payload"]
        reason = str(reply["payload"].get("message"))
        fault = ConnectionError if PASSING_FAULT.search(reason) else PolicyError
        raise fault(f"{self.url} failed at {payload.get('func_name', kind)}: {reason[:500]}. Its log may say more.")

    def _reply_to(self, request: dict[str, Any], frame: Frame) -> dict[str, Any]:
        try:
            reply = wire.unpack(frame)
        except ValueError as error:
            raise PolicyError(f"{self.url} does not speak XPolicyLab's protocol: {error}.") from error
        if "message_type" not in reply and request["message_type"] == "hello":
            raise PolicyError(f"{self.url} greets as an openpi server does: use policy=openpi.")
        if "message_type" not in reply or not isinstance(reply.get("payload"), dict):
            raise PolicyError(f"{self.url} does not speak XPolicyLab's protocol: its reply has no type or payload.")
        if reply.get("message_id") != request["message_id"]:
            raise EpisodeLostError(f"{self.url} answered another request than the one that it was sent.")
        return reply

    def _greet(self, opened: ClientConnection, deadline: float) -> None:
        hello = wire.request("hello", {})
        opened.send(wire.pack(hello))
        reply = self._reply_to(hello, opened.recv(timeout=deadline - time.monotonic()))
        if reply["message_type"] != "hello_ack":
            raise PolicyError(f"{self.url} refused XPolicyLab's greeting: {reply['payload'].get('message')}.")
        instance = reply["payload"].get("server_instance_id")
        protocol = "infer" if instance is None else "call"
        if self._only_instance not in (None, instance):
            raise ServerGoneError.at(self.url, "it has restarted")
        if self.protocol not in (None, protocol):
            raise PolicyError(f"{self.url} now runs another version of XPolicyLab than when the sweep began.")
        if self._claim is not None and instance is None:
            raise EpisodeLostError(f"The connection to {self.url} was lost in mid-episode, and it may have restarted.")
        if self._claim is not None and instance != self.instance:
            raise EpisodeLostError(f"{self.url} restarted in mid-episode.")
        self.protocol, self.instance = protocol, instance
