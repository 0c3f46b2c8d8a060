"""`policy=openpi`: a server that the user runs."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from policies.openpi.client import OpenPiClient
from runners.fingerprint.revisions import Part
from runners.kinds.base import PolicyCheck, TaskContext
from runners.kinds.policies.remote import RemoteKind, expecting_an_answer, warn_of_unnamed_weights


class OpenPiKind(RemoteKind):
    url: str
    served: dict[str, Any] = {}  # noqa: RUF012
    """How the server described itself, and must go on doing, so that a job never takes another model's chunks."""

    def checks(self, tasks: Sequence[str], cache_dir: Path, clustered: bool) -> Iterator[PolicyCheck]:
        def answers() -> str:
            seeded = {self._describe_server(task)["noise_seeded"] for task in tasks}
            return "answers; its noise is " + ("seeded" if all(seeded) else "not seeded, so reruns will differ")

        yield "policy server", answers

    async def prepare(self, context: TaskContext) -> OpenPiKind:
        served = await asyncio.to_thread(self._describe_server, context.task)
        if self.checkpoint_name is not None or {"checkpoint", "checkpoint_id"} & set(served):
            return self.updated(served=served, session=None)
        warn_of_unnamed_weights(self.url, context)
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

    def checkpoint(self) -> dict[str, Any]:
        return {key: x for key, x in self.served.items() if key != "noise_seeded"} | {"name": self.checkpoint_name}

    def open(self, task: str) -> closing[OpenPiClient]:
        options = self.connection_options(is_prepared=bool(self.served))
        return closing(OpenPiClient(self.url, task=task, expected=self.served or None, **options))

    def _describe_server(self, task: str) -> dict[str, Any]:
        with self._connected(task) as client:
            return client.describe()

    @contextmanager
    def _connected(self, task: str) -> Iterator[OpenPiClient]:
        with expecting_an_answer(), self.open(task) as client:
            yield client
