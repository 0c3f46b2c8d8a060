"""Which of RoboTwin's files can change which task's outcomes, and their digests."""

from __future__ import annotations

import ast
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from envs.hashing import code_digest, syntax_nodes

DERIVED = (".convex.stl", "_mplib.srdf", "_package_keyword_replaced.urdf")
"""Endings of the files that SAPIEN and mplib write beside the assets that they load."""
CUROBO = "curobo"
"""RoboTwin's installer clones it into `envs/`. Only the expert uses it."""


def combined(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:12]


def shared_code(package: Path) -> list[Path]:
    """List the modules of RoboTwin's `envs` package that are not one task's own."""
    files = {path for path in package.rglob("[!.]*.py") if not path.is_relative_to(package / CUROBO)}
    return _with_imported_tasks(package, files - set(_task_files(package).values()))


def curobo_digests(package: Path) -> dict[str, str]:
    """Hash cuRobo's sources, if they are there. What building it adds beside them does not count."""
    folder = package / CUROBO / "src" / "curobo"
    files = [path for path in folder.rglob("*.py") if path.name != "_version.py"]
    return {path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def task_code(package: Path, task: str) -> list[Path]:
    """List the task's module, and those of the tasks that it builds on."""
    return _with_imported_tasks(package, {package / f"{task}.py"})


def code_digests(package: Path, files: Iterable[Path]) -> dict[str, str]:
    return {path.relative_to(package).as_posix(): code_digest(path.read_bytes()) for path in files}


def named_objects(files: Iterable[Path], objects: list[str]) -> list[str]:
    """Return those of `objects`, such as `041_shoe`, that the code may put into a prompt.

    RoboTwin's tasks spell their objects out. The start or end of a name counts too, in case one is pieced
    together, and code that describes a model without naming any object may mean every one.
    """
    nodes = [node for path in files for node in syntax_nodes(path.read_bytes())]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    pieces = tuple(text for text in texts if len(text) > len("000"))
    named = [name for name in objects if any(name in text for text in texts)]
    if not named and any("/base" in text for text in texts):
        return objects
    return [name for name in objects if name in named or name.startswith(pieces) or name.endswith(pieces)]


def asset_digests(folder: Path, file_digest: Callable[[Path], str]) -> dict[str, str]:
    """Return the digest of each file under `folder`, except those that are made on each machine."""
    files = []
    for parent, children, names in os.walk(folder, followlinks=True):
        children[:] = [name for name in children if not name.startswith((".", "__"))]
        # RoboTwin fills this machine's paths into each `X_tmp.yml`, and saves the result as `X.yml`.
        filled = {name.replace("_tmp.yml", ".yml") for name in names if name.endswith("_tmp.yml")}
        kept = (name for name in names if not (name in filled or name.startswith(".") or name.endswith(DERIVED)))
        files += [path for name in kept if (path := Path(parent, name)).is_file()]
    with ThreadPoolExecutor() as threads:
        digests = threads.map(file_digest, files)
        return {path.relative_to(folder).as_posix(): digest for path, digest in zip(files, digests, strict=True)}


def _task_files(package: Path) -> dict[str, Path]:
    """A task's module defines a class of its own name, which is how RoboTwin finds it."""
    return {
        path.stem: path
        for path in package.glob("[!_.]*.py")
        if re.search(rb"^class\s+%b\b" % re.escape(path.stem.encode()), path.read_bytes(), re.MULTILINE)
    }


def _with_imported_tasks(package: Path, files: set[Path]) -> list[Path]:
    tasks, waiting = _task_files(package), list(files)
    while waiting:
        source = waiting.pop().read_bytes()
        names_a_task = any(name.encode() in source for name in tasks)  # few do, and parsing is slow
        for node in syntax_nodes(source) if names_a_task else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported = {tasks[name] for name in re.findall(r"\w+", ast.unparse(node)) if name in tasks}
                waiting += imported - files
                files = files | imported
    return sorted(files)
