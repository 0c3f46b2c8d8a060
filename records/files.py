"""Content digests and all-or-nothing writes."""

from __future__ import annotations

import hashlib
import json
import os
import uuid
from pathlib import Path


def digest(value: object) -> str:
    """Return a short, stable hash of bytes or of anything JSON can hold."""
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True, allow_nan=False).encode()
    return hashlib.sha256(data).hexdigest()[:12]


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` with `data`, so that a reader or a crash finds the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
