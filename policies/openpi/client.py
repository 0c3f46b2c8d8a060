"""A policy that asks a server speaking openpi's protocol: openpi's own, the PACE authors' or ours."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from websockets.sync.client import ClientConnection

from pace_actions import JOINTS, ActionSpace
from policies.base import CAMERAS, Observation, PolicyError
from policies.connection import NETWORK_ERRORS, PASSING_FAULT, Connection, Frame
from policies.serving import wire

GREETING_SECONDS = 2.0
"""A server that is silent for this long is asked whether it is XPolicyLab's, which waits to be spoken to."""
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

    `task`, if given, and the action `space` must be the server's, where the server names them; `expected` is an
    earlier `describe()` that it must match. The other `options`, and the errors, are those of `Connection`.
    """

    cameras: tuple[str, ...] = property(lambda self: self._reads()[0])  # type: ignore[assignment]
    """Those that our server says it reads. Any other server is sent all three."""

    def __init__(
        self,
        url: str,
        *,
        task: str | None = None,
        space: ActionSpace = JOINTS,
        expected: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self.url = url
        self._connection = Connection(url, self._greet, **options)
        self._task, self._space = task, space
        self._metadata: dict[str, Any] = {}
        self._identity = expected

    def metadata(self) -> dict[str, Any]:
        """The server's greeting."""
        self._connection.open()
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
        return self._reads()[1]

    @property
    def gives(self) -> tuple[str, ...]:
        """What our server says it can do. Any other draws new noise for each request, and so gives samples."""
        return tuple(self.metadata().get("gives", ("samples",)))

    def predict(self, observation: Observation, seed: int) -> np.ndarray:
        """Return the server's (L, width) absolute actions, finite or not."""
        seeding = {"seed": int(seed)} if _seeds_noise(self.metadata()) else {}
        return self._ask(self._request(observation) | seeding)["actions"]

    def sample(
        self,
        observation: Observation,
        seeds: Sequence[int],
        trace: bool = False,
        guidance: Any = None,
        outputs: Sequence[str] = (),
    ) -> dict[str, np.ndarray]:
        if "gives" not in self.metadata():
            return {"actions": np.array([self.predict(observation, seed) for seed in seeds])}
        asked = dict.fromkeys(outputs, True) | {"seeds": list(map(int, seeds)), "trace": trace, "guidance": guidance}
        return self._ask(self._request(observation) | asked)

    def close(self) -> None:
        self._connection.close()

    def _reads(self) -> tuple[tuple[str, ...], int, list[str]]:
        """Return the server's cameras, its history, and the other parts of an observation that it reads."""
        metadata = self.metadata()
        said = metadata if "gives" in metadata else {}  # other servers may mean other things by these
        extras = [name for name in ("objects", "end_effectors") if said.get(name)]
        return tuple(said.get("cameras", CAMERAS)), said.get("history", 0), extras

    def _request(self, observation: Observation) -> dict[str, Any]:
        cameras, history, extras = self._reads()
        request = _step(observation, cameras, extras)
        if history:  # an observation without earlier steps is an episode's first
            steps = observation.previous or [observation] * history
            request["previous"] = [_step(step, cameras, extras) for step in steps]
        return request

    def _ask(self, request: dict[str, Any]) -> dict[str, np.ndarray]:
        return self._connection.ask(wire.pack(request), partial(self._reply, is_batch="seeds" in request))

    def _greet(self, opened: ClientConnection, deadline: float) -> None:
        try:
            greeting = opened.recv(timeout=min(GREETING_SECONDS, (deadline - time.monotonic()) / 2))
        except TimeoutError:
            if self._is_xpolicylab(deadline):
                raise PolicyError(f"{self.url} is an XPolicyLab server: use policy=xpolicylab.") from None
            greeting = opened.recv(timeout=deadline - time.monotonic())
        self._accept(self._decode(greeting))

    def _is_xpolicylab(self, deadline: float) -> bool:
        """Ask on another socket, because an openpi server that is only slow would hang up at the question."""
        hello = {"message_type": "hello", "message_id": f"hello-{time.time_ns()}", "evaluation_id": "pace-bench"}
        with suppress(ValueError, *NETWORK_ERRORS), self._connection.dial(deadline) as other:
            other.send(wire.pack(hello))
            return wire.unpack(other.recv(timeout=deadline - time.monotonic())).get("message_type") == "hello_ack"
        return False

    def _accept(self, metadata: dict[str, Any]) -> None:
        identity = _identity(metadata)
        wanted = {"task": self._task, "action_dim": self._space.width, "action_space": self._space.served_as}
        for key, value in wanted.items():
            if value is not None and identity.get(key, value) != value:
                raise PolicyError(f"{self.url} serves {key} {identity[key]!r}, but this run needs {value!r}.")
        if self._identity is not None and identity != self._identity:
            changed = sorted(k for k in identity | self._identity if identity.get(k) != self._identity.get(k))
            raise PolicyError(f"{self.url} now serves another checkpoint: its {', '.join(changed)} changed.")
        self._metadata, self._identity = metadata, identity

    def _reply(self, reply: Frame, is_batch: bool) -> dict[str, np.ndarray]:
        if isinstance(reply, str):
            # openpi sends a whole traceback, and JAX adds notes after the exception's own line.
            reason = (EXCEPTION_LINE.findall(reply) or [reply.strip().rpartition("\n")[2]])[-1]
            passing = PASSING_FAULT.search(reply[reply.rfind(reason) :]) and not reply.startswith(wire.BAD_REQUEST)
            raise (ConnectionError if passing else PolicyError)(f"{self.url} could not answer. {reason[:500]}")
        actions = (fields := self._decode(reply)).get("actions")
        if not isinstance(actions, np.ndarray) or actions.dtype.kind not in "iuf":
            raise PolicyError(f"{self.url} replied without an array of numbers under 'actions'.")
        length, shape = self._metadata.get("action_horizon"), actions.shape[is_batch:]
        width = self._space.width
        if shape[1:] != (width,) or not shape[0] or length not in (None, shape[0]):
            raise PolicyError(f"{self.url} returned a chunk of shape {shape}, not ({length or 'L'}, {width}).")
        return fields | {"actions": actions.astype(np.float64)}

    def _decode(self, frame: Frame) -> dict[str, Any]:
        try:
            return wire.unpack(frame)
        except ValueError as error:
            raise PolicyError(f"{self.url} does not speak openpi's protocol: {error}.") from error


def _step(observation: Observation, cameras: Sequence[str], extras: Sequence[str]) -> dict[str, Any]:
    images = {}
    for camera in cameras:
        image = observation.images.get(camera)
        if image is None or image.dtype != np.uint8 or image.shape[2:] != (3,):
            found = "nothing" if image is None else f"{image.shape} {image.dtype}"
            raise PolicyError(f"{camera} must give a (height, width, 3) uint8 image, and gave {found}.")
        images[wire.CAMERA_KEYS[camera]] = image.transpose(2, 0, 1)
    fields = {"state": np.asarray(observation.state), "prompt": observation.instruction, "images": images}
    return fields | {name: np.asarray(getattr(observation, name)) for name in extras}


def _seeds_noise(metadata: dict[str, Any]) -> bool:
    return metadata.get("noise_seeded") is True


def _identity(metadata: dict[str, Any]) -> dict[str, Any]:
    known = {key: metadata[key] for key in IDENTITY_KEYS if metadata.get(key) is not None}
    text = json.dumps(known, skipkeys=True, default=lambda x: x.tolist() if hasattr(x, "tolist") else repr(x))
    return {"noise_seeded": _seeds_noise(metadata), **json.loads(text, parse_constant=str)}
