"""Refuse a LeRobot that is too old, before its errors can be taken for the checkpoint's."""

from __future__ import annotations

import os
import re
import subprocess

OLDEST = (0, 7)  # the first that says which policies can predict a chunk from one observation
PRINT_VERSION = "from importlib.metadata import version; print(version('lerobot'))"
ASK_SECONDS = 60


def ask_version(python: str) -> str | None:
    """Return the version that a server in this interpreter would import. If there is none, the server says why."""
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}
    try:
        answer = subprocess.run(
            [python, "-c", PRINT_VERSION],
            env=environment | {"PYTHONSAFEPATH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=ASK_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return answer.stdout.strip().rpartition("\n")[2] or None  # a wrapper script may print first


def version_fault(version: str, python: str) -> str | None:
    release = re.match(r"(\d+)\.(\d+)", version)
    if release is None or tuple(map(int, release.groups())) >= OLDEST:
        return None
    return (
        f"{python} has LeRobot {version}, and the server needs {OLDEST[0]}.{OLDEST[1]} or later. Make a new "
        "environment as in docs/lerobot.md, and name its Python in policy.python. It need not be the one that you "
        "trained in."
    )
