"""Read jobs, also while a sweep is writing them. Nothing here changes a file."""

from __future__ import annotations

import gzip
import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from records.format import COMPRESSED_FILE, EPISODES_FILE, FORMAT, JOB_FILE, Episode, Job, RecordError
from records.migrations import upgrade


def find_jobs(root: Path) -> list[Path]:
    """Return the job folders at any depth under `root`, itself included. Hidden folders are passed over."""
    found, visited = [], set()
    for folder, children, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        is_new = real not in visited
        visited.add(real)
        if is_new and JOB_FILE in files:
            found.append(Path(folder))
        children[:] = sorted(child for child in children if is_new and not child.startswith("."))
    return sorted(found)


def episodes_path(folder: Path) -> Path:
    """Return the file that holds a job's episodes: the plain one, unless `gzip` has replaced it."""
    plain, compressed = folder / EPISODES_FILE, folder / COMPRESSED_FILE
    return compressed if compressed.exists() and not plain.exists() else plain


def chunks_path(folder: Path, episode: int) -> Path:
    return folder / "chunks" / f"episode_{episode:06d}.npz"


def video_path(folder: Path, episode: int) -> Path:
    return folder / "videos" / f"episode_{episode:06d}.mp4"


def read_job(folder: Path) -> Job:
    path = folder / JOB_FILE
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored["format"]) in range(1, FORMAT + 1):
            job = Job(**_known(upgrade(stored), Job))
            job.to_json()  # Python reads NaN, which JSON does not have
            return job
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise RecordError(f"{path} is damaged: {error}") from None
    raise RecordError(f"{path} has format {version!r}; this release reads up to {FORMAT}. Upgrade pace-bench.")


def read_episodes(folder: Path) -> Iterator[Episode]:
    """Yield a job's episodes in the order stored, passing over a last line that is still being written."""
    return (episode for episode, _ in scan_episodes(episodes_path(folder)))


def scan_episodes(path: Path) -> Iterator[tuple[Episode, int]]:
    """Yield each whole episode with the offset at which its line ends."""
    if not path.exists():
        return
    seen: set[int] = set()
    end = 0
    for number, line in enumerate(_lines(path), start=1):
        end += len(line)
        if line.isspace():
            continue
        try:
            episode = Episode(**_known(json.loads(line), Episode))
        except (ValueError, TypeError) as error:
            if not line.endswith(b"\n"):
                return
            raise RecordError(f"{path} is damaged at line {number}, and was left untouched: {error}") from None
        if episode.episode in seen:
            raise RecordError(f"{path} has a duplicate of episode {episode.episode} at line {number}")
        seen.add(episode.episode)
        yield episode, end
        if not line.endswith(b"\n"):
            return  # what a writer adds from here on is the rest of this line


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) if path.name == COMPRESSED_FILE else path.open("rb") as file:
            yield from file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RecordError(f"{path} is damaged: {error}") from None


def _known(stored: Any, record: type[Job | Episode]) -> dict[str, Any]:
    return {name: stored[name] for name in record.__dataclass_fields__ if name in stored}
