"""HDF5 from RoboTwin and ALOHA, Parquet from LeRobot, and NumPy's own files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from pace.demonstrations.table import Table, check_size, episodes_of

SIDES = ("left", "right")
HDF5_KEYS = (
    "joint_action/vector",
    "observations/qpos",
    ",".join(f"state/{side}_{part}_joint_states" for side in SIDES for part in ("arm", "ee")),  # newer RoboTwin
    ",".join(f"joint_action/{side}_{part}" for side in SIDES for part in ("arm", "gripper")),
)
STATE = "observation.state"
NPZ_KEYS = (*HDF5_KEYS[:2], STATE, "qpos", "joints", "state", "states")


def read_hdf5(path: Path, key: str | None) -> Iterator[Table]:
    """A `key` may join several data sets side by side, with commas."""
    import h5py

    with h5py.File(path, "r") as file:
        for candidate in [key] if key else HDF5_KEYS:
            parts = [file.get(name) for name in candidate.split(",")]
            if all(isinstance(part, h5py.Dataset) for part in parts):
                if any(part.ndim not in (1, 2) or part.dtype.kind not in "iuf" for part in parts):
                    raise ValueError(f"{candidate} is not a (frames, columns) array of numbers")
                check_size(sum(part.size for part in parts))
                yield Table(np.column_stack([part[()] for part in parts]))
                return
        names: list[str] = []
        file.visititems(lambda name, item: names.append(name) if getattr(item, "ndim", 0) == 2 else None)
    raise _no_key(key or " or ".join(HDF5_KEYS[:2]), names)


def read_parquet(path: Path, key: str | None) -> Iterator[Table]:
    import pyarrow as pa
    import pyarrow.parquet

    key = key or STATE
    with pyarrow.parquet.ParquetFile(path) as file:
        schema = file.schema_arrow
        lists = [field.name for field in schema if pa.types.is_nested(field.type) and hasattr(field.type, "value_type")]
        if key not in lists:
            raise _no_key(key, lists)
        check_size(file.metadata.num_rows * 8)
        indices = [name for name in ("episode_index", "frame_index") if name in schema.names]
        table = file.read([key, *indices])
    table = table.sort_by([(name, "ascending") for name in indices]) if indices else table
    rows = table[key].combine_chunks()
    if not len(rows) or rows.null_count or len(rows.value_lengths().unique()) != 1:
        raise ValueError(f"{key} has no rows, or rows of different lengths")
    values = rows.flatten().to_numpy(zero_copy_only=False).reshape(len(rows), -1)
    episode = table["episode_index"].to_numpy() if "episode_index" in indices else np.zeros(len(rows))
    yield from map(Table, episodes_of(values, episode))


def read_numpy(path: Path, key: str | None) -> Iterator[Table]:
    """An array is one (T, D) episode or (N, T, D) episodes. An .npz may number its episodes: `arr_0`, `arr_1`."""
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError:  # NumPy's own message suggests unpickling it
        raise ValueError("it is truncated, or not NumPy's format, or holds Python objects") from None
    if isinstance(stored, np.ndarray):
        yield from _tables(stored)
        return
    with stored:
        names = [name for name in ([key] if key else NPZ_KEYS) if name in stored][:1]
        if not names and not key and len({re.sub(r"\d+$", "", name) for name in stored.files}) == 1:
            names = stored.files
        if not names:
            raise _no_key(key or "array that is plainly the joints", stored.files)
        for name in names:
            check_size(stored.zip.getinfo(f"{name}.npy").file_size // 8)
            yield from _tables(stored[name])


def _tables(array: np.ndarray) -> Iterator[Table]:
    check_size(array.size)
    return map(Table, array if array.ndim == 3 else [array])


def _no_key(wanted: str, names: Iterable[str]) -> ValueError:
    return ValueError(f"it has no {wanted}; choose with --key from: {', '.join(list(names)[:40]) or 'nothing'}")
