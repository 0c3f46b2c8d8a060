"""`policy=openpi`: a server that the user runs."""

from __future__ import annotations

import asyncio
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic import Field

from policies.base import PolicyError
from policies.openpi.client import OpenPiClient
from policies.serving.wire import TOKEN_VARIABLE
from runners.fingerprint.revisions import Part
from runners.kinds.base import PolicyCheck, PolicyKind, TaskContext
from runners.kinds.options import Seconds


class OpenPiKind(PolicyKind):
    url: str
    checkpoint_name: str | None = Field(alias="checkpoint")
    connect_timeout: Seconds
    read_timeout: Seconds
    token: str | None = Field(default_factory=lambda: os.environ.get(TOKEN_VARIABLE), repr=False)
    served: dict[str, Any] = {}  # noqa: RUF012
    """How the server described itself, and must go on doing, so that a job never takes another model's chunks."""
    session: str | None = Field(default_factory=lambda: secrets.token_hex(6))
    """Stands for the weights of a server that names none. No other sweep has the same, so none adds to its jobs."""

    def checks(self, tasks: Sequence[str], cache_dir: Path, clustered: bool) -> Iterator[PolicyCheck]:
        def answers() -> str:
            seeded = {self._describe_server(task)["noise_seeded"] for task in tasks}
            return "answers; its noise is " + ("seeded" if all(seeded) else "not seeded, so reruns will differ")

        yield "policy server", answers

    async def prepare(self, context: TaskContext) -> OpenPiKind:
        served = await asyncio.to_thread(self._describe_server, context.task)
        if self.checkpoint_name is not None or {"checkpoint", "checkpoint_id"} & set(served):
            return self.updated(served=served, session=None)
        context.progress.warn(
            f"{self.url} does not say which weights it serves, so {context.task} gets new jobs that no later sweep "
            "will resume. To keep them open, name the weights with policy.checkpoint=NAME"
        )
        return self.updated(served=served)

    def identity(self) -> dict[str, Any]:
        return {"name": "openpi", "noise_seeded": self.served["noise_seeded"], "session": self.session}

    def modules(self) -> list[str]:
        return [OpenPiClient.__module__]

    def parts(self) -> list[Part]:
        return [self._part("openpi")]

    def gives(self, task: str) -> tuple[str, ...]:
        with self._connected(task) as client:
            return client.gives

    def checkpoint_set(self) -> str | None:
        return self.checkpoint_name

    def checkpoint(self) -> dict[str, Any]:
        return {key: x for key, x in self.served.items() if key != "noise_seeded"} | {"name": self.checkpoint_name}

    def open(self, task: str) -> closing[OpenPiClient]:
        options = self.model_dump(include={"token", "connect_timeout", "read_timeout"})
        options["reconnect"] = not (self.served and self.session)  # it might come back with other weights
        return closing(OpenPiClient(self.url, task=task, expected=self.served or None, **options))

    def _describe_server(self, task: str) -> dict[str, Any]:
        with self._connected(task) as client:
            return client.describe()

    @contextmanager
    def _connected(self, task: str) -> Iterator[OpenPiClient]:
        try:
            with self.open(task) as client:
                yield client
        except (ConnectionError, TimeoutError) as error:
            raise PolicyError(f"{error} Start it, or correct policy.url.") from None
