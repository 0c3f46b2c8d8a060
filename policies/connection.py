"""A websocket to a policy server, with deadlines and reconnection. It knows nothing of what the messages mean."""

from __future__ import annotations

import re
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from http import HTTPStatus
from typing import TypeVar

from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus, InvalidURI
from websockets.frames import CloseCode
from websockets.sync.client import ClientConnection, connect
from websockets.uri import WebSocketURI, parse_uri

from policies.base import PolicyError
from policies.serving import wire

ATTEMPTS = 3
"""How many connections one request may use up."""
RETRY_SECONDS = 0.25
PASSING_FAULT = re.compile(
    r"out of memory|MemoryError|RESOURCE_EXHAUSTED|ALLOC_FAILED|Cannot allocate|CUDA.error|UNAVAILABLE:|TimeoutError",
    re.IGNORECASE,
)
"""Errors of a server's machine, which another try or a restart may mend. Any other would only come again."""
NETWORK_ERRORS = (OSError, InvalidHandshake, ConnectionClosed)

Frame = bytes | str
Value = TypeVar("Value")


class ServerGoneError(PolicyError):
    """A server whose weights have no name was lost, and must not be used again. Another server may do."""

    @classmethod
    def at(cls, url: str, reason: object) -> ServerGoneError:
        return cls(
            f"The server at {url} is gone ({str(reason).rstrip('.')}). It does not say which weights it "
            "holds, so it may come back with others. To wait for it instead, name them with policy.checkpoint."
        )


class EpisodeLostError(ConnectionError):
    """The server may no longer hold what it was told in this episode, so the episode has to begin again."""


class Connection:
    """Connects on first use, and again after a loss. Use one per thread.

    `greet` is given each new socket and the `time.monotonic()` by which it must be done, and raises to refuse the
    server. `connect_timeout` bounds the wait for a server and its greeting, `read_timeout` one request; both are in
    seconds. A lost server raises ConnectionError and a silent one TimeoutError, and the next call connects afresh.
    Whatever another try cannot mend raises PolicyError.

    `reconnect=False` is for a server that does not say which weights it holds, and so may come back with others.
    A refused, lost or silent connection then raises ServerGoneError at once.
    """

    def __init__(
        self,
        url: str,
        greet: Callable[[ClientConnection, float], None],
        *,
        token: str | None = None,
        connect_timeout: float = 60.0,
        read_timeout: float = 300.0,
        reconnect: bool = True,
    ) -> None:
        for name, seconds in (("connect_timeout", connect_timeout), ("read_timeout", read_timeout)):
            if not 0 < seconds < threading.TIMEOUT_MAX:
                raise PolicyError(f"{name} must be a positive number of seconds, not {seconds}.")
        self.url, self.connect_timeout = url, connect_timeout
        self._local = _is_local(_parse(url).host)
        self._headers = {"Authorization": wire.authorization(token)} if token else None
        self._greet, self._read_timeout, self._reconnect = greet, read_timeout, reconnect
        self._socket: ClientConnection | None = None
        self._cleanup = ExitStack()

    def open(self) -> ClientConnection:
        deadline = time.monotonic() + self.connect_timeout
        while self._socket is None:
            try:
                self._socket = self._cleanup.enter_context(self.dial(deadline))
                self._greet(self._socket, deadline)
            except BaseException as error:
                self.hang_up()
                if isinstance(error, EpisodeLostError) or not isinstance(error, NETWORK_ERRORS):
                    raise
                self._refuse_if_lasting(error)
                self._refuse_to_reconnect(error)
                if time.monotonic() + 2 * RETRY_SECONDS > deadline:
                    fault = TimeoutError if isinstance(error, TimeoutError) else ConnectionError
                    raise fault(
                        f"No policy server answered at {self.url} in {self.connect_timeout:g} s: {error}."
                    ) from error
                time.sleep(RETRY_SECONDS)
        return self._socket

    def dial(self, deadline: float) -> ClientConnection:
        """Make one attempt at a socket, which the caller enters and closes."""
        return connect(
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

    def ask(self, request: bytes, read: Callable[[Frame], Value]) -> Value:
        """Return what `read` makes of the reply. If the connection drops, the request is sent again on a new one."""
        for _ in range(ATTEMPTS):
            opened = self.open()
            try:
                return read(self._exchange(opened, request, self._read_timeout))
            except BaseException as error:
                self.hang_up()  # or a late reply would pass for the next request's
                if isinstance(error, TimeoutError):
                    self._refuse_to_reconnect(error)
                if not isinstance(error, ConnectionClosed):
                    raise
                if any(end and end.code == CloseCode.MESSAGE_TOO_BIG for end in (error.rcvd, error.sent)):
                    raise PolicyError(f"A message to or from {self.url} is too large: {error}.") from error
                self._refuse_to_reconnect(error)
                loss = error
        raise ConnectionError(f"{self.url} dropped the connection {ATTEMPTS} times in one query: {loss}.")

    def close(self, farewell: bytes | None = None) -> None:
        """`farewell` is a last request for a server that is still connected. What becomes of it does not matter."""
        if farewell and self._socket is not None:
            with suppress(*NETWORK_ERRORS):
                self._exchange(self._socket, farewell, min(self._read_timeout, self.connect_timeout))
        self._socket = None
        self._cleanup.close()

    def hang_up(self) -> None:
        """Close without the closing handshake, which a stuck server would not answer."""
        if self._socket is not None:
            _cut(self._socket)
        self.close()

    def _refuse_to_reconnect(self, error: Exception) -> None:
        if not self._reconnect:
            raise ServerGoneError.at(self.url, error) from error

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

    def _exchange(self, opened: ClientConnection, request: bytes, seconds: float) -> Frame:
        if len(request) > wire.MAX_MESSAGE_BYTES:
            raise PolicyError(
                f"The observation takes {len(request) / 2**20:.0f} MiB, and the limit is "
                f"{wire.MAX_MESSAGE_BYTES // 2**20} MiB. Use smaller cameras."
            )
        # A timer, because `send` has no timeout, and blocks once a stuck server's buffers are full.
        deadline = time.monotonic() + seconds
        timer = threading.Timer(seconds, _cut, [opened])
        timer.start()
        try:
            opened.send(request)
            return opened.recv()
        except ConnectionClosed:
            if time.monotonic() < deadline:
                raise
            raise TimeoutError(f"{self.url} sent no reply in {seconds:g} s.") from None
        finally:
            timer.cancel()


def endpoint(url: str) -> str:
    """Return the same text for the usual spellings of one server's URL. It looks no name up."""
    parts = _parse(url)
    host = "127.0.0.1" if parts.host in ("localhost", "0.0.0.0", "::", "::1") else parts.host
    return f"{host}:{parts.port}{parts.resource_name}"


def _parse(url: str) -> WebSocketURI:
    if "@" in str(url):  # URLs end up in logs
        raise PolicyError(f"The server's URL must hold no credentials: use {wire.TOKEN_VARIABLE}.")
    try:
        return parse_uri(str(url))
    except (InvalidURI, ValueError) as error:
        raise PolicyError(f"{url!r} is not a server's URL: use ws://HOST:PORT or wss://HOST:PORT.") from error


def _is_local(host: str) -> bool:
    return wire.is_loopback(host) or host in ("0.0.0.0", "::")


def _cut(opened: ClientConnection) -> None:
    with suppress(OSError):
        opened.socket.shutdown(socket.SHUT_RDWR)
