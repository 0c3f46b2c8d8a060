"""What is common to policies whose servers the sweep starts, shares and stops."""

from __future__ import annotations

import asyncio
import shutil
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BeforeValidator, Field

from policies.base import PolicyError
from policies.checkpoints import Checkpoints
from policies.hub import is_hub_id
from policies.openpi.client import OpenPiClient
from policies.serving.launch import ServerProcess
from policies.serving.libraries import ask_version
from policies.serving.memory import Memory
from runners.errors import MismatchError, UsageError
from runners.kinds.base import PolicyKind, TaskContext
from runners.kinds.options import Count, Seconds, Share, absolute

CONNECT_SECONDS = 20  # it was answering a moment ago
USABLE_SHARE = 0.9  # of its GPU share; CUDA itself needs the rest
PathOrName = Annotated[str, BeforeValidator(lambda x: str(path) if (path := absolute(x)).exists() else x)]
"""A path if there is one, and otherwise a Hub id or a command on the PATH."""

Served = TypeVar("Served", bound="ServedKind")
known_version = cache(ask_version)
_opened: dict[tuple[str, str, Path], Checkpoints] = {}  # so that a sweep stays at one commit of the Hub


class ServedKind(PolicyKind):
    package: ClassVar[str]
    """Of the library that defines its behaviour."""
    manual: ClassVar[str] = "docs/paper.md"
    checkpoints_class: ClassVar[type[Checkpoints]]
    checkpoints: PathOrName | None
    python: PathOrName | None
    servers: Count | None
    gpu_share: Share
    read_timeout: Seconds
    version: str | None = None
    digests: dict[str, str] = {}  # noqa: RUF012
    url: str = ""
    """Set, with `token`, for each episode."""
    token: str = Field("", repr=False)

    def checkpoint_set(self) -> str | None:
        source = self.checkpoints or ""
        return "/".join(Path(source).parts[-2:]) if source.startswith("/") else source

    async def library_version(self, context: TaskContext) -> str | None:
        if self.python is None:
            return None
        if shutil.which(self.python) is None:  # a cluster's driver need not have it
            return await context.on_a_worker(known_version, self.python, self.package)
        return known_version(self.python, self.package)

    def verify_server(self) -> None:
        """On a server's node, raise MismatchError unless it would run what the job's identity says."""
        self.verify()
        if self.python and ask_version(self.python, self.package) != self.version:
            raise MismatchError(f"{self.python} has another {self.package} than when the sweep began")

    def check_interpreter(self, library: str, clustered: bool) -> str:
        if self.python is None:
            raise UsageError(
                f"policy={self.identity()['name']} needs policy.python=PATH, the interpreter of {library}'s "
                f"environment, or {library.upper()}_PYTHON set to it ({self.manual})"
            )
        if not clustered and shutil.which(self.python) is None:
            raise UsageError(f"policy.python={self.python} is not an executable")
        version = None if clustered else known_version(self.python, self.package)
        if version == "":
            raise UsageError(f"policy.python={self.python} has no {library}; see {self.manual}")
        return f"{self.python}, with {library} {version}" if version else self.python

    @property
    def downloads(self) -> bool:
        return is_hub_id(self.checkpoints or "")

    def source(self, cache_dir: Path) -> Any:
        """Return its `checkpoints`, as its `checkpoints_class`."""
        if self.checkpoints is None:
            name = self.identity()["name"]
            raise UsageError(f"policy={name} needs policy.checkpoints=DIR, or a Hugging Face id ({self.manual})")
        key = self.package, self.checkpoints, cache_dir
        if key not in _opened:
            _opened[key] = self.checkpoints_class(self.checkpoints, cache_dir)
        return _opened[key]

    async def prepare(self: Served, context: TaskContext) -> Served:
        digests = await asyncio.to_thread(self.source(context.cache_dir).describe, context.task)
        if self.downloads and (terms := await asyncio.to_thread(self.source(context.cache_dir).terms_of_use)):
            context.progress.note(f"{self.checkpoints} comes with terms of use: {', '.join(map(str, terms))}")
        return self.updated(digests=digests, version=await self.library_version(context))

    def checkpoint(self) -> dict[str, Any]:
        return self.digests

    def check_space(self, tasks: Sequence[str], cache_dir: Path) -> str:
        self.source(cache_dir).check_space(tasks)
        return "has room for the checkpoints"

    def memory(self, task: str, cache_dir: Path) -> Memory:
        """Return what each of its servers needs."""
        return Memory()

    def fetch(self, task: str, cache_dir: Path) -> Path:
        """On a server's node, return the folder of the checkpoint that `prepare` found."""
        source = self.source(cache_dir)
        if source.describe(task) != self.digests:
            raise PolicyError(f"the checkpoint of {task} is not the one that the sweep began with, on this node")
        return source.fetch(task)

    def start(self, folder: Path, task: str, **options: Any) -> ServerProcess:
        """`options` are those of `ServerProcess`. A kind adds its own."""
        options |= {"gpu": self.gpu_share > 0, "memory_fraction": USABLE_SHARE * self.gpu_share or None}
        return ServerProcess(str(self.python), folder, task, **options)

    def open(self, task: str) -> closing[OpenPiClient]:
        timeouts: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS, "read_timeout": self.read_timeout}
        return closing(OpenPiClient(self.url, task=task, token=self.token, space=self.action_space(), **timeouts))
