"""The version of the library that defines a served policy. Run as a script, it prints the one named."""

from __future__ import annotations

import hashlib
import importlib.metadata
import importlib.util
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

DISTRIBUTIONS = {"openpi": ("openpi", "rlinf-openpi"), "lerobot": ("lerobot",)}
MODEL_CODE = ("models/**/*.py", "policies/**/*.py", "processor/**/*.py", "transforms.py")
ASK_SECONDS = 60


def installed_version(package: str) -> str | None:
    """A clone keeps one version number over many commits, so there the model's code is hashed too."""
    versions = []
    for name in DISTRIBUTIONS[package]:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions.append(importlib.metadata.version(name))
    spec = importlib.util.find_spec(package)
    if spec and spec.origin and not {"site-packages", "dist-packages"} & set(Path(spec.origin).parts):
        files = sorted(path for pattern in MODEL_CODE for path in Path(spec.origin).parent.glob(pattern))
        versions.append(hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12])
    return "+".join(versions) or None


def ask_version(python: str, package: str) -> str | None:
    """Return the version that a server in this interpreter would import. It is empty if there is none.

    None means that the interpreter did not answer, and then the server says why.
    """
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}
    try:
        answer = subprocess.run(
            [python, __file__, package],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=ASK_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return answer.stdout.strip().rpartition("\n")[2]  # a wrapper script may print first


if __name__ == "__main__":
    print(installed_version(sys.argv[1]) or "")
