"""What is slow to make, kept under a key of whatever made it. An entry is checked whenever it is read.

What the package ships for the starter is a read-only layer under the cache, with the same names. It comes first, so
that everyone has the same weights whatever their own cache holds.
"""

from __future__ import annotations

import asyncio
import io
import json
import zipfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import BaseFileLock, FileLock, Timeout

from records import digest, write_atomically
from runners.errors import NotCachedError, UsageError
from runners.paths import HOME
from runners.progress import Progress

SHIPPED = HOME / "policies" / "starter" / "shipped"
LOCK_POLL_SECONDS = 0.2
Entry = TypeVar("Entry")


class DamagedEntryError(Exception):
    pass


@dataclass(frozen=True)
class Cache:
    folder: Path
    progress: Progress
    read_only: bool = False

    def path(self, kind: str, task: str, made_by: object, suffix: str) -> Path:
        return self.folder / kind / f"{task}-{digest(made_by)}{suffix}"

    def layers(self, path: Path) -> list[Path]:
        """Return where to read an entry: in the package if it is shipped, and in the cache."""
        shipped = SHIPPED / path.relative_to(self.folder)
        return [shipped, path] if shipped.exists() else [path]

    async def arrays(self, path: Path, make: Callable[[], Awaitable[bytes]]) -> bytes:
        """Return the .npz at `path`, having made it if it was absent or damaged."""
        return await self._entry(path, _sound_arrays, make, write_atomically)

    async def values(self, path: Path, make: Callable[[], Awaitable[list[Any]]]) -> list[Any]:
        """Do the same for a list that JSON can hold."""
        return await self._entry(path, _sound_list, make, write_list)

    async def _entry(
        self,
        path: Path,
        read: Callable[[Path], Entry | None],
        make: Callable[[], Awaitable[Entry]],
        write: Callable[[Path, Entry], None],
    ) -> Entry:
        for layer in self.layers(path):
            if stored := read(layer):
                return stored
            if layer != path:
                raise UsageError(f"{layer} is damaged; install pace-bench again")
        async with self.locked(path):
            if stored := read(path):  # another sweep has just made it
                return stored
            if path.exists():
                self.progress.warn(f"{path} is damaged, and is being made again")
            write(path, made := await make())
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


def _sound_list(path: Path) -> list[Any] | None:
    try:
        return read_list(path)
    except DamagedEntryError:
        return None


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
