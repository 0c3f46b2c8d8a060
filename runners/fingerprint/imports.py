"""What a module's source imports, read without running it."""

from __future__ import annotations

import ast
import importlib.util
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pace_storage.code import code_digest, syntax_nodes

Import = tuple[str, str]
"""A module, and the name taken from it, if any."""


@dataclass(frozen=True)
class Module:
    path: Path
    digest: str
    imports: tuple[Import, ...]


def read_module(name: str, path: Path) -> Module:
    return _parse(name, path, path.read_bytes())


def with_imports(
    roots: Iterable[str], read: Callable[[str], Module | None], names_of: Callable[[Import], Iterable[str]]
) -> dict[str, Module]:
    """Return the roots and all that they may import, each after its own imports. `read` gives None to leave one out."""
    found: dict[str, Module] = {}
    seen = set()

    def visit(name: str) -> None:
        if name in seen:
            return
        seen.add(name)
        if module := read(name):
            for imported in module.imports:
                for other in names_of(imported):
                    visit(other)
            found[name] = module

    for root in roots:
        visit(root)
    return found


@lru_cache(maxsize=4096)
def _parse(name: str, path: Path, source: bytes) -> Module:
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    return Module(path, code_digest(source), tuple(dict.fromkeys(_imports(package, source))))


def _imports(package: str, source: bytes) -> Iterator[Import]:
    for node in syntax_nodes(source):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import from above the package
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from ((module, alias.name) for alias in node.names)
