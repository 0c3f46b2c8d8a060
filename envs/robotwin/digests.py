"""Which of RoboTwin's files can change which task's outcomes, and their digests."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from pathlib import Path

from pace_storage import folder_digests
from pace_storage.code import code_digest, syntax_nodes

DERIVED = (".convex.stl", "_mplib.srdf", "_package_keyword_replaced.urdf")
"""Endings of the files that SAPIEN and mplib write beside the assets that they load."""
CUROBO = "curobo"
"""RoboTwin's installer clones it into `envs/`. Only the expert uses it."""


def shared_code(package: Path) -> list[Path]:
    """List the modules of RoboTwin's `envs` package that are not one task's own."""
    files = {path for path in package.rglob("[!.]*.py") if not path.is_relative_to(package / CUROBO)}
    return _with_imported_tasks(package, files - set(task_files(package).values()))


def curobo_digests(package: Path) -> dict[str, str]:
    """Hash cuRobo's sources, if they are there. What building it adds beside them does not count."""
    folder = package / CUROBO / "src" / "curobo"
    return folder_digests(folder, None, counts=lambda path: path.suffix == ".py" and path.name != "_version.py")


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


def asset_digests(folder: Path, cache_dir: Path | None) -> dict[str, str]:
    """Return the digest of each file under `folder`, except those that are made on each machine."""

    def is_shipped(path: Path) -> bool:
        # RoboTwin fills this machine's paths into each `X_tmp.yml`, and saves the result as `X.yml`.
        is_filled_in = path.suffix == ".yml" and path.with_name(f"{path.stem}_tmp.yml").exists()
        return not is_filled_in and not path.name.endswith(DERIVED)

    return folder_digests(folder, cache_dir, counts=is_shipped, limit=None)


def task_files(package: Path) -> dict[str, Path]:
    """A task's module defines a class of its own name, which is how RoboTwin finds it."""
    return {
        path.stem: path
        for path in package.glob("[!_.]*.py")
        if re.search(rb"^class\s+%b\b" % re.escape(path.stem.encode()), path.read_bytes(), re.MULTILINE)
    }


def _with_imported_tasks(package: Path, files: set[Path]) -> list[Path]:
    tasks, waiting = task_files(package), list(files)
    while waiting:
        source = waiting.pop().read_bytes()
        names_a_task = any(name.encode() in source for name in tasks)  # few do, and parsing is slow
        for node in syntax_nodes(source) if names_a_task else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported = {tasks[name] for name in re.findall(r"\w+", ast.unparse(node)) if name in tasks}
                waiting += imported - files
                files = files | imported
    return sorted(files)
