"""Files of named arrays: HDF5 from RoboTwin, ALOHA, robomimic and LIBERO, and NumPy's own."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pace.demonstrations.request import Request
from pace.demonstrations.table import EPISODE, Table, check_size, is_label, no_key, plain

SIDES = ("left", "right")
HDF5_KEYS = (
    "joint_action/vector",
    "observations/qpos",
    ",".join(f"state/{side}_{part}_joint_states" for side in SIDES for part in ("arm", "ee")),  # newer RoboTwin
    ",".join(f"joint_action/{side}_{part}" for side in SIDES for part in ("arm", "gripper")),
    "obs/joint_states",  # LIBERO
    "obs/robot0_joint_pos",  # robomimic
)
NPZ_KEYS = (*HDF5_KEYS[:2], "observation.state", "qpos", "joints", "state", "states")
ENDS = ("episode_ends", "meta/episode_ends", "ends")  # Diffusion Policy's, and the sweep's own cache


def read_hdf5(path: Path, request: Request) -> Iterator[Table]:
    """A `key` may join several data sets side by side, with commas. It holds for every group like `data/demo_0`."""
    import h5py

    key = request.key
    with h5py.File(path, "r") as file:
        root = file["data"] if isinstance(file.get("data"), h5py.Group) else file
        numbered = [root[name] for name in root if _is_numbered_episode(name)]
        groups = [group for group in numbered if isinstance(group, h5py.Group)] or [file]
        prefixes = tuple(f"{group.name.strip('/')}/" for group in groups)
        for candidate in [key] if key else HDF5_KEYS:
            names = [_without(prefixes, name.lstrip("/")) for name in candidate.split(",")]
            if any(all(isinstance(group.get(name), h5py.Dataset) for name in names) for group in groups):
                break
        else:
            raise no_key(key or " or ".join(HDF5_KEYS[:2]), _matrices(groups[0]), request)
        parts = [[group.get(name) for name in names] for group in groups]
        for group, own in zip(groups, parts, strict=True):
            if any(getattr(part, "ndim", 0) not in (1, 2) or part.dtype.kind not in "iuf" for part in own):
                raise ValueError(f"{candidate} in {group.name} is not a (frames, columns) array of numbers")
        check_size(sum(part.size for own in parts for part in own))
        task = _robosuite_task(root.attrs)
        for group, own in zip(groups, parts, strict=True):
            values = np.column_stack([part[()] for part in own])
            beside = [name for name in {*group, *ENDS} if getattr(group.get(name), "ndim", None) in (0, 1, 2)]
            labels = _labels(sorted(beside), partial(_data_set, group), len(values))
            yield Table(values, labels=labels | ({"task": np.full(len(values), task)} if task else {}))


def _matrices(group: Any) -> list[str]:
    found: list[str] = []
    group.visititems(lambda name, item: found.append(name) if getattr(item, "ndim", 0) == 2 else None)
    return found


def _is_numbered_episode(name: str) -> bool:
    return name[-1].isdigit() and bool(EPISODE.fullmatch(plain(name.rstrip("0123456789"))))


def _without(prefixes: tuple[str, ...], name: str) -> str:
    return next((name.removeprefix(prefix) for prefix in prefixes if name.startswith(prefix)), name)


def _data_set(group: Any, name: str) -> np.ndarray:
    stored = group[name]
    check_size(stored.nbytes // 8)
    return np.asarray(stored.asstr()[()] if stored.dtype.kind in "OS" else stored)


def _robosuite_task(attributes: Any) -> str:
    """LIBERO and robomimic keep a file per task, and name it in the attributes."""
    if "bddl_file_name" in attributes:
        return Path(str(attributes["bddl_file_name"])).stem
    return str(json.loads(attributes.get("env_args", "{}")).get("env_name", ""))


def read_numpy(path: Path, request: Request) -> Iterator[Table]:
    """An array is (T, D) frames or (N, T, D) episodes. An .npz may number its episodes: `arr_0`, `arr_1`."""
    key = request.key
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError:  # NumPy's own message suggests unpickling it
        raise ValueError("it is truncated, or not NumPy's format, or holds Python objects") from None
    if isinstance(stored, np.ndarray):
        yield table_of(stored, [], stored.__getitem__)
        return
    with stored:
        beside = [name for name in stored.files if name != key and (name in ENDS or is_label(name))]
        others = [name for name in stored.files if name not in beside] or stored.files
        names = [name for name in ([key] if key else NPZ_KEYS) if name in stored][:1]
        if not names and not key and len({re.sub(r"\d+$", "", name) for name in others}) == 1:
            names = others
        if not names:
            raise no_key(key or "array that is plainly the joints", others, request)
        check_size(sum(stored.zip.getinfo(f"{name}.npy").file_size for name in {*names, *beside}) // 8)
        for name in names:
            yield table_of(stored[name], beside, stored.__getitem__)


def table_of(array: np.ndarray, beside: list[str], read: Callable[[str], np.ndarray]) -> Table:
    """Return the joints in `array`, with the labels that `read` gives for the names in `beside`."""
    check_size(array.size)
    if array.ndim != 3:
        return Table(array, labels=_labels(beside, read, len(array) if array.ndim else 0))
    labels = _labels(beside, read, len(array)) | {"episode": np.arange(len(array))}
    per_frame = {name: np.repeat(column, array.shape[1]) for name, column in labels.items()}
    return Table(array.reshape(-1, array.shape[2]), labels=per_frame)


def _labels(names: Iterable[str], read: Callable[[str], np.ndarray], frames: int) -> dict[str, np.ndarray]:
    """Return what the arrays beside the joints say of each frame."""
    labels = {}
    for name in names:
        if name in ENDS:
            ends = read(name).ravel()
            if not len(ends) or ends[-1] != frames or (np.diff(ends.astype(float), prepend=0) < 0).any():
                raise ValueError(f"its `{name}` must rise to the number of frames, which is {frames}")
            labels["episode"] = np.searchsorted(ends, np.arange(frames), side="right")
        elif is_label(name) and (column := read(name)).size in (1, frames):
            labels[name] = np.broadcast_to(column.ravel(), frames)
    return labels
