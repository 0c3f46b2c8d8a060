"""Digest a user's module with those of theirs that it imports, and keep what is loaded equal to the files.

What this cannot see, such as a module loaded by name, is left to `runners.schedule.rerun`.
"""

from __future__ import annotations

import importlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

import psutil

from runners.fingerprint.imports import Import, Module, read_module, with_imports
from runners.paths import HOME, PACKAGES

INSTALLED = {"site-packages", "dist-packages"}

_loaded_at: dict[str, int] = {}  # the modification time of each user's module when it was last known to be current
_added_late: set[Path] = set()


def users_modules(roots: Iterable[str]) -> dict[str, Module]:
    """Return the roots, and the modules that they import from the user's folders or from their own packages."""
    roots = list(roots)
    packages = {root.partition(".")[0] for root in roots}

    def read(name: str) -> Module | None:
        path = _path(name)
        if path is None:
            return None
        if name not in roots and (_is_ours(path) or _import_folder(name, path).resolve() in _added_late):
            return None
        return read_module(name, path) if name.partition(".")[0] in packages or not _is_library(path) else None

    return with_imports((name for root in roots for name in _with_parents((root, ""))), read, _with_parents)


def module_digest(name: str) -> str | None:
    path = _path(name)
    return read_module(name, path).digest if path else None


def is_users(name: str) -> bool:
    path = _path(name)
    return path is not None and not _is_ours(path) and not _is_library(path)


def import_folders(roots: Iterable[str]) -> list[str]:
    """Return what another process needs on its `sys.path` to find the same modules."""
    paths = {name: module.path for name, module in users_modules(roots).items() if not _is_ours(module.path)}
    return sorted({str(_import_folder(name, path)) for name, path in paths.items()})


@contextmanager
def noting_added_folders() -> Iterator[None]:
    """Context manager for building a user's class, which may extend `sys.path`.

    Modules in those folders could not be found when its job was first planned, so they do not count later either.
    """
    before = {Path(folder).resolve() for folder in sys.path}
    try:
        yield
    finally:
        _added_late.update({Path(folder).resolve() for folder in sys.path} - before)


def refresh(roots: Iterable[str]) -> None:
    """Reload a user's modules that were edited after this process imported them, as happens in a notebook."""
    importlib.invalidate_caches()
    started, reloaded = psutil.Process().create_time() * 1e9, set[str]()
    for name, module in users_modules(roots).items():
        edited = module.path.stat().st_mtime_ns
        with suppress(OSError):  # Python trusts its bytecode after an edit that keeps the size and the second
            if (compiled := Path(importlib.util.cache_from_source(str(module.path)))).stat().st_mtime_ns <= edited:
                compiled.unlink()
        is_stale = edited != _loaded_at[name] if name in _loaded_at else edited > started
        imported = {other for found in module.imports for other in _with_parents(found)}
        if name in sys.modules and (is_stale or reloaded & imported):
            importlib.reload(sys.modules[name])
            reloaded.add(name)
        _loaded_at[name] = edited


def _import_folder(name: str, path: Path) -> Path:
    return path.parents[name.count(".") + (path.stem == "__init__")]


def _path(name: str) -> Path | None:
    spec = _spec(name)
    if spec is None or not spec.has_location:
        return None
    path = Path(str(spec.origin)).absolute()
    return path if path.is_file() else None


def _spec(name: str) -> ModuleSpec | None:
    """Find a module without running it or its parents."""
    parent, _, child = name.rpartition(".")
    with suppress(ValueError, ImportError, KeyError):
        if not parent:
            return None if name == "__main__" else importlib.util.find_spec(name)
        package = _spec(parent)
        if package and package.submodule_search_locations:
            return PathFinder.find_spec(child, list(package.submodule_search_locations))
    return None


def _is_ours(path: Path) -> bool:
    """A user's folder may have the name of one of our packages."""
    return any(path.resolve().is_relative_to(HOME / package) for package in PACKAGES)


def _is_library(path: Path) -> bool:
    return bool(INSTALLED & set(path.parts)) or path.is_relative_to(sysconfig.get_path("stdlib"))


def _with_parents(imported: Import) -> list[str]:
    module, name = imported
    parts = [*module.split("."), *filter(None, [name])]
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]
