"""When and with what a job began. None of it is part of the job's identity."""

from __future__ import annotations

import importlib.metadata
import json
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timezone
from functools import cache
from typing import Any

from runners.episode.platform import versions
from runners.paths import HOME

HOW_TO_RUN = (
    "episodes=",
    "workers=",
    "results_dir=",
    "video=",
    "save_chunks=",
    "cluster",
    "limits.",
    "until",
    "reuse=",
)
PRIVATE = re.compile(r"""[=,:\['"]/""")


def provenance_now(overrides: Sequence[str]) -> dict[str, Any]:
    """Records get published, so an override with an absolute path or an address is noted by its name alone."""
    kept = [text for text in overrides if not text.lstrip("+").startswith(HOW_TO_RUN)]
    private = [text for text in kept if PRIVATE.search(text)]
    withheld = [text.partition("=")[0].lstrip("+") for text in private if not text.startswith("cache_dir")]
    command = {"overrides": [text for text in kept if text not in private], "withheld": withheld}
    created = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
    return {"created": created, "commit": _commit(), "swept": created, "versions": versions(), **command}


@cache
def _commit() -> str | None:
    """Return pace-bench's own, from a checkout or from pip's note of a git URL. A wheel knows none."""
    with suppress(OSError, subprocess.SubprocessError, KeyError, importlib.metadata.PackageNotFoundError):
        if (HOME / ".git").exists():
            command = ["git", "-C", str(HOME), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout.strip()
        origin = importlib.metadata.distribution("pace-bench").read_text("direct_url.json")
        return json.loads(origin or "{}")["vcs_info"]["commit_id"]
    return None
