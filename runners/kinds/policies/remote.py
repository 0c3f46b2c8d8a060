"""What is common to policies whose servers the user runs."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import Field

from policies.base import PolicyError
from policies.serving.wire import TOKEN_VARIABLE
from runners.kinds.base import PolicyKind, TaskContext
from runners.kinds.options import Seconds


class RemoteKind(PolicyKind):
    checkpoint_name: str | None = Field(alias="checkpoint")
    connect_timeout: Seconds
    read_timeout: Seconds
    token: str | None = Field(default_factory=lambda: os.environ.get(TOKEN_VARIABLE), repr=False)
    session: str | None = Field(default_factory=lambda: secrets.token_hex(6))
    """Stands for the weights of a server that names none. No other sweep has the same, so none adds to its jobs."""

    def checkpoint_set(self) -> str | None:
        return self.checkpoint_name

    def connection_options(self, is_prepared: bool) -> dict[str, Any]:
        """Once a job counts on weights without a name, their server is not waited for: it might bring others."""
        options = self.model_dump(include={"token", "connect_timeout", "read_timeout"})
        return options | {"reconnect": not (is_prepared and self.session)}


def warn_of_unnamed_weights(url: str, context: TaskContext) -> None:
    context.progress.warn(
        f"{url} does not say which weights it serves, so {context.task} gets new jobs that no later sweep "
        "will resume. To keep them open, name the weights with policy.checkpoint=NAME"
    )


@contextmanager
def expecting_an_answer() -> Iterator[None]:
    """Before the first episode, a server that is not there is the user's to start, and no fault to try again."""
    try:
        yield
    except (ConnectionError, TimeoutError) as error:
        raise PolicyError(f"{error} Start it, or correct policy.url.") from None
