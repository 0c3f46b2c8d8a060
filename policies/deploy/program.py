"""A policy's folder, imported and run as RoboTwin's evaluator would: from its root, with its import path."""

from __future__ import annotations

import importlib
import importlib.util
import os
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

import numpy as np

from policies.base import PolicyError
from policies.deploy.coroutine import Coroutine
from policies.deploy.stand_ins import Taken, TaskEnv

FUNCTIONS = ("get_model", "eval", "reset_model")


@dataclass(frozen=True)
class Package:
    folder: Path
    root: Path
    """The working directory of its code."""
    code: str
    """A digest. The folder is imported anew only when this changes."""


class Program:
    """The loaded model and its functions. They run only inside `running`."""

    def __init__(self, package: Package, arguments: dict[str, Any]) -> None:
        self.name, self._package = package.folder.name, package
        self._command_line = _command_line(package.folder, arguments)
        self.coroutine = Coroutine()
        self.env = TaskEnv(self.coroutine.pause)
        self.model: Any = None
        self._generators = _generator_states()
        try:
            with self.running(0):
                self.coroutine.start(lambda: self._load(deepcopy(arguments)))
        except BaseException:
            self.coroutine.close()
            raise

    @contextmanager
    def running(self, seed: int | None = None) -> Iterator[None]:
        """Context manager for its code. Without a `seed`, its random numbers go on from where they were.

        The simulator draws from the same global generators, so they are put back.
        """
        folder, simulators = Path.cwd(), _generator_states()
        os.chdir(self._package.root)
        command_line, sys.argv = sys.argv, list(self._command_line)
        if seed is None:
            _set_generators(*self._generators)
        else:
            self._seed(seed)
        try:
            yield
        finally:
            os.chdir(folder)
            sys.argv = command_line
            self._generators = _generator_states()
            _set_generators(*simulators)

    def reset(self) -> None:
        self.coroutine.start(lambda: self._functions["reset_model"](self.model))

    def begin_eval(self, model: Any, previews: bool = False) -> Taken | None:
        """Abort any `eval` that is under way, and run a new one up to its first action."""

        def run() -> None:
            with self.env.previewing() if previews else nullcontext():
                self._functions["eval"](self.env, model, self.env.get_obs())

        return self.coroutine.start(run)

    def _load(self, arguments: dict[str, Any]) -> None:
        try:
            self._functions = _import(self._package)
            self._seed(0)  # it may only now have imported Torch
            self.model = self._functions["get_model"](arguments)
        except (ImportError, SyntaxError) as error:
            raise PolicyError(
                f"cannot import {self.name} ({error}). It runs in the simulator's process, "
                "so install what it needs in this environment"
            ) from error
        except FileNotFoundError as error:
            raise PolicyError(
                f"{self.name} cannot load: {error}. It runs in {self._package.root}, "
                "and +policy.args.NAME=VALUE sets what its eval.sh would"
            ) from error
        except KeyError as error:
            raise PolicyError(
                f"{self.name} cannot load: it found no {error}. If that is an argument, add +policy.args.NAME=VALUE"
            ) from error

    def _seed(self, seed: int) -> None:
        random.seed(seed)
        np.random.seed(seed)
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(seed)
        inner = getattr(self.model, "policy", None)
        if type(inner).__module__ == "openpi.policies.policy" and hasattr(inner, "_rng"):  # JAX has no global one
            inner._rng = sys.modules["jax"].random.key(seed)  # type: ignore[union-attr]


def _generator_states() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state()


def _set_generators(python_state: Any, numpy_state: Any) -> None:
    random.setstate(python_state)
    np.random.set_state(numpy_state)


def _command_line(folder: Path, arguments: dict[str, Any]) -> list[str]:
    """Return `sys.argv` as an eval.sh makes it. Some policies choose their robot by a word in it."""
    words = ["script/eval_policy.py", "--config", f"policy/{folder.name}/deploy_policy.yml", "--overrides"]
    for name, value in arguments.items():
        if value is not None:
            words += [f"--{name}", str(value)]
    return words


_imported: list[Package] = []  # at most one, since two folders may have modules of the same name


def _import(package: Package) -> dict[str, Callable[..., Any]]:
    folder, name = package.folder, package.folder.name
    if _imported != [package]:
        while _imported:
            _forget(_imported.pop())
        _forget(package)
        if name in sys.modules:
            raise PolicyError(f"another module is already called {name}; give {folder} another name")
        _imported.append(package)
    sys.path += [path for path in _import_path(package) if path not in sys.path]
    importlib.invalidate_caches()
    # Python trusts its bytecode after an edit that keeps the size and the second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        module = sys.modules.get(name) or _import_package(folder)
        if not all(hasattr(module, function) for function in FUNCTIONS) and (folder / "deploy_policy.py").exists():
            module = importlib.import_module(f"{name}.deploy_policy")
    except BaseException:
        _forget(_imported.pop())
        raise
    finally:
        sys.dont_write_bytecode = before
    for function in FUNCTIONS:
        if not hasattr(module, function):
            raise PolicyError(f"{folder} has no {function}; it needs {', '.join(FUNCTIONS)}")
    return {function: getattr(module, function) for function in FUNCTIONS}


def _import_package(folder: Path) -> Any:
    """Import it by its path, so that an installed package of the same name is not run in its place."""
    spec = ModuleSpec(folder.name, None, is_package=True)
    if (folder / "__init__.py").is_file():
        spec = importlib.util.spec_from_file_location(folder.name, folder / "__init__.py") or spec
    spec.submodule_search_locations = [str(folder)]
    module = sys.modules[folder.name] = importlib.util.module_from_spec(spec)
    if spec.has_location and spec.loader:
        spec.loader.exec_module(module)
    return module


def _import_path(package: Package) -> list[str]:
    return [str(path) for path in (package.root, package.folder.parent, package.root / "description" / "utils")]


def _forget(package: Package) -> None:
    """Drop the folder's modules, and what it added to the import path. An environment inside it stays."""

    def is_inside(path: object) -> bool:
        if not isinstance(path, str) or "/" not in path or "site-packages" in path:
            return False
        return f"{os.path.normpath(package.root / path)}/".startswith(f"{package.folder}/")

    own = []
    for name, module in list(sys.modules.items()):
        attributes = getattr(module, "__dict__", {})
        places = [attributes.get("__file__")]
        if places == [None]:  # a namespace package has only its folders
            with suppress(KeyError, TypeError, AttributeError):
                places = list(attributes["__path__"])
        if name != "__main__" and any(map(is_inside, places)):
            own.append(name)
    for name in own:
        del sys.modules[name]
    sys.path[:] = [path for path in sys.path if not is_inside(path)]
