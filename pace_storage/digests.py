"""Digests of values, files and folders. That of a large file is remembered, so that a checkpoint is read once."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pace_storage.writing import write_atomically

REMEMBER_FROM_BYTES = 2**16
SETTLED_SECONDS = 2  # a file system's clock may be this coarse, and would hide a second write
MAX_FILES = 100_000
NOTES_VERSION = 2  # notes of version 1 may hold digests that the Hub claimed and nothing checked


def digest(value: object) -> str:
    """Return a short, stable hash of bytes or of anything JSON can hold."""
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True, allow_nan=False).encode()
    return hashlib.sha256(data).hexdigest()[:12]


def file_digest(path: Path, cache_dir: Path | None) -> str:
    """Return the file's digest. Any write changes its ctime, which no program can set back."""
    status = path.stat()
    if cache_dir is None or status.st_size < REMEMBER_FROM_BYTES:
        return _read(path)
    with suppress(OSError, ValueError):
        if len(known := bytes.fromhex(_note(path, status, cache_dir).read_text())) == hashlib.sha256().digest_size:
            return known.hex()
    settled = time.time() - status.st_ctime > SETTLED_SECONDS
    found = _read(path)
    if settled and _signature(path.stat()) == _signature(status):
        remember(path, status, found, cache_dir)
    return found


def remember(path: Path, status: os.stat_result, digest: str, cache_dir: Path) -> None:
    """Note the digest that the file has for as long as its status is `status`."""
    with suppress(OSError):  # a node may have no cache that it can write to
        write_atomically(_note(path, status, cache_dir), digest.encode(), sync=False)


def folder_digests(
    folder: Path,
    cache_dir: Path | None,
    skip: tuple[Path, ...] = (),
    *,
    counts: Callable[[Path], bool] = lambda _: True,
    limit: int | None = MAX_FILES,
) -> dict[str, str]:
    """Return the digest of each file at any depth, by its relative name. Hidden files and `skip` are left out.

    `counts` says which of the other files to keep, and `limit` how many of those there may be.
    """
    files = list(islice(filter(counts, files_under(folder, skip)), None if limit is None else limit + 1))
    if limit is not None and len(files) > limit:
        raise ValueError(f"{folder} holds more than the limit of {limit:,} files")
    with ThreadPoolExecutor() as threads:
        digests = threads.map(lambda path: file_digest(path, cache_dir), files)
        return {path.relative_to(folder).as_posix(): found for path, found in zip(files, digests, strict=True)}


def files_under(folder: Path, skip: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files at any depth, through links, without hidden ones or those in the folders to `skip`."""
    visited = {path.resolve() for path in skip}
    for parent, children, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        if real in visited and Path(parent) != folder:
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(name for name in children if not name.startswith((".", "__pycache__", "__MACOSX")))
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names) if not name.startswith(".")))


def combined_digest(files: dict[str, str]) -> str:
    """One digest from those of several files, given by name."""
    return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()


def _note(path: Path, status: os.stat_result, cache_dir: Path) -> Path:
    key = repr((NOTES_VERSION, path.resolve(), _signature(status)))
    return cache_dir / "digests" / hashlib.sha256(key.encode()).hexdigest()


def _signature(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _read(path: Path) -> str:
    found = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            found.update(block)
    return found.hexdigest()
