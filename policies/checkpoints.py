"""A checkpoint for each task, in a folder or on the Hugging Face Hub. Each kind of policy says which files it has."""

from __future__ import annotations

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pace_storage import combined_digest, file_digest
from pace_storage.digests import files_under
from policies.base import PolicyError
from policies.hub import HubRepository, is_hub_id

TERMS = ("TERMS.md", "NOTICE", "LICENSE", "LICENSE.md")


class Folder:
    """Has the methods of a `HubRepository`, with nothing to download."""

    def __init__(self, root: Path, cache_dir: Path | None) -> None:
        self.id, self.root, self._cache_dir = str(root), root, cache_dir

    def has(self, name: str) -> bool:
        return self._path(name).is_file()

    def under(self, prefix: str) -> list[str]:
        return [path.relative_to(self.root).as_posix() for path in files_under(self.root / prefix)]

    def folders(self) -> list[str]:
        return [path.name for path in self.root.glob("[!.]*") if path.is_dir()]

    def size(self, name: str) -> int:
        return self._path(name).stat().st_size

    def sha256(self, names: list[str]) -> list[str]:
        try:
            with ThreadPoolExecutor() as threads:
                return list(threads.map(lambda name: file_digest(self._path(name), self._cache_dir), names))
        except OSError as error:
            raise PolicyError(f"Cannot read the checkpoint in {self.id}: {error}") from error

    def ensure(self, names: Iterable[str]) -> None:
        pass

    def check_space(self, names: Iterable[str]) -> None:
        pass

    def _path(self, name: str) -> Path:
        """`..` is the folder that the root is named in, even where the root is a link."""
        return Path(os.path.normpath(self.root / name))


@dataclass(frozen=True)
class Files:
    """One task's checkpoint, by the names that its source has."""

    prefix: str
    """Its folder with a closing `/`, or empty if the source is itself the checkpoint."""
    parts: dict[str, dict[str, str]]
    """The `weights` and whatever else is loaded: each file, under a key that is the same wherever it lies."""

    @property
    def names(self) -> list[str]:
        return [name for files in self.parts.values() for name in files.values()]


class Checkpoints:
    """`source` is a folder, or else a Hub id (`owner/name`, or `owner/name@revision`).

    It holds a checkpoint for each task, or is itself one, which then serves every task. Downloads, and the digests
    of large files, are kept under `cache_dir`. Whatever downloads may raise ConnectionError.
    """

    source: Folder | HubRepository

    def __init__(self, source: str | Path, cache_dir: Path | None) -> None:
        folder = Path(source).expanduser().absolute()
        if cache_dir and is_hub_id(str(source)):
            self.source = HubRepository(str(source), Path(cache_dir).expanduser().absolute())
        elif source and folder.is_dir():
            self.source = Folder(folder, cache_dir)
        else:
            raise PolicyError(f"Checkpoints: {str(source)!r} is neither a folder nor a Hub id (owner/name).")

    def files(self, task: str) -> Files:
        """Raise PolicyError if the task has no checkpoint."""
        raise NotImplementedError

    def describe(self, task: str) -> dict[str, str]:
        """Return a digest of every byte of each part, the same from the Hub as from a folder."""
        return {
            part: combined_digest(dict(zip(files, self.source.sha256(list(files.values())), strict=True)))
            for part, files in self.files(task).parts.items()
        }

    def fetch(self, task: str) -> Path:
        """Return the task's folder, having downloaded what is missing or damaged."""
        files = self.files(task)
        self.source.ensure([*files.names, *self._terms()])
        return self.source.root / files.prefix

    def terms_of_use(self) -> list[Path]:
        """Return the files in which their publisher says how they may be used, having downloaded them."""
        self.source.ensure(self._terms())
        return [self.source.root / name for name in self._terms()]

    def stored_bytes(self, task: str) -> int:
        return sum(map(self.source.size, self.files(task).parts["weights"].values()))

    def check_space(self, tasks: Iterable[str]) -> None:
        """Raise PolicyError unless this machine has room for whatever these tasks still need downloaded."""
        self.source.check_space({name for task in tasks for name in self.files(task).names})

    def _terms(self) -> list[str]:
        return list(filter(self.source.has, TERMS))
