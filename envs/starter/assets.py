"""Write the starter's robot and objects in the layout of RoboTwin's `assets/`."""

from __future__ import annotations

import hashlib
import json
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path

from envs.hashing import code_digest
from envs.revisions import combined
from envs.starter.embodiment import CONFIG_FILE, URDF_FILE
from envs.starter.objects import MODELS

MANIFEST = "digests.json"


@cache
def shared_revision() -> str:
    """Hash the code that makes the assets, and not their bytes, which may vary with a library's version."""
    files = [Path(__file__).with_name(f"{name}.py") for name in ("generation", "embodiment", "model")]
    return combined([code_digest(file.read_bytes()) for file in files])


def objects_revision(names: Iterable[str]) -> str:
    """Hash the descriptions of these objects alone, so that a change to any other leaves a task as it was."""
    return combined({name: asdict(MODELS[name]) for name in names})


def ensure_assets(cache_dir: Path) -> Path:
    """Return the folder that holds the starter's `assets/`, having made whatever is missing or damaged there."""
    root = cache_dir / f"assets-{combined(shared_revision(), objects_revision(MODELS))}"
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
    with tempfile.TemporaryDirectory(dir=cache_dir, prefix=".draft-") as scratch:
        for name, content in (files | {MANIFEST: json.dumps(_digests(files)).encode()}).items():
            if stored.get(name) != content:
                (draft := Path(scratch, "file")).write_bytes(content)
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                draft.replace(root / name)
    return root


def _stored(root: Path) -> dict[str, bytes]:
    """Read the robot's files and everything under `objects/`, leaving out what cannot be read."""
    found = {}
    for path in [*(root / "assets" / name for name in (URDF_FILE, CONFIG_FILE)), *root.glob("assets/objects/**/[!.]*")]:
        with suppress(OSError):
            found[path.relative_to(root).as_posix()] = path.read_bytes()
    return found


def _digests(files: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
