"""Our own code counts in a job's identity by named revisions, so that a refactor starts no job anew.

The lock file gives each part's revision, and the digest of the source that has it. `scripts/lock_revisions.py`
refreshes it. Where the source is not the lock's, as in an edited clone, the digest counts instead.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from pace_storage import digest
from runners.fingerprint.imports import Import, Module, read_module, with_imports
from runners.paths import HOME, PACKAGES

LOCK_FILE = Path(__file__).with_name("revisions.lock")


@dataclass(frozen=True)
class Part:
    name: str
    modules: tuple[str, ...] = ()
    """They count with all of ours that they import."""
    alone: tuple[str, ...] = ()
    """They count without what they import."""

    def source(self) -> str:
        return _source(self)

    def revision(self) -> str:
        """Return what stands for it in a job's settings, such as `pace 1`."""
        locked = _locked().get(self.name, {})
        if locked.get("source") == self.source():
            return f"{self.name} {locked['revision']}"
        return f"{self.name} edited {self.source()}"


@cache
def _locked() -> dict[str, dict[str, Any]]:
    return yaml.safe_load(LOCK_FILE.read_bytes()) or {}


@cache
def _source(part: Part) -> str:
    modules = with_imports(part.modules, _our_module, _modules_behind)
    modules |= {name: module for name in part.alone if (module := _our_module(name))}
    if lacking := {*part.modules, *part.alone} - set(modules):
        raise LookupError(f"the part {part.name!r} names {lacking.pop()}, which is no module of pace-bench")
    return digest({name: module.digest for name, module in modules.items()})


@cache  # we never reload our own modules, so what was first read is what runs
def _our_module(name: str) -> Module | None:
    if name.partition(".")[0] not in PACKAGES:
        return None
    base = HOME.joinpath(*name.split("."))
    paths = [path for path in (base / "__init__.py", base.with_suffix(".py")) if path.is_file()]
    return read_module(name, paths[0]) if paths else None


def _modules_behind(imported: Import) -> list[str]:
    """Our packages only pass names on, so that a change to one rule is none to the others."""
    name, taken = imported
    if taken and _our_module(f"{name}.{taken}"):
        return [f"{name}.{taken}"]
    module = _our_module(name)
    if module and module.path.stem == "__init__":
        for passed_on in module.imports:
            if taken and passed_on[1] == taken:
                return _modules_behind(passed_on)
    return [name]
