"""Find the files under a path, sort them into data sets by their origin, and read their episodes."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pace.demonstrations.arrays import read_hdf5, read_numpy
from pace.demonstrations.layouts import Origin, origin_of_file, origin_of_folder
from pace.demonstrations.lerobot import read_parquet
from pace.demonstrations.request import Request
from pace.demonstrations.stores import is_store, read_zarr
from pace.demonstrations.table import Episode, Table
from pace.demonstrations.text import read_csv

ZARR = ".zarr"
READERS: dict[str, Callable[[Path, Request], Iterator[Table]]] = {
    ".parquet": read_parquet,
    ".hdf5": read_hdf5,
    ".h5": read_hdf5,
    ZARR: read_zarr,
    ".npy": read_numpy,
    ".npz": read_numpy,
    ".csv": read_csv,
    ".tsv": read_csv,
}
LOOSE = (read_numpy, read_csv)
SKIPPED_FOLDERS = ("meta", "videos", "images", "__MACOSX")


@dataclass(frozen=True, eq=False)
class DataSet:
    origin: Origin
    files: tuple[Path, ...]
    """A Zarr store counts as one file."""


def suffix_of(file: Path) -> str:
    return ZARR if file.is_dir() else file.suffix.lower()


def find_data_sets(path: Path) -> list[DataSet]:
    """Loose arrays and sheets beside other data are taken for copies or notes, unless their task or setting differs."""
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    given = Path(os.path.realpath(path)) if ".." in path.parts else path.absolute()
    origins: dict[Path, Origin] = {}
    for folder, files in _walk(given, ()):
        of_folder = origin_of_folder(folder, given)
        origins |= {file: origin_of_file(file, of_folder, given) for file in files}
    # Where the folders under the path name their tasks, a name above them says nothing of one that does not.
    has_names = any(origin.tasks and not origin.is_inherited for origin in origins.values())
    loose: dict[Origin, list[Path]] = defaultdict(list)
    others: dict[Origin, list[Path]] = defaultdict(list)
    for file, origin in origins.items():
        kind = loose if READERS[suffix_of(file)] in LOOSE else others
        kind[replace(origin, tasks=()) if has_names and origin.is_inherited else origin].append(file)
    if not loose and not others:
        raise ValueError(f"{path} is or holds no file that can be read: {', '.join(READERS)}")
    found = others | {origin: files for origin, files in loose.items() if not _is_covered(origin, others)}
    return [DataSet(origin, tuple(found[origin])) for origin in sorted(found, key=lambda one: (one.folder, one.tasks))]


def _is_covered(loose: Origin, others: Iterable[Origin]) -> bool:
    return any(loose.tasks in ((), other.tasks) and loose.setting in (None, other.setting) for other in others)


def _walk(path: Path, above: tuple[str, ...]) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each folder that has files to read, with them. `above` holds the real paths that led here."""
    if is_store(path) or path.is_file():
        if suffix_of(path) in READERS:
            yield path.parent, [path]
        return
    real = os.path.realpath(path)
    if real in above or not path.is_dir() or (above and not os.access(path, os.R_OK | os.X_OK)):
        return
    with os.scandir(path) as listing:
        entries = sorted((entry.name, entry.is_dir()) for entry in listing if not entry.name.startswith((".", "~$")))
    endings = tuple(READERS)
    files = [path / name for name, is_folder in entries if not is_folder and name.lower().endswith(endings)]
    if files:
        yield path, files
    for name, is_folder in entries:
        if is_folder and name not in SKIPPED_FOLDERS:
            yield from _walk(path / name, (*above, real))


def without_links(data_sets: list[DataSet]) -> list[DataSet]:
    """Leave out a data set whose files are all in another, as with a link called `latest`."""
    if len(data_sets) == 1:
        return data_sets
    real = {found: set(map(os.path.realpath, found.files)) for found in data_sets}
    seen: set[str] = set()
    kept = set()
    for found in sorted(data_sets, key=lambda found: (-len(real[found]), found.origin.folder.is_symlink())):
        if not real[found] <= seen:
            kept.add(found)
            seen |= real[found]
    return [found for found in data_sets if found in kept]


def files_of(data_sets: Iterable[DataSet]) -> list[Path]:
    """Return each file once, however many links lead to it."""
    files = sorted({os.path.realpath(file): file for found in data_sets for file in found.files}.values())
    readers = {READERS[suffix_of(file)]: file for file in files}
    formats = [str(file) for reader, file in readers.items() if reader not in LOOSE]
    if len(formats) > 1:
        raise ValueError(
            f"{formats[0]} and {formats[1]} are of two formats, so one may be a copy; "
            "keep each format in a folder of its own, and name one"
        )
    return files


def read_episodes(files: Iterable[Path], request: Request, by_task: bool) -> Iterator[tuple[Path, Episode]]:
    for file in files:
        with naming(file):
            for table in READERS[suffix_of(file)](file, request):
                yield from ((file, episode) for episode in table.episodes(by_task))


@contextmanager
def naming(file: Path) -> Iterator[None]:
    """Turn whatever goes wrong into a ValueError that names `file`."""
    try:
        yield
    except ImportError:
        raise
    except Exception as error:  # each library has its own kinds for a damaged file
        reason = error if type(error) is ValueError else f"it is truncated or not a {suffix_of(file)} file ({error})"
        raise ValueError(f"{file}: {' '.join(str(reason).split())}") from None
