"""Keep a result from replacing a file that is somebody else's."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path


def refuse_foreign(path: Path, what: str, is_ours: Callable[[Path], bool]) -> None:
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_ours(path))):
        raise ValueError(f"{path} exists and is not {what} that this program wrote; choose another name, or remove it")
