"""`policy=xpolicylab`: XPolicyLab servers that the user runs, each of which plays one episode at a time."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictBool

from pace_actions import SPACES, ActionSpace
from policies.base import EVERY_STEP, PolicyError
from policies.connection import endpoint
from policies.xpolicylab.client import XPolicyLabClient
from runners.fingerprint.revisions import Part
from runners.kinds.base import PolicyCheck, TaskContext
from runners.kinds.policies.remote import RemoteKind, expecting_an_answer, warn_of_unnamed_weights


def _addresses(value: Any) -> tuple[str, ...]:
    urls = value if isinstance(value, list | tuple) else [value]
    try:
        endpoints = [endpoint(url) for url in urls]
    except PolicyError as error:  # not a ValueError, whose message would repeat any credentials
        raise PolicyError(f"policy.url: {error}") from None
    if not endpoints or len(set(endpoints)) < len(endpoints):
        raise ValueError("should name each server once, as in [ws://127.0.0.1:19000,ws://127.0.0.1:19001]")
    return tuple(urls)


class XPolicyLabKind(RemoteKind):
    url: Annotated[tuple[str, ...], BeforeValidator(_addresses)]
    actions: Literal["joints", "ee"]
    history: Annotated[int, Field(strict=True, ge=0, le=100)] | None
    depth: StrictBool
    protocol: str | None = None
    """Set by `prepare`, as `XPolicyLabClient` names it."""
    instances: dict[str, str | None] = {}  # noqa: RUF012
    """For weights without a name, the process that each address must go on being."""

    def checks(self, tasks: Sequence[str], cache_dir: Path, clustered: bool) -> Iterator[PolicyCheck]:
        def answers() -> str:
            protocol, _ = self._survey(tasks[0])
            frames = "take frames between queries" if protocol == "call" else "take a frame only with a query"
            return f"{len(self.url)} server(s) answer, and {frames}; noise is not seeded, so reruns will differ"

        yield "policy server", answers

    async def prepare(self, context: TaskContext) -> XPolicyLabKind:
        protocol, instances = await asyncio.to_thread(self._survey, context.task)
        if protocol == "infer":
            context.progress.warn(
                f"{self.url[0]} runs XPolicyLab from before August 2026. As under its own client, it gets no frames "
                "between queries. It cannot say whether it serves an adapter that needs its own loop (docs/policies.md)"
            )
        if self.checkpoint_name is not None:
            return self.updated(protocol=protocol, session=None)
        warn_of_unnamed_weights(self.url[0], context)
        return self.updated(protocol=protocol, instances=instances)

    def identity(self) -> dict[str, Any]:
        reads = {"protocol": self.protocol, "history": self._history(), "depth": self.depth}
        return {"name": "xpolicylab", "noise_seeded": False, "session": self.session} | reads

    def modules(self) -> list[str]:
        return [XPolicyLabClient.__module__]

    def parts(self) -> list[Part]:
        return [self._part("xpolicylab")]

    def checkpoint(self) -> dict[str, Any]:
        return {"name": self.checkpoint_name}

    def action_space(self) -> ActionSpace:
        return SPACES[self.actions]

    def gives(self, task: str) -> tuple[str, ...]:
        return XPolicyLabClient.gives

    def addresses(self) -> tuple[str, ...]:
        return self.url

    def at(self, address: str) -> XPolicyLabKind:
        return self.updated(url=(address,))

    def open(self, task: str) -> closing[XPolicyLabClient]:
        (url,) = self.url  # whoever plays an episode is lent one server
        options = self.connection_options(is_prepared=self.protocol is not None)
        options |= self.model_dump(include={"depth", "protocol"})
        options |= {"space": self.action_space(), "history": self._history(), "instance": self.instances.get(url)}
        return closing(XPolicyLabClient(url, task, **options))

    def _history(self) -> int | str:
        if self.protocol == "infer":
            return 0
        return EVERY_STEP if self.history is None else self.history

    def _survey(self, task: str) -> tuple[str | None, dict[str, str | None]]:
        """Greet every server. Return the protocol that they share, and each one's process."""
        protocols, instances = {}, dict[str, str | None]()
        for url in self.url:
            with expecting_an_answer(), self.at(url).open(task) as client:
                client.connect()
            for other, instance in instances.items():
                if instance is not None and instance == client.instance:
                    raise PolicyError(f"{other} and {url} are one server. List each once in policy.url.")
            protocols[client.protocol], instances[url] = url, client.instance
        if len(protocols) > 1:
            raise PolicyError(f"{' and '.join(protocols.values())} run different versions of XPolicyLab. Use one.")
        if "infer" in protocols and self.history:
            raise PolicyError(
                f"{protocols['infer']} runs XPolicyLab from before August 2026, which takes no frames between "
                "queries. Update it, or leave out policy.history."
            )
        return next(iter(protocols)), instances
