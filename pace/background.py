"""A real policy in a thread, while the robot's control loop runs on."""

from __future__ import annotations

import atexit
import contextvars
import sys
import threading
import time
from collections import deque
from collections.abc import Callable

from pace.executor import Decision
from pace.profiles import finite_number
from pace.torch_modes import under_present_modes

RECENT_QUERIES = 10
DEFAULT_TIMEOUT = 10.0
STARTUP_TIMEOUT = 300.0
TORCH_EXIT_SECONDS = 30.0


class Background:
    """An `Inference` that expects the longest of the recent delays, and one tick more for jitter.

    A query that outlasts `timeout` seconds is an error, and its result is dropped. No other query starts until it
    has returned: a client that is asked twice at once can take one reply for the other. Until the policy has answered
    once, it has `startup_timeout` if that is longer, since a model may compile at its first call.
    """

    asynchronous = True
    moves_a_robot = True

    def __init__(self, timeout: float = DEFAULT_TIMEOUT, startup_timeout: float = STARTUP_TIMEOUT) -> None:
        self.delay = 0
        self._timeout = finite_number("timeout", timeout, 0.001, 1e6)
        self._startup_timeout = finite_number("startup_timeout", startup_timeout, 0.001, 1e6)
        self._has_answered = False
        self._delays: deque[int] = deque(maxlen=RECENT_QUERIES)
        self._query: _Query | None = None

    @property
    def busy(self) -> bool:
        return self._query is not None and self._query.is_alive()

    def run(self, work: Callable[[], Decision]) -> Decision:
        self.start(work)
        self.wait()
        return self._result()

    def start(self, work: Callable[[], Decision]) -> None:
        self.raise_if_busy()
        if self._has_answered or self._timeout >= self._startup_timeout:
            self._query = _Query(work, self._timeout, "timeout")
        else:
            self._query = _Query(work, self._startup_timeout, "startup_timeout")
        self._query.start()

    def poll(self, ticks: int) -> Decision | None:
        assert self._query is not None
        if not ticks:  # however fast the policy is, an action runs between two plans, as filters expect
            return None
        if self.busy and self._query.seconds_left > 0:
            return None
        decision = self._result()
        self._delays.append(ticks)
        self.delay = max(self._delays) + 1
        return decision

    def wait(self) -> None:
        """Wait for the query under way, but not past its deadline."""
        if self._query is not None:
            self._query.wait()

    def raise_if_busy(self) -> None:
        if self._query is not None and self.busy:
            raise self._query.timeout_error()

    def _result(self) -> Decision:
        assert self._query is not None
        self.raise_if_busy()
        decision = self._query.result()
        self._has_answered = True
        return decision


class _Query(threading.Thread):
    """A daemon, so that a stuck policy cannot keep the program from ending."""

    def __init__(self, work: Callable[[], Decision], seconds: float, option: str) -> None:
        """`option` is the name under which the user can allow more `seconds`."""
        super().__init__(name="pace-policy", daemon=True)
        self._work, self._variables = under_present_modes(work), contextvars.copy_context()
        self._seconds, self._option, self._deadline = seconds, option, time.monotonic() + seconds
        self._outcome: Decision | BaseException

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def run(self) -> None:
        try:
            decision = self._variables.run(self._work)
            self._outcome = decision if self.seconds_left else self.timeout_error()
        except BaseException as error:
            self._outcome = error

    def wait(self) -> None:
        self.join(self.seconds_left)

    def result(self) -> Decision:
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome

    def timeout_error(self) -> TimeoutError:
        return TimeoutError(
            f"the policy has not answered in {self._seconds:g} s, and is not asked again until it does. "
            f"If it needs longer, raise the broker's `{self._option}`. If it is stuck, make a new policy and broker"
        )


@atexit.register
def _wait_for_queries() -> None:
    """Python stops daemon threads wherever they are, and one that is inside Torch then aborts the process."""
    for thread in threading.enumerate():
        if isinstance(thread, _Query):
            thread.join(max(thread.seconds_left, TORCH_EXIT_SECONDS if "torch" in sys.modules else 0))
