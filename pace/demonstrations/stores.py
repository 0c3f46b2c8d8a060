"""Zarr stores, such as the replay buffers of Diffusion Policy and DP3."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pace.demonstrations.arrays import ENDS, NPZ_KEYS, table_of
from pace.demonstrations.request import Request
from pace.demonstrations.table import Table, check_size, is_label, no_key

GROUP, ARRAY, FORMAT_3 = ".zgroup", ".zarray", "zarr.json"
# A store names its own decoders, and `pickle` among them would run code from it.
SAFE_CODECS = ("blosc", "bz2", "delta", "gzip", "lz4", "lzma", "shuffle", "vlen-utf8", "zlib", "zstd")


def is_store(path: Path) -> bool:
    return any((path / marker).is_file() for marker in (GROUP, ARRAY, FORMAT_3))


def read_zarr(path: Path, request: Request) -> Iterator[Table]:
    """A key is an array's path in the store, with or without `data/`."""
    if is_store(path.parent):
        top = [folder for folder in path.parents if is_store(folder)][-1]
        raise ValueError(f"it is only a part of a Zarr store; name {request.spell('path', str(top))}")
    arrays = dict(_arrays(path, path))
    wanted = [request.key.strip("/")] if request.key else [*NPZ_KEYS, "."]
    names = [name for key in wanted for name in (f"data/{key}", key) if name in arrays]
    if not names:
        matrices = [name for name, metadata in arrays.items() if len(metadata["shape"]) == 2]
        raise no_key(request.key or "data/state", matrices, request)
    joints = _open(path, names[0], arrays[names[0]])
    if joints.nchunks_initialized < joints.nchunks:  # Zarr would fill the gaps with zeros
        raise ValueError(f"{names[0]} has only {joints.nchunks_initialized} of its {joints.nchunks} chunks")
    by_last_name = {name.rpartition("/")[2]: name for name in arrays if name != names[0]}
    beside = {last: name for last, name in by_last_name.items() if last in ENDS or is_label(last)}

    def read(last: str) -> np.ndarray:
        return np.asarray(_open(path, beside[last], arrays[beside[last]])[...])

    yield table_of(np.asarray(joints[...]), list(beside), read)


def _arrays(folder: Path, top: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each array's name and metadata without Zarr, which may already run a decoder when it opens one."""
    if (folder / FORMAT_3).exists():
        raise ValueError("it has Zarr's format 3, and only format 2 is read; save it with zarr_format=2")
    if (folder / ARRAY).is_file():
        yield folder.relative_to(top).as_posix(), json.loads((folder / ARRAY).read_bytes())
    elif (folder / GROUP).is_file():
        for child in sorted(filter(Path.is_dir, folder.iterdir())):
            yield from _arrays(child, top)


def _open(store: Path, name: str, metadata: dict[str, Any]) -> Any:
    import zarr

    for codec in filter(None, [metadata.get("compressor"), *(metadata.get("filters") or [])]):
        if codec["id"] not in SAFE_CODECS:
            raise ValueError(f"{name} is encoded with {codec['id']}, and only {', '.join(SAFE_CODECS)} are read")
    check_size(max(math.prod(metadata["shape"]), math.prod(metadata["chunks"])))
    return zarr.open_array(str(store / name), mode="r")
