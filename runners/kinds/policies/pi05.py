"""`policy=pi05`: a π0.5 for each task, from a folder or the Hub."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from policies.base import PolicyError
from policies.pi05 import memory
from policies.pi05.checkpoints import Pi05Checkpoints
from policies.serve import MAX_BATCH_SIZE
from policies.serving.launch import ServerProcess
from policies.serving.memory import Memory
from runners.errors import UsageError
from runners.kinds.base import PolicyCheck
from runners.kinds.options import Count
from runners.kinds.policies.served import ServedKind


class Pi05Kind(ServedKind):
    package = "openpi"
    checkpoints_class = Pi05Checkpoints
    batch_size: Annotated[Count, Field(le=MAX_BATCH_SIZE)]

    def checks(self, tasks: Sequence[str], cache_dir: Path, clustered: bool) -> Iterator[PolicyCheck]:
        def files() -> str:
            self.source(cache_dir).check(tasks)
            return f"weights and norm stats for {len(tasks)} task(s)"

        yield "checkpoints", files
        yield "openpi's interpreter", partial(self.check_interpreter, "openpi", clustered)

    def memory(self, task: str, cache_dir: Path) -> Memory:
        try:
            stored_bytes = self.source(cache_dir).stored_bytes(task)
        except (PolicyError, UsageError):  # which the check of the checkpoints reports
            return Memory()
        return memory.needed(stored_bytes, on_gpu=self.gpu_share > 0)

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
        return "samples", "trace", "guidance", "attention"

    def start(self, folder: Path, task: str, **options: Any) -> ServerProcess:
        return super().start(folder, task, kind="pi05", batch_size=self.batch_size, **options)
