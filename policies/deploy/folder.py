"""The files of a policy's folder: its default arguments, its code, and the checkpoint that it loads."""

from __future__ import annotations

import os
import re
import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from pace_storage import file_digest, folder_digests
from pace_storage.code import code_digest
from pace_storage.digests import files_under
from policies.base import PolicyError
from policies.deploy.bundled import recognise

DEFAULTS = ("deploy_policy.yml", "deploy_policy.yaml")
CODE = (".py", ".yaml", ".yml")
OUTPUT_FOLDERS = {"checkpoints", "wandb", "site-packages"}
"""Training and installing put files that look like code in these."""
DATED_BACKUP = re.compile(r"\.back\.[\d_]+$")
"""OpenVLA-OFT and its forks leave one in the checkpoint at every load."""
NEVER_PATHS = ("policy_name", "task_name", "task_config", "instruction_type")
NAME_IT = "name what it loads with policy.checkpoint=PATH"


@dataclass(frozen=True)
class Hashed:
    code: dict[str, str]
    """The digest of each file, by its name within the folder."""
    checkpoint: dict[str, tuple[str, str]]
    """For each file's whole path: its name within what was named, and its digest."""


@dataclass(frozen=True)
class Folder:
    path: Path
    root: Path
    """Where its code runs, and so where the relative paths among its arguments start."""

    @classmethod
    def at(cls, path: Path, started_in: Path) -> Folder:
        path = Path(os.path.normpath(path))
        return cls(path, path.parents[1] if path.parent.name == "policy" else started_in)

    def defaults(self) -> dict[str, Any]:
        present = [path for path in self._default_files() if path.exists()]
        if len(present) > 1:
            raise PolicyError(f"{self.path} has both {' and '.join(DEFAULTS)}; keep one")
        if not present:
            return {}
        (file,) = present
        try:
            found = yaml.safe_load(file.read_bytes())
        except (OSError, yaml.YAMLError) as error:
            raise PolicyError(f"cannot read {file}: {' '.join(str(error).split())}") from None
        if not isinstance(found, dict | None):
            raise PolicyError(f"{file} must hold a mapping of arguments")
        return found or {}

    def unmentioned(self, names: Iterable[str]) -> list[str]:
        """Return those of the arguments' `names` that neither its code nor its defaults contain."""
        left = [name for name in names if name not in self.defaults()]
        for path in self._code_files(()) if left else ():
            source = path.read_bytes()
            left = [name for name in left if name.encode() not in source]
        return left

    def find(self, text: str, started_in: Path) -> Path:
        """Return the file or folder that `policy.checkpoint` names."""
        places = [base / os.path.expanduser(text) for base in (self.root, started_in)]  # noqa: PTH111
        found = {place.resolve(): place for place in places if text and place.exists()}
        if not found:
            raise PolicyError(f"policy.checkpoint needs a file or a folder, which {places[0]} is not")
        if len(found) > 1:
            raise PolicyError(f"policy.checkpoint could be {places[0]} or {places[1]}; give its whole path")
        return next(iter(found.values()))

    def checkpoint_paths(self, arguments: dict[str, Any], named: list[Path] | None) -> list[Path] | None:
        """Return what it loads, or None if that is not known. `named` is what the user says that it loads."""
        known = recognise(self.path)
        patterns = known.checkpoint(arguments) if known else []
        if not patterns:
            return named
        names = [name for pattern in patterns for _, name, _, _ in string.Formatter().parse(pattern) if name]
        names = [name for name in dict.fromkeys(names) if name not in ("folder", "task_name")]
        if lacking := [name for name in names if arguments.get(name) is None]:
            options = " ".join(f"+policy.args.{name}=..." for name in lacking)
            raise PolicyError(
                f"{self.path.name} loads {patterns[0].replace('{folder}', str(self.path))}; add {options}"
            )
        paths = [self.root / pattern.format_map(arguments | {"folder": self.path}) for pattern in patterns]
        chosen_by = f"{self.path.name} chooses its checkpoint by policy.args ({', '.join(names)})"
        for path in paths:
            if not path.exists():
                raise PolicyError(f"there is no {path}. {chosen_by}")
            if named is not None and not any(path.resolve().is_relative_to(other.resolve()) for other in named):
                raise PolicyError(f"{chosen_by}, and would load {path}. Set those, and leave out policy.checkpoint")
        return paths if named is None else named

    def hashed(
        self, arguments: dict[str, Any], named: list[Path] | None, cache_dir: Path, skip: tuple[Path, ...]
    ) -> Hashed:
        """If its checkpoint is not known, every other file in the folder counts, and whatever an argument names."""
        skip = (*skip, cache_dir)
        paths = self.checkpoint_paths(arguments, named)
        if paths is None:
            values = [value for name, value in arguments.items() if name not in NEVER_PATHS]
            paths = [self.path, *self._paths_among(values)]
        known = recognise(self.path)
        rewritten = known.rewrites if known else ()
        try:
            code = set(self._code_files(skip))
            checkpoint = {}
            for path in paths:
                if path.is_file():
                    checkpoint[str(path)] = ("", file_digest(path, cache_dir))
                    continue
                digests = folder_digests(path, cache_dir, skip, counts=partial(self._counts, code, rewritten))
                checkpoint |= {str(path / name): (name, found) for name, found in digests.items()}
            return Hashed({path.relative_to(self.path).as_posix(): _code_digest(path) for path in code}, checkpoint)
        except (OSError, ValueError) as error:
            raise PolicyError(f"cannot hash {self.path.name}: {error}. If it does not read that, {NAME_IT}") from None

    def changed_file(self, hashed: Hashed, cache_dir: Path) -> Path | None:
        for name, expected in hashed.code.items():
            if not (self.path / name).is_file() or _code_digest(self.path / name) != expected:
                return self.path / name
        for name, (_, expected) in hashed.checkpoint.items():
            if not Path(name).is_file() or file_digest(Path(name), cache_dir) != expected:
                return Path(name)
        return None

    def _counts(self, code: set[Path], rewritten: tuple[str, ...], file: Path) -> bool:
        is_written = file.name in rewritten or DATED_BACKUP.search(file.name)
        return not is_written and file not in code and file not in self._default_files()

    def _default_files(self) -> list[Path]:
        return [self.path / name for name in DEFAULTS]

    def _code_files(self, skip: tuple[Path, ...]) -> Iterator[Path]:
        """The defaults are not among them, since they count as arguments."""
        for path in files_under(self.path, skip):
            is_output = OUTPUT_FOLDERS.intersection(path.relative_to(self.path).parts)
            if path.suffix in CODE and not is_output and path not in self._default_files():
                yield path

    def _paths_among(self, value: Any) -> Iterator[Path]:
        if isinstance(value, dict | list):
            for part in value.values() if isinstance(value, dict) else value:
                yield from self._paths_among(part)
        elif isinstance(value, str) and value:
            path = self.root / os.path.expanduser(value)  # noqa: PTH111
            # `exists` of `Path` raises for a long text. A folder that holds the policy itself is no checkpoint.
            if os.path.exists(path) and not self.path.resolve().is_relative_to(path.resolve()):  # noqa: PTH110
                yield path


def _code_digest(path: Path) -> str:
    return code_digest(path.read_bytes()) if path.suffix == ".py" else file_digest(path, None)
