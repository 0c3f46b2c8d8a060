"""What this process may use of its machine. Slurm, taskset and containers allow less than the machine has."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import psutil

from runners.episode.platform import nvidia_cards

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
OWN_BYTES = 1.5e9  # of the driver and of Ray


@dataclass(frozen=True)
class Node:
    cpus: int
    memory: float
    """Bytes for simulators and policy servers."""
    gpus: int = 0
    gpu_memory: float | None = None
    """Bytes on its smallest card, where that is known."""


def this_node() -> Node:
    cpus = min([len(os.sched_getaffinity(0)), *_cpu_quotas()])
    memory = min([psutil.virtual_memory().available, *_memory_limits()])
    cards = gpu_memories()
    return Node(max(int(cpus), 1), memory - OWN_BYTES, len(cards), min(cards, default=None))


def gpu_memories() -> list[int]:
    """Return the bytes on each NVIDIA card that CUDA_VISIBLE_DEVICES leaves to this process."""
    sizes = [size for _, size in nvidia_cards()]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None or not sizes:
        return sizes
    names = list(takewhile(lambda name: name.isdigit() or name.startswith(("GPU-", "MIG-")), visible.split(",")))
    # Slurm may number a job's cards as the whole machine does, and a card may be named by its UUID.
    known = dict(zip(map(str, range(len(sizes))), sizes, strict=True))
    return [known.get(name, min(sizes)) for name in names][: len(sizes)]


def _cpu_quotas() -> Iterator[float]:
    for folder in _cgroup_folders("cpu"):
        quota = _numbers(folder / "cpu.max") or _numbers(folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us")
        if quota:
            yield quota[0] / quota[1]


def _memory_limits() -> Iterator[int]:
    for folder in _cgroup_folders("memory"):
        yield from _numbers(folder / "memory.max") or _numbers(folder / "memory.limit_in_bytes")


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """Yield this process's group and all above it, in either version of cgroups. Each may set a limit."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            relative = Path(group.lstrip("/"))
            yield from (CGROUPS / controllers / folder for folder in (relative, *relative.parents))


def _numbers(*paths: Path) -> list[int]:
    """Return nothing where there is no limit: a file is absent, or says `max` or -1."""
    with suppress(OSError, ValueError):
        numbers = [int(word) for path in paths for word in path.read_text().split()]
        if min(numbers) > 0:
            return numbers
    return []
