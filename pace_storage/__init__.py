"""Digests and all-or-nothing writes, for every other package. It needs only the standard library."""

from pace_storage.digests import combined_digest, digest, file_digest, folder_digests
from pace_storage.writing import write_atomically

__all__ = ["combined_digest", "digest", "file_digest", "folder_digests", "write_atomically"]
