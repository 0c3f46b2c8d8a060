"""Where a call runs: in a Ray actor that can be killed, or right here."""

from __future__ import annotations

import asyncio
import os
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import psutil

from runners.errors import SETUP_ERRORS, Fault


class WorkerLostError(Fault):
    """Its process or its node has ended."""


class Process(Protocol):
    memory_mb: float
    """Resident memory after the last call."""

    async def call(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return the function's result, or raise `Fault` or one of `SETUP_ERRORS`."""
        ...

    def kill(self) -> None: ...


@dataclass(frozen=True)
class _Reply:
    """Errors travel as text, because not every exception survives pickling."""

    value: Any = None
    error: type[Exception] | None = None
    message: str = ""
    details: str = ""
    memory_mb: float = 0.0

    def unwrap(self) -> Any:
        if self.error is None:
            return self.value
        if issubclass(self.error, SETUP_ERRORS):
            raise self.error(self.message)
        raise Fault(self.message, self.details, connection=self.error is ConnectionError)


def _reply(function: Callable[..., Any], arguments: tuple[Any, ...]) -> _Reply:
    try:
        return _Reply(function(*arguments), memory_mb=psutil.Process().memory_info().rss / 2**20)
    except SETUP_ERRORS as error:
        return _Reply(error=type(error), message=str(error))
    except (Exception, SystemExit) as error:
        kind = ConnectionError if isinstance(error, ConnectionError | TimeoutError) else Exception
        return _Reply(error=kind, message=f"{type(error).__name__}: {error}", details=traceback.format_exc())


class InProcess:
    """For `workers=0`. A debugger works here; deadlines and crash recovery do not."""

    memory_mb = 0.0

    async def call(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        await asyncio.sleep(0)  # the moment at which an interrupt takes effect
        return _reply(function, arguments).unwrap()

    def kill(self) -> None:
        pass


class WorkerActor:
    """Whatever a function leaves in its module is there for the next call."""

    def __init__(self, home: str | None, gpus: float) -> None:
        if not gpus:  # Ray would leave every GPU visible
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        if home is not None:
            os.environ["HOME"] = home

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> _Reply:
        return _reply(function, arguments)


class RayProcess:
    def __init__(self, cpus: float, gpus: float, home: str | None, card: Any = None) -> None:
        """`card` is the placement group to run in, if any."""
        import ray
        from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

        self.memory_mb, self.is_killed = 0.0, False
        strategy = PlacementGroupSchedulingStrategy(card) if card else None
        actor = ray.remote(WorkerActor).options(num_cpus=cpus, num_gpus=gpus, scheduling_strategy=strategy)
        self._actor = actor.remote(home, gpus)

    async def call(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        from ray.exceptions import RayError

        pending = asyncio.wrap_future(self._actor.call.remote(function, arguments).future())
        pending.add_done_callback(lambda done: done.cancelled() or done.exception())  # ignore errors after the timeout
        if not (await asyncio.wait([pending], timeout=seconds))[0]:
            raise Fault(f"no answer in {seconds:g} s")
        try:
            reply: _Reply = pending.result()
        except RayError as error:
            raise WorkerLostError(f"the worker was lost ({type(error).__name__})", str(error)) from None
        self.memory_mb = reply.memory_mb
        return reply.unwrap()

    def kill(self) -> None:
        import ray

        self.is_killed = True
        ray.kill(self._actor)  # unlike `ray.cancel`, this ends a hang in native code
