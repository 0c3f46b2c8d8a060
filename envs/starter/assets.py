"""Write the starter's robot and objects in the layout of RoboTwin's `assets/`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path

from envs.starter.embodiment import CONFIG_FILE, URDF_FILE
from envs.starter.objects import MODELS
from pace_storage import digest, write_atomically

MANIFEST = "digests.json"
GENERATORS = ("envs.starter.generation", "envs.starter.embodiment", "envs.starter.model")
"""The assets count by this code and their descriptions, and not by their bytes, which vary with library versions."""


@cache
def _generating_code() -> str:
    files = [Path(__file__).with_name(f"{name.rpartition('.')[2]}.py") for name in GENERATORS]
    return digest([file.read_text(encoding="utf-8") for file in files])


def objects_revision(names: Iterable[str]) -> str:
    """Hash the descriptions of these objects alone, so that a change to any other leaves a task as it was."""
    return digest({name: asdict(MODELS[name]) for name in names})


def ensure_assets(cache_dir: Path) -> Path:
    """Return the folder that holds the starter's `assets/`, having made whatever is missing or damaged there."""
    root = cache_dir / f"assets-{digest([_generating_code(), objects_revision(MODELS)])}"
    with suppress(OSError, ValueError):
        if json.loads((root / MANIFEST).read_bytes()) == _digests(_stored(root)):
            return root
    from envs.starter.generation import generate

    files = {f"assets/{name}": content for name, content in generate().items()}
    root.mkdir(parents=True, exist_ok=True)
    stored = _stored(root)
    for stray in stored.keys() - files.keys():  # some tasks draw from whichever models they find
        (root / stray).unlink(missing_ok=True)
    # Other processes may be reading or mending the folder, so sound files stay, and the rest appear whole.
    for name, content in (files | {MANIFEST: json.dumps(_digests(files)).encode()}).items():
        if stored.get(name) != content:
            write_atomically(root / name, content, sync=False)
    return root


def _stored(root: Path) -> dict[str, bytes]:
    """Read the robot's files and everything under `objects/`, leaving out what cannot be read."""
    found = {}
    for path in [*(root / "assets" / name for name in (URDF_FILE, CONFIG_FILE)), *root.glob("assets/objects/**/[!.]*")]:
        with suppress(OSError):
            found[path.relative_to(root).as_posix()] = path.read_bytes()
    return found


def _digests(files: dict[str, bytes]) -> dict[str, str]:
    return {name: digest(content) for name, content in files.items()}
