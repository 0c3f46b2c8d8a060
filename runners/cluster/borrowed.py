"""Servers that the user runs and that keep an episode's state. A command has them to itself, and lends them out."""

from __future__ import annotations

from policies.claims import claim
from policies.connection import ServerGoneError, endpoint
from runners.errors import UsageError
from runners.kinds.base import PolicyKind


class BorrowedServer:
    """Stands in for a `PolicyServer`, but plays one episode at a time, and cannot be started or stopped."""

    shared = False
    lost = False
    """It may come back at any time, so each task tries it again, unless it is retired."""

    def __init__(self, address: str) -> None:
        held = claim(f"command on {endpoint(address)}")
        if held is None:
            raise UsageError(
                f"another pace-bench command is using {address}, which keeps the state of one episode; "
                "wait for that command to end, or start another server and name it in policy.url"
            )
        self._address, self._claim = address, held
        self._gone = ""

    async def serve(self, policy: PolicyKind, task: str) -> PolicyKind:
        if self._gone:
            raise ServerGoneError(self._gone)
        return policy.at(self._address)

    def retire(self, reason: str) -> None:
        """Lend it out no more, because what answers at its address may now hold other weights."""
        self._gone = reason

    def report_broken(self, reachable: PolicyKind) -> None:
        pass

    def close(self) -> None:
        self._claim.close()
