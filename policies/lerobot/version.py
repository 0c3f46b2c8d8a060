"""Refuse a LeRobot that is too old, before its errors can be taken for the checkpoint's."""

from __future__ import annotations

import re

OLDEST = (0, 7)  # the first that says which policies can predict a chunk from one observation


def version_fault(version: str, python: str) -> str | None:
    release = re.match(r"(\d+)\.(\d+)", version)
    if release is None or tuple(map(int, release.groups())) >= OLDEST:
        return None
    return (
        f"{python} has LeRobot {version}, and the server needs {OLDEST[0]}.{OLDEST[1]} or later. Make a new "
        "environment as in docs/policies.md, and name its Python in policy.python. It need not be the one that you "
        "trained in."
    )
