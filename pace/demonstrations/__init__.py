"""Read joint trajectories from the files that people have, one file at a time and never an image."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pace.demonstrations.binary import read_hdf5, read_numpy, read_parquet
from pace.demonstrations.table import Table
from pace.demonstrations.text import read_csv
from pace.profiles import ALOHA_COLUMNS, ArmsLike, as_actions, parse_arms

READERS = {
    ".parquet": read_parquet,
    ".hdf5": read_hdf5,
    ".h5": read_hdf5,
    ".npy": read_numpy,
    ".npz": read_numpy,
    ".csv": read_csv,
    ".tsv": read_csv,
}
DATA_SETS = (read_parquet, read_hdf5)
SKIPPED_FOLDERS = ("meta", "videos", "images", "__MACOSX")


def read_demonstrations(path: str | Path, key: str | None = None, arms: ArmsLike | None = None) -> Iterator[np.ndarray]:
    """Yield each episode under `path` as a (T, D) array. Any error is a ValueError that names the file.

    Without `arms`, the joints must be ALOHA's 14 columns. With them, the columns are as the file has them.
    """
    named = None if arms is None else [column for arm in parse_arms(arms) for column in arm]
    width = None
    for file in find_files(Path(path)):
        try:
            for table in READERS[file.suffix.lower()](file, key):
                joints = as_actions(_joints(table, named), "demonstration")
                if (width := width or joints.shape[1]) != joints.shape[1]:
                    raise ValueError(f"it has {joints.shape[1]} columns, and the files before it {width}")
                yield joints
        except ImportError:
            raise
        except Exception as error:  # each library has its own kinds for a damaged file
            reason = error if type(error) is ValueError else f"it is truncated or not a {file.suffix} file ({error})"
            raise ValueError(f"{file}: {' '.join(str(reason).split())}") from None


def find_files(path: Path) -> list[Path]:
    """Return the files to read. Loose arrays and sheets beside a data set are taken for copies or notes."""
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    files = [path]
    if path.is_dir():
        files = []
        for folder, children, names in os.walk(path, followlinks=True):
            children[:] = [child for child in children if not child.startswith(".") and child not in SKIPPED_FOLDERS]
            files += [Path(folder, name) for name in names if not name.startswith((".", "~$"))]
    files = sorted(file for file in files if file.suffix.lower() in READERS)
    if not files:
        raise ValueError(f"{path} is or holds no file that can be read: {', '.join(READERS)}")
    data_sets = [
        found for read in DATA_SETS if (found := [file for file in files if READERS[file.suffix.lower()] is read])
    ]
    if len(data_sets) > 1:
        raise ValueError(f"{path} holds both Parquet and HDF5 demonstrations; name the folder of one kind")
    return data_sets[0] if data_sets else files


def _joints(table: Table, named: list[int] | None) -> np.ndarray:
    width, counters = table.values.shape[1], table.counters()
    if named is None:
        joints = [column for column in range(width) if column not in counters]
        if len(joints) != ALOHA_COLUMNS or table.out_of_order(joints):
            raise ValueError(
                f"it has {width} columns{table.legend()}, not ALOHA's {ALOHA_COLUMNS} in their order; "
                "name each arm's joint columns, grippers left out, as in --arms 0:6,7:13"
            )
        return table.values[:, joints]
    if max(named) >= width:
        raise ValueError(f"it has {width} columns{table.legend()}, and --arms names column {max(named)}")
    if wrong := sorted(set(named) & set(counters)):
        raise ValueError(f"--arms includes column {wrong[0]}, which is no joint; columns count from 0{table.legend()}")
    return np.where(np.isin(np.arange(width), named), table.values, 0.0)  # a gap in another column is no matter
