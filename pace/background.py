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
TORCH_EXIT_SECONDS = 30.0


class Background:
    """An `Inference` that expects the longest of the recent delays, and one tick more for jitter.

    A query that outlasts `timeout` seconds is an error, and its result is dropped. No other query starts until it
    has returned: a client that is asked twice at once can take one reply for the other.
    """

    asynchronous = True
    moves_a_robot = True

    def __init__(self, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.delay = 0
        self._timeout = finite_number("timeout", timeout, 0.001, 1e6)
        self._delays: deque[int] = deque(maxlen=RECENT_QUERIES)
        self._query: _Query | None = None

    @property
    def busy(self) -> bool:
        return self._query is not None and self._query.is_alive()

    def start(self, work: Callable[[], Decision]) -> None:
        self.raise_if_busy()
        self._query = _Query(work, self._timeout)
        self._query.start()

    def poll(self, ticks: int) -> Decision | None:
        assert self._query is not None
        if not ticks:  # however fast the policy is, an action runs between two plans, as filters expect
            return None
        if self.busy and self._query.seconds_left > 0:
            return None
        self.raise_if_busy()
        decision = self._query.result()
        self._delays.append(ticks)
        self.delay = max(self._delays) + 1
        return decision

    def wait(self) -> None:
        """Wait for the query under way, but not past its deadline."""
        if self._query is not None:
            self._query.wait()

    def raise_if_busy(self) -> None:
        if self.busy:
            raise TimeoutError(
                f"the policy has not answered in {self._timeout:g} s, and is not asked again until it does. "
                "If it needs longer, raise the broker's `timeout`. If it is stuck, make a new policy and broker"
            )


class _Query(threading.Thread):
    """A daemon, so that a stuck policy cannot keep the program from ending."""

    def __init__(self, work: Callable[[], Decision], timeout: float) -> None:
        super().__init__(name="pace-policy", daemon=True)
        self._work, self._variables = under_present_modes(work), contextvars.copy_context()
        self._deadline = time.monotonic() + timeout
        self._outcome: Decision | BaseException

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def run(self) -> None:
        try:
            self._outcome = self._variables.run(self._work)
        except BaseException as error:
            self._outcome = error

    def wait(self) -> None:
        self.join(self.seconds_left)

    def result(self) -> Decision:
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome


@atexit.register
def _wait_for_queries() -> None:
    """Python stops daemon threads wherever they are, and one that is inside Torch then aborts the process."""
    for thread in threading.enumerate():
        if isinstance(thread, _Query):
            thread.join(max(thread.seconds_left, TORCH_EXIT_SECONDS if "torch" in sys.modules else 0))
