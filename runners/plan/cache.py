"""What is slow to make, kept under a key of whatever made it. An entry is checked whenever it is read."""

from __future__ import annotations

import asyncio
import io
import json
import zipfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from records import digest, write_atomically
from runners.errors import NotCachedError
from runners.progress import Progress

LOCK_POLL_SECONDS = 0.2


class DamagedEntryError(Exception):
    pass


@dataclass(frozen=True)
class Cache:
    folder: Path
    progress: Progress
    read_only: bool = False

    def path(self, kind: str, task: str, made_by: object, suffix: str) -> Path:
        return self.folder / kind / f"{task}-{digest(made_by)}{suffix}"

    async def arrays(self, path: Path, make: Callable[[], Awaitable[bytes]]) -> bytes:
        """Return the .npz at `path`, having made it if it was absent or damaged."""
        if stored := _sound_arrays(path):
            return stored
        async with self.locked(path):
            if stored := _sound_arrays(path):  # another sweep has just made it
                return stored
            if path.exists():
                self.progress.warn(f"{path} is damaged, and is being made again")
            write_atomically(path, made := await make())
        return made

    @asynccontextmanager
    async def locked(self, path: Path) -> AsyncIterator[None]:
        """Context manager that keeps other sweeps from making the same entry."""
        if self.read_only:
            raise NotCachedError
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path.with_name(f".{path.name}.lock"))
        if not _acquire(lock):
            self.progress.say(f"Waiting for {path.name}, which is being made already.")
            while not _acquire(lock):
                await asyncio.sleep(LOCK_POLL_SECONDS)
        try:
            yield
        finally:
            lock.release()


def read_list(path: Path) -> list[Any]:
    """Return what `write_list` wrote, or nothing if there is no such file."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["digest"] == digest(stored["items"]):
            return stored["items"]
    except FileNotFoundError:
        return []
    except (ValueError, KeyError, TypeError):
        pass
    raise DamagedEntryError(f"{path} is damaged")


def write_list(path: Path, items: list[Any]) -> None:
    write_atomically(path, json.dumps({"digest": digest(items), "items": items}).encode())


def _sound_arrays(path: Path) -> bytes | None:
    try:
        with zipfile.ZipFile(io.BytesIO(stored := path.read_bytes())) as archive:
            return stored if archive.namelist() and archive.testzip() is None else None
    except Exception:  # it is absent, or damaged in one of the many ways that zipfile tells apart
        return None


def _acquire(lock: BaseFileLock) -> bool:
    try:
        lock.acquire(timeout=0)
    except Timeout:
        return False
    return True
