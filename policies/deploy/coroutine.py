"""Run a function that can be paused in the middle of a call that it makes, and later resumed or aborted."""

from __future__ import annotations

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from policies.base import PolicyError

RESUME, ABORT, STOP = "resume", "abort", "stop"


class Aborted(BaseException):
    """It is no `Exception`, so that the function's own handlers let it through."""


class Coroutine:
    """Runs one function at a time, and only while the caller waits.

    All run on the same thread, because Torch keeps its gradient mode and its current device for each thread.
    """

    def __init__(self) -> None:
        self.is_paused = False
        self._orders: SimpleQueue[Any] = SimpleQueue()
        self._replies: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        self._order = RESUME
        threading.Thread(target=self._serve, name="deploy_policy", daemon=True).start()

    def start(self, function: Callable[[], object]) -> Any:
        """Abort any paused function, and run this one. Return what it gives to `pause`, or None once it returns."""
        self.abort()
        return self._send(function)

    def resume(self) -> Any:
        return self._send(RESUME)

    def abort(self) -> None:
        if self.is_paused:
            self._send(ABORT)

    def close(self) -> None:
        self._orders.put(STOP)

    def pause(self, value: object) -> None:
        """For the function to call, with anything but None."""
        if self._order == RESUME:  # otherwise it has caught `Aborted` and gone on
            self._replies.put((value, None))
            self._order = self._orders.get()
        if self._order != RESUME:
            raise Aborted

    def _send(self, order: object) -> Any:
        self._orders.put(order)
        value, error = self._replies.get()
        self.is_paused = value is not None
        if error:
            raise error
        return value

    def _serve(self) -> None:
        while self._order != STOP:
            function = self._orders.get()
            if function == STOP:
                return
            self._order = RESUME
            self._replies.put((None, _error_of(function)))


def _error_of(function: Callable[[], object]) -> BaseException | None:
    try:
        function()
    except Aborted:
        return None
    except SystemExit as error:  # it would end the worker without a word
        return PolicyError(f"the policy called exit({error.code!r})")
    except BaseException as error:
        return error
    return None
