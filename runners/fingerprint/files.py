"""Find the files and folders that a class's options name, at any depth, and digest them."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pace_storage import file_digest, folder_digests
from records import digest


@dataclass(frozen=True)
class Folders:
    """Where a sweep starts, and where it writes. What it writes is never part of a folder that an option names."""

    working: Path
    results: Path
    cache: Path

    def digest(self, text: str) -> str | None:
        """Return what stands for the file or folder that `text` names, or None if it names none."""
        path = self.working / text
        # A bare word may as well be a mode that happens to be a file's name too, so the word itself counts.
        word = "" if _looks_like_path(text) else f"{text} "
        if text and os.path.isfile(path):  # noqa: PTH113 (Path's own raises for a long text)
            return f"{word}sha256:{file_digest(path, self.cache)[:16]}"
        if text and os.path.isdir(path) and path.resolve() not in (self.results.resolve(), self.cache.resolve()):  # noqa: PTH112
            files = folder_digests(path, self.cache, skip=(self.results, self.cache))
            if files or not word:
                return f"{word}folder:{digest(files)}"
        return None


def absolute_if_path(text: str) -> str:
    """Workers have other working directories. A bare word is never rewritten."""
    path = os.path.expanduser(text)  # noqa: PTH111
    return str(Path(path).absolute()) if _looks_like_path(text) and os.path.exists(path) else text  # noqa: PTH110


def map_texts(change: Callable[[str], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {name: map_texts(change, part) for name, part in value.items()}
    if isinstance(value, list):
        return [map_texts(change, part) for part in value]
    return change(value) if isinstance(value, str) else value


def _looks_like_path(text: str) -> bool:
    return "/" in text or "." in text
