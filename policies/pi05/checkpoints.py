"""Find each task's checkpoint, in a folder or on the Hugging Face Hub."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pace_storage import combined_digest
from policies.base import PolicyError
from policies.hub import HubRepository, RemoteFile, is_hub_id
from policies.pi05.layout import PARAMS, TOKENIZER, Checkpoint, check_norm_stats, find_norm_stats


@dataclass(frozen=True)
class RemoteCheckpoint:
    prefix: str
    """`<task>/`, or empty if the repository is itself one checkpoint."""
    weights: list[RemoteFile]
    norm_stats: RemoteFile
    tokenizer: RemoteFile | None

    @classmethod
    def find(cls, hub: HubRepository, task: str) -> RemoteCheckpoint:
        listing = hub.listing
        prefix = "" if listing.under(f"{PARAMS}/") else f"{task}/"
        weights = listing.under(f"{prefix}{PARAMS}/")
        if not weights:
            tasks = {file.name.split("/")[0] for file in listing.files if f"/{PARAMS}/" in file.name}
            found = ", ".join(sorted(tasks)) or "none"
            raise PolicyError(f"{hub.id} has no checkpoint for {task} ({task}/{PARAMS}/). It has: {found}.")
        files = {file.name.removeprefix(prefix): file for file in listing.under(prefix)}
        norm_stats = files[find_norm_stats(f"{hub.id}/{prefix}", files)]
        return cls(prefix, weights, norm_stats, listing.find(prefix + TOKENIZER) or listing.find(TOKENIZER))

    @property
    def files(self) -> list[RemoteFile]:
        return [self.norm_stats, *filter(None, [self.tokenizer]), *self.weights]

    def digests(self, hub: HubRepository) -> dict[str, str | None]:
        hub.ensure([file for file in self.files if not file.is_large])
        weights = {file.name.removeprefix(f"{self.prefix}{PARAMS}/"): hub.sha256(file) for file in self.weights}
        return {
            "weights": combined_digest(weights),
            "norm_stats": hub.sha256(self.norm_stats),
            "tokenizer": hub.sha256(self.tokenizer) if self.tokenizer else None,
        }


class Checkpoints:
    """`source` is a folder, or else a Hub id (`owner/name`, or `owner/name@revision`).

    It holds a checkpoint per task, or is itself one checkpoint, which then serves every task.
    Downloads, and the digests of large files, are kept under `cache_dir`.
    """

    def __init__(self, source: str, cache_dir: Path) -> None:
        self.source = str(source)
        self._folder = Path(source).expanduser().absolute()
        self._cache_dir = Path(cache_dir).expanduser().absolute()
        self._hub = HubRepository(self.source, self._cache_dir) if is_hub_id(self.source) else None

    def check(self, tasks: Iterable[str]) -> None:
        """Raise PolicyError unless every task has weights and sound norm stats. It may raise ConnectionError."""
        if not self._hub:
            for task in tasks:
                self._local(task)
            return
        found = [RemoteCheckpoint.find(self._hub, task) for task in tasks]
        self._hub.ensure(list(dict.fromkeys(checkpoint.norm_stats for checkpoint in found)))
        for checkpoint in found:
            check_norm_stats(f"{self._hub.id}/{checkpoint.prefix}", self._hub.snapshot / checkpoint.norm_stats.name)

    def check_space(self, tasks: Iterable[str]) -> None:
        """Raise PolicyError unless this machine has room for whatever these tasks still need downloaded."""
        if self._hub:
            self._hub.check_space({file for task in tasks for file in RemoteCheckpoint.find(self._hub, task).files})

    def stored_bytes(self, task: str) -> int:
        if self._hub:
            return sum(file.size for file in RemoteCheckpoint.find(self._hub, task).weights)
        return sum(path.stat().st_size for path in self._local(task).params.rglob("*") if path.is_file())

    def fetch(self, task: str) -> Path:
        """Return the task's folder, having downloaded what is missing or damaged, or raise ConnectionError."""
        if not self._hub:
            return self._local(task).folder
        checkpoint = RemoteCheckpoint.find(self._hub, task)
        self._hub.ensure(checkpoint.files)
        return self._hub.snapshot / checkpoint.prefix

    def describe(self, task: str) -> dict[str, str | None]:
        """Return digests of the task's weights, norm stats and tokenizer, the same from the Hub as from a folder.

        It downloads only the small files for which the Hub lists no SHA-256, and may raise ConnectionError.
        """
        return RemoteCheckpoint.find(self._hub, task).digests(self._hub) if self._hub else self._local(task).digests()

    def _local(self, task: str) -> Checkpoint:
        root = self._folder
        if not self.source or not root.is_dir():
            raise PolicyError(f"Checkpoints: {self.source!r} is neither a folder nor a Hub id (owner/name).")
        checkpoint = Checkpoint(root if (root / PARAMS).is_dir() else root / task, self._cache_dir)
        if not checkpoint.folder.is_dir():
            found = ", ".join(sorted(path.parent.name for path in root.glob(f"*/{PARAMS}"))) or "none"
            raise PolicyError(f"{root} has no checkpoint for {task} ({task}/{PARAMS}/). It has: {found}.")
        checkpoint.check()
        return checkpoint
