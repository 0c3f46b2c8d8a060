"""A policy that asks a server speaking openpi's protocol: openpi's own, the PACE authors' or ours."""

from __future__ import annotations

import json
import re
import socket
import ssl
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from http import HTTPStatus
from typing import Any

import numpy as np
from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus, InvalidURI
from websockets.frames import CloseCode
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

from pace_actions import JOINTS
from policies.base import CAMERAS, Observation, PolicyError
from policies.serving import wire

ATTEMPTS = 3
"""How many connections one query may use up."""
RETRY_SECONDS = 0.25
PASSING_FAULT = re.compile(
    r"out of memory|MemoryError|RESOURCE_EXHAUSTED|ALLOC_FAILED|Cannot allocate|CUDA.error|UNAVAILABLE:|TimeoutError",
    re.IGNORECASE,
)
"""Errors of a server's machine, which another try or a restart may mend. Any other would only come again."""
EXCEPTION_LINE = re.compile(r"^[\w.]+(?:Error|Exception)\b.*", re.MULTILINE)
IDENTITY_KEYS = (
    "action_dim",
    "action_horizon",
    "action_space",
    "asset_id",
    "batch_size",
    "checkpoint",
    "checkpoint_id",
    "config",
    "library",
    "model",
    "revision",
    "step",
    "task",
)
"""Metadata that tells what a server computes. Any other key may be a pid, an address or a time."""


class OpenPiClient:
    """Connects on first use, and from then on accepts only the checkpoint it found. Use one per thread.

    `task`, if given, must be the server's, where the server names one; `expected` is an earlier
    `describe()` that it must match. `connect_timeout` bounds the wait for a server and its greeting,
    `read_timeout` one query; both are in seconds. A lost server raises ConnectionError and a silent one
    TimeoutError, and the next call connects afresh. Whatever another try cannot mend raises PolicyError.

    `reconnect=False` is for a server that does not say which weights it holds, and so may come back with others.
    A refused, lost or silent connection then raises PolicyError at once.
    """

    cameras: tuple[str, ...] = property(lambda self: self._reads()[0])  # type: ignore[assignment]
    """Those that our server says it reads. Any other server is sent all three."""

    def __init__(
        self,
        url: str,
        *,
        task: str | None = None,
        token: str | None = None,
        expected: dict[str, Any] | None = None,
        connect_timeout: float = 60.0,
        read_timeout: float = 300.0,
        reconnect: bool = True,
    ) -> None:
        for name, seconds in (("connect_timeout", connect_timeout), ("read_timeout", read_timeout)):
            if not 0 < seconds < threading.TIMEOUT_MAX:
                raise PolicyError(f"{name} must be a positive number of seconds, not {seconds}.")
        host = _host_of(url)
        self.url = url
        self._local = wire.is_loopback(host) or host in ("0.0.0.0", "::")
        self._task = task
        self._headers = {"Authorization": wire.authorization(token)} if token else None
        self._connect_timeout = connect_timeout
        self._read_timeout = read_timeout
        self._reconnect = reconnect
        self._connection: ClientConnection | None = None
        self._cleanup = ExitStack()
        self._metadata: dict[str, Any] = {}
        self._identity = expected

    def metadata(self) -> dict[str, Any]:
        """The server's greeting."""
        self._connect()
        return dict(self._metadata)

    def describe(self) -> dict[str, Any]:
        """Whether noise is seeded, and what the server says of its checkpoint. JSON-safe and stable."""
        return _identity(self.metadata())

    @property
    def computes_with(self) -> str:
        """What our server last said of its framework and device. They change only the rounding."""
        said = self._metadata
        return f"{said['framework']} on {said['device']}" if {"framework", "device"} <= set(said) else ""

    @property
    def history(self) -> int:
        return self._reads()[2]

    @property
    def gives(self) -> tuple[str, ...]:
        """What our server says it can do. Any other draws new noise for each request, and so gives samples."""
        return tuple(self.metadata().get("gives", ("samples",)))

    def predict(self, observation: Observation, seed: int) -> np.ndarray:
        """Return the server's (L, 14) absolute targets, finite or not."""
        seeding = {"seed": int(seed)} if _seeds_noise(self.metadata()) else {}
        return self._ask(self._request(observation) | seeding)["actions"]

    def sample(
        self, observation: Observation, seeds: Sequence[int], trace: bool = False, guidance: Any = None
    ) -> dict[str, np.ndarray]:
        if "gives" not in self.metadata():
            return {"actions": np.array([self.predict(observation, seed) for seed in seeds])}
        asked = {"seeds": list(map(int, seeds)), "trace": trace, "guidance": guidance}
        return self._ask(self._request(observation) | asked)

    def _reads(self) -> tuple[tuple[str, ...], bool, int]:
        """Return the server's cameras, whether it reads the objects' state, and its history."""
        said = metadata if "gives" in (metadata := self.metadata()) else {}  # others may mean other things by these
        return tuple(said.get("cameras", CAMERAS)), bool(said.get("objects")), said.get("history", 0)

    def _request(self, observation: Observation) -> dict[str, Any]:
        cameras, objects, history = self._reads()
        request = _step(observation, cameras, objects)
        if history:  # an observation without earlier steps is an episode's first
            steps = observation.previous or [observation] * history
            request["previous"] = [_step(step, cameras, objects) for step in steps]
        return request

    def _ask(self, request: dict[str, Any]) -> dict[str, np.ndarray]:
        for _ in range(ATTEMPTS):
            connection = self._connect()
            try:
                return self._reply(self._exchange(connection, wire.pack(request)), "seeds" in request)
            except BaseException as error:
                # Replies carry no request number, so a late one would pass for the next query's.
                self._hang_up()
                if isinstance(error, TimeoutError):
                    self._refuse_to_reconnect(error)
                if not isinstance(error, ConnectionClosed):
                    raise
                if any(end and end.code == CloseCode.MESSAGE_TOO_BIG for end in (error.rcvd, error.sent)):
                    raise PolicyError(f"A message to or from {self.url} is too large: {error}.") from error
                self._refuse_to_reconnect(error)
                loss = error
        raise ConnectionError(f"{self.url} dropped the connection {ATTEMPTS} times in one query: {loss}.")

    def close(self) -> None:
        self._connection = None
        self._cleanup.close()

    def _hang_up(self) -> None:
        """Close without the closing handshake, which a stuck server would not answer."""
        if self._connection is not None:
            _cut(self._connection)
        self.close()

    def _connect(self) -> ClientConnection:
        deadline = time.monotonic() + self._connect_timeout
        while self._connection is None:
            try:
                self._accept(self._open(deadline))
            except BaseException as error:
                self._hang_up()
                if not isinstance(error, OSError | InvalidHandshake | ConnectionClosed):
                    raise
                self._refuse_if_lasting(error)
                self._refuse_to_reconnect(error)
                if time.monotonic() + 2 * RETRY_SECONDS > deadline:
                    fault = TimeoutError if isinstance(error, TimeoutError) else ConnectionError
                    raise fault(
                        f"No policy server answered at {self.url} in {self._connect_timeout:g} s: {error}."
                    ) from error
                time.sleep(RETRY_SECONDS)
        return self._connection

    def _open(self, deadline: float) -> dict[str, Any]:
        """Connect and return the greeting."""
        opening = connect(
            self.url,
            additional_headers=self._headers,
            proxy=None if self._local else True,
            compression=None,
            open_timeout=max(deadline - time.monotonic(), 0.01),
            ping_interval=None,  # openpi's server answers no ping while it infers
            close_timeout=1,
            max_size=wire.MAX_MESSAGE_BYTES,
            logger=wire.SOCKET_LOG,
        )
        self._connection = self._cleanup.enter_context(opening)
        return self._decode(self._connection.recv(timeout=deadline - time.monotonic()))

    def _refuse_to_reconnect(self, error: Exception) -> None:
        if not self._reconnect:
            raise PolicyError(
                f"The server at {self.url} is gone ({str(error).rstrip('.')}). It does not say which weights it "
                "holds, so it may come back with others. To wait for it instead, name them with policy.checkpoint."
            ) from error

    def _refuse_if_lasting(self, error: Exception) -> None:
        if isinstance(error, ssl.SSLCertVerificationError):
            raise PolicyError(f"{self.url} has an untrusted certificate: {error.verify_message}.") from error
        if not isinstance(error, InvalidStatus):
            return
        status = error.response.status_code
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise PolicyError(f"{self.url} refused us: set {wire.TOKEN_VARIABLE} to its token.") from error
        if status < HTTPStatus.INTERNAL_SERVER_ERROR and status != HTTPStatus.TOO_MANY_REQUESTS:
            raise PolicyError(f"{self.url} is not a policy server: it answered HTTP {status}.") from error

    def _accept(self, metadata: dict[str, Any]) -> None:
        identity = _identity(metadata)
        wanted = {"task": self._task, "action_dim": JOINTS.width, "action_space": "absolute_joint"}
        for key, value in wanted.items():
            if value is not None and identity.get(key, value) != value:
                raise PolicyError(f"{self.url} serves {key} {identity[key]!r}, but this run needs {value!r}.")
        if self._identity is not None and identity != self._identity:
            changed = sorted(k for k in identity | self._identity if identity.get(k) != self._identity.get(k))
            raise PolicyError(f"{self.url} now serves another checkpoint: its {', '.join(changed)} changed.")
        self._metadata, self._identity = metadata, identity

    def _exchange(self, connection: ClientConnection, request: bytes) -> bytes | str:
        if len(request) > wire.MAX_MESSAGE_BYTES:
            raise PolicyError(
                f"The observation takes {len(request) / 2**20:.0f} MiB, and the limit is "
                f"{wire.MAX_MESSAGE_BYTES // 2**20} MiB. Use smaller cameras."
            )
        # A timer, because `send` has no timeout, and blocks once a stuck server's buffers are full.
        deadline = time.monotonic() + self._read_timeout
        timer = threading.Timer(self._read_timeout, _cut, [connection])
        timer.start()
        try:
            connection.send(request)
            return connection.recv()
        except ConnectionClosed:
            if time.monotonic() < deadline:
                raise
            raise TimeoutError(f"{self.url} sent no reply in {self._read_timeout:g} s.") from None
        finally:
            timer.cancel()

    def _reply(self, reply: bytes | str, is_batch: bool) -> dict[str, np.ndarray]:
        if isinstance(reply, str):
            # openpi sends a whole traceback, and JAX adds notes after the exception's own line.
            reason = (EXCEPTION_LINE.findall(reply) or [reply.strip().rpartition("\n")[2]])[-1]
            passing = PASSING_FAULT.search(reply[reply.rfind(reason) :]) and not reply.startswith(wire.BAD_REQUEST)
            raise (ConnectionError if passing else PolicyError)(f"{self.url} could not answer. {reason[:500]}")
        actions = (fields := self._decode(reply)).get("actions")
        if not isinstance(actions, np.ndarray) or actions.dtype.kind not in "iuf":
            raise PolicyError(f"{self.url} replied without an array of numbers under 'actions'.")
        length, shape = self._metadata.get("action_horizon"), actions.shape[is_batch:]
        if shape[1:] != (JOINTS.width,) or not shape[0] or length not in (None, shape[0]):
            raise PolicyError(f"{self.url} returned a chunk of shape {shape}, not ({length or 'L'}, {JOINTS.width}).")
        return fields | {"actions": actions.astype(np.float64)}

    def _decode(self, frame: bytes | str) -> dict[str, Any]:
        try:
            return wire.unpack(frame)
        except ValueError as error:
            raise PolicyError(f"{self.url} does not speak openpi's protocol: {error}.") from error


def _host_of(url: str) -> str:
    if "@" in str(url):  # URLs end up in logs
        raise PolicyError(f"The server's URL must hold no credentials: use {wire.TOKEN_VARIABLE}.")
    try:
        return parse_uri(str(url)).host
    except (InvalidURI, ValueError) as error:
        raise PolicyError(f"{url!r} is not a server's URL: use ws://HOST:PORT or wss://HOST:PORT.") from error


def _step(observation: Observation, cameras: Sequence[str], objects: bool) -> dict[str, Any]:
    images = {}
    for camera in cameras:
        image = observation.images.get(camera)
        if image is None or image.dtype != np.uint8 or image.shape[2:] != (3,):
            found = "nothing" if image is None else f"{image.shape} {image.dtype}"
            raise PolicyError(f"{camera} must give a (height, width, 3) uint8 image, and gave {found}.")
        images[wire.CAMERA_KEYS[camera]] = image.transpose(2, 0, 1)
    fields = {"state": np.asarray(observation.state), "prompt": observation.instruction, "images": images}
    return fields | ({"objects": np.asarray(observation.objects)} if objects else {})


def _seeds_noise(metadata: dict[str, Any]) -> bool:
    return metadata.get("noise_seeded") is True


def _identity(metadata: dict[str, Any]) -> dict[str, Any]:
    known = {key: metadata[key] for key in IDENTITY_KEYS if metadata.get(key) is not None}
    text = json.dumps(known, skipkeys=True, default=lambda x: x.tolist() if hasattr(x, "tolist") else repr(x))
    return {"noise_seeded": _seeds_noise(metadata), **json.loads(text, parse_constant=str)}


def _cut(connection: ClientConnection) -> None:
    with suppress(OSError):
        connection.socket.shutdown(socket.SHUT_RDWR)
