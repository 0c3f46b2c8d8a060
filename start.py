# /// script
# requires-python = ">=3.10,<3.12"
# ///
"""Install pace-bench with its simulator into .venv, and run a sweep there.

    uv run start.py task=place_shoe rule=pace

uv brings the Python. Torch is a CPU build where there is no GPU and one can be had, which saves several GB.
`uv run` cannot make that choice by itself.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

HOME = Path(__file__).resolve().parent
PYTHON, STAMP = HOME / ".venv" / "bin" / "python", HOME / ".venv" / "pace-bench.installed"


def torch_sources() -> list[list[str]]:
    """Return uv's options for each way to get Torch, the best first. The last is whatever the package index has."""
    if shutil.which("nvidia-smi") and subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode == 0:
        return [[]]
    folders = f"{os.environ.get('UV_FIND_LINKS', '')} {os.environ.get('PIP_FIND_LINKS', '')}".replace(",", " ").split()
    local = [["--find-links", folder] for folder in folders if any(Path(folder).glob("torch-*+cpu-*.whl"))]
    return [*local, ["--torch-backend", "cpu"], []]


def install(uv: str) -> None:
    wanted = hashlib.sha256((HOME / "pyproject.toml").read_bytes()).hexdigest()
    if STAMP.exists() and STAMP.read_text() == wanted:
        return
    if (
        not PYTHON.exists()
        and subprocess.run([uv, "venv", "--seed", "--python", sys.executable, HOME / ".venv"]).returncode
    ):
        sys.exit(1)
    command = [uv, "pip", "install", "--python", str(PYTHON), "--compile-bytecode", "-e", ".[sim]"]
    # Chosen by a dry run, so that a failure with any other cause does not go on to download CUDA.
    *preferred, last = torch_sources()
    options = next((options for options in preferred if _resolves([*command, *options])), last)
    if subprocess.run([*command, *options], cwd=HOME).returncode:
        sys.exit("error: the install failed; uv says why above")
    STAMP.write_text(wanted)
    print(f"Installed. For the other commands, first run: . {PYTHON.with_name('activate')}", flush=True)


def _resolves(command: list[str]) -> bool:
    return subprocess.run([*command, "--dry-run"], cwd=HOME, capture_output=True).returncode == 0


if __name__ == "__main__":
    install(os.environ.get("UV") or shutil.which("uv") or sys.exit("error: run this as `uv run start.py`"))
    os.execv(PYTHON, [str(PYTHON), "-m", "runners.sweep", *sys.argv[1:]])
