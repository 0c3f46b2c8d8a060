"""`policy=pi05`: a π0.5 for each task, from a folder or the Hub."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from policies.base import PolicyError
from policies.pi05 import memory
from policies.pi05.checkpoints import Checkpoints
from policies.serve import MAX_BATCH_SIZE
from policies.serving.launch import ServerProcess
from policies.serving.memory import Memory
from runners.errors import UsageError
from runners.kinds.base import PolicyCheck, TaskContext
from runners.kinds.options import Count
from runners.kinds.policies.served import ServedKind

_checkpoints = cache(Checkpoints)  # so that a sweep stays at one commit of the Hub


class Pi05Kind(ServedKind):
    package = "openpi"
    batch_size: Annotated[Count, Field(le=MAX_BATCH_SIZE)]
    digests: dict[str, Any] = {}  # noqa: RUF012

    def checks(self, tasks: Sequence[str], cache_dir: Path, clustered: bool) -> Iterator[PolicyCheck]:
        def files() -> str:
            if self.checkpoints is None:
                raise UsageError(
                    "policy=pi05 needs policy.checkpoints=DIR, or a Hugging Face id such as niejunnan25/pi05-robotwin"
                )
            _checkpoints(self.checkpoints, cache_dir).check(tasks)
            return f"weights and norm stats for {len(tasks)} task(s)"

        yield "checkpoints", files
        yield "openpi's interpreter", partial(self.check_interpreter, "openpi", clustered)

    def check_space(self, tasks: Sequence[str], cache_dir: Path) -> str:
        _checkpoints(self.checkpoints, cache_dir).check_space(tasks)
        return "has room for the checkpoints"

    def memory(self, task: str, cache_dir: Path) -> Memory:
        try:
            stored_bytes = _checkpoints(self.checkpoints or "", cache_dir).stored_bytes(task)
        except PolicyError:  # which the check of the checkpoints reports
            return Memory()
        return memory.needed(stored_bytes, on_gpu=self.gpu_share > 0)

    async def prepare(self, context: TaskContext) -> Pi05Kind:
        source = _checkpoints(self.checkpoints, context.cache_dir)
        digests = await asyncio.to_thread(source.describe, context.task)
        return self.updated(digests=digests, version=await self.library_version(context))

    def identity(self) -> dict[str, Any]:
        device = "gpu" if self.gpu_share else "cpu"  # like the batch size, it changes the rounding
        return {
            "name": "pi05",
            "version": self.version,
            "noise_seeded": True,
            "batch_size": self.batch_size,
            "device": device,
        }

    def modules(self) -> list[str]:
        return ["policies.pi05.start", "policies.serving.batching", "policies.openpi.client"]

    def gives(self, task: str) -> tuple[str, ...]:
        return "samples", "trace", "guidance"

    def checkpoint(self) -> dict[str, Any]:
        return self.digests

    def fetch(self, task: str, cache_dir: Path) -> Path:
        source = _checkpoints(self.checkpoints, cache_dir)
        if source.describe(task) != self.digests:
            raise PolicyError(f"the checkpoint of {task} is not the one that the sweep began with, on this node")
        return source.fetch(task)

    def start(self, folder: Path, task: str, **options: Any) -> ServerProcess:
        return super().start(folder, task, kind="pi05", batch_size=self.batch_size, **options)
