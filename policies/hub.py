"""The files of a Hugging Face repository, downloaded as they are needed and checked against its listing."""

from __future__ import annotations

import hashlib
import json
import multiprocessing
import os
import re
import shutil
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from pace_storage import file_digest, write_atomically
from pace_storage.digests import remember
from policies.base import PolicyError

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?")
LISTING_SECONDS = 20
GRACE_SECONDS, SLOWEST_BYTES_PER_SECOND = 300, 10**6
PARALLEL_DOWNLOADS = 8
SPARE_BYTES = 10**9
"""Left free after a download, because results usually go to the same disk."""


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    digest: str
    """The SHA-256 of a file in large-file storage, and otherwise Git's id of the blob."""

    @property
    def is_large(self) -> bool:
        return len(self.digest) == 2 * hashlib.sha256().digest_size


@dataclass(frozen=True)
class Listing:
    commit: str
    files: tuple[RemoteFile, ...]


def is_hub_id(source: str) -> bool:
    """Say whether it is `owner/name` or `owner/name@revision`, and no folder."""
    return bool(HUB_ID.fullmatch(source)) and not Path(source).exists()


class HubRepository:
    """Lists the repository once and stays at that commit, so what it describes is what it fetches."""

    def __init__(self, source: str, cache_dir: Path) -> None:
        self.id, _, revision = source.partition("@")
        self._revision = revision or None
        self._cache_dir, self._cache = cache_dir, cache_dir / "checkpoints"
        # huggingface_hub's documented cache layout, which stores a file once across commits.
        self._store = self._cache / f"models--{self.id.replace('/', '--')}"
        self._partial = self._store / "partial"
        self._saved_listing = self._store / f"listing-{(revision or 'main').replace('/', '--')}.json"

    @property
    def root(self) -> Path:
        """The folder that `ensure` fills."""
        return self._store / "snapshots" / self.listing.commit

    def has(self, name: str) -> bool:
        return name in self._files

    def under(self, prefix: str) -> list[str]:
        """List a folder at any depth, without its hidden files."""
        return [name for name in self._files if name.startswith(prefix) and "/." not in f"/{name}"]

    def folders(self) -> list[str]:
        return list({name.partition("/")[0] for name in self._files if "/" in name})

    def size(self, name: str) -> int:
        return self._files[name].size

    def sha256(self, names: list[str]) -> list[str]:
        """It downloads only the small files, for which the Hub lists no SHA-256."""
        files = [self._files[name] for name in names]
        self.ensure(file.name for file in files if not file.is_large)
        return [file.digest if file.is_large else file_digest(self.root / file.name, None) for file in files]

    def ensure(self, names: Iterable[str]) -> None:
        """Download what is missing or damaged, or raise ConnectionError. Threads and processes may do so at once."""
        files = [self._files[name] for name in dict.fromkeys(names)]
        lacking = [file for file in files if not self._link_if_whole(file)]
        if not lacking:
            return
        self.check_space(file.name for file in lacking)
        seconds = GRACE_SECONDS + sum(file.size for file in lacking) / SLOWEST_BYTES_PER_SECOND
        # Its threads are daemons, so one that hangs cannot keep the program from ending.
        with ThreadPool(min(len(lacking), PARALLEL_DOWNLOADS)) as threads:
            try:
                threads.map_async(self._download, lacking, chunksize=1).get(seconds)
            except multiprocessing.TimeoutError:
                raise ConnectionError(
                    f"Could not download {lacking[0].name} of {self.id}: it did not arrive in {seconds:.0f} s."
                ) from None

    def _link_if_whole(self, file: RemoteFile) -> bool:
        """Put a file that the cache holds into the snapshot, and say whether it did hold it undamaged."""
        blob, link = self._blob(file), self.root / file.name
        if not blob.is_file() or not _matches(file, blob, self._cache_dir):
            return False
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(os.path.relpath(blob, link.parent))
        return True

    def _download(self, file: RemoteFile) -> None:
        """A file enters the cache only once its bytes have the digest that the listing gave."""
        with self._lock(file.digest):
            if self._link_if_whole(file):  # another thread or process has just fetched it
                return
            scratch, blob = self._partial / file.digest, self._blob(file)
            blob.parent.mkdir(exist_ok=True)
            try:
                self._verified_copy(file, scratch).replace(blob)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
            if file.is_large:
                remember(blob, blob.stat(), file.digest, self._cache_dir)
            self._link_if_whole(file)

    def _verified_copy(self, file: RemoteFile, scratch: Path) -> Path:
        # Not `snapshot_download`: two calls of it at once can deadlock on the lock of their progress bars.
        from huggingface_hub import hf_hub_download

        for _ in range(2):
            shutil.rmtree(scratch, ignore_errors=True)
            folder = scratch / uuid.uuid4().hex  # older versions remember which folders they have made
            try:
                path = Path(hf_hub_download(self.id, file.name, revision=self.listing.commit, local_dir=folder))
            except Exception as error:  # its HTTP library, and so its errors, differ between versions
                fault = PolicyError if _refused(error) else ConnectionError
                raise fault(f"Could not download {file.name} of {self.id}: {_reason(error)}") from error
            if _matches(file, path, None):
                return path
        raise ConnectionError(f"Could not download {file.name} of {self.id}: it arrived damaged twice.")

    def _remove_abandoned_downloads(self) -> None:
        """A download holds its lock, which the kernel releases however its process ends."""
        from filelock import Timeout

        for scratch in filter(Path.is_dir, self._partial.glob("*")):
            with suppress(Timeout), self._lock(scratch.name).acquire(timeout=0):
                shutil.rmtree(scratch, ignore_errors=True)
        for unfinished in self._store.glob("blobs/*.incomplete"):  # the Hub client's own
            unfinished.unlink(missing_ok=True)

    def _lock(self, digest: str) -> Any:
        from filelock import FileLock

        self._partial.mkdir(parents=True, exist_ok=True)
        return FileLock(self._partial / f"{digest}.lock")

    def _blob(self, file: RemoteFile) -> Path:
        return self._store / "blobs" / file.digest

    def check_space(self, names: Iterable[str]) -> None:
        files = [self._files[name] for name in names]
        self._remove_abandoned_downloads()
        needed = sum(file.size for file in files if not self._blob(file).is_file())
        free = shutil.disk_usage(self._store).free
        if needed and needed + SPARE_BYTES > free:
            raise PolicyError(
                f"Checkpoints from {self.id} need {(needed + SPARE_BYTES) / 1e9:.1f} GB more, and "
                f"{self._cache} has {free / 1e9:.1f} GB free. Run fewer tasks, or move cache_dir."
            )

    @cached_property
    def _files(self) -> dict[str, RemoteFile]:
        return {file.name: file for file in self.listing.files}

    @cached_property
    def listing(self) -> Listing:
        """Ask the Hub. When it is out of reach, its last answer lets earlier downloads be used."""
        try:
            listing = self._ask_hub()
        except Exception as error:
            if _refused(error):
                raise PolicyError(
                    f"{self.id} is neither a folder nor a Hub repository that you can read at "
                    f"{self._revision or 'main'}. Check the name, and set HF_TOKEN if it is private or gated."
                ) from error
            with suppress(OSError, ValueError, KeyError, TypeError):
                saved = json.loads(self._saved_listing.read_bytes())
                return Listing(saved["commit"], tuple(RemoteFile(**file) for file in saved["files"]))
            raise PolicyError(
                f"{self.id} is not a folder, and the Hub could not be asked for it: {_reason(error)}"
            ) from error
        try:
            write_atomically(self._saved_listing, json.dumps(asdict(listing)).encode())
        except OSError as error:
            raise PolicyError(f"Cannot write to {self._cache}: {error.strerror}. Move cache_dir.") from error
        return listing

    def _ask_hub(self) -> Listing:
        from huggingface_hub import HfApi

        info = HfApi().model_info(self.id, revision=self._revision, files_metadata=True, timeout=LISTING_SECONDS)
        files = []
        for file in info.siblings or ():
            digest = file.lfs.sha256 if file.lfs else file.blob_id
            if digest is None or file.size is None:
                raise ValueError(f"it gave no size or digest for {file.rfilename}")
            files.append(RemoteFile(file.rfilename, file.size, digest))
        return Listing(str(info.sha), tuple(files))


def _matches(file: RemoteFile, path: Path, cache_dir: Path | None) -> bool:
    if path.stat().st_size != file.size:
        return False
    if file.is_large:
        return file_digest(path, cache_dir) == file.digest
    return hashlib.sha1(b"blob %d\0%b" % (file.size, path.read_bytes())).hexdigest() == file.digest


def _refused(error: Exception) -> bool:
    return getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404)


def _reason(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
