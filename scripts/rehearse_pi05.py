"""Rehearse π0.5 at full size on the CPU, with random weights: a sweep's own server loads one task's checkpoint,
answers queries, swaps in another's, and answers again. It prints the server's peak memory.

python -m scripts.rehearse_pi05 DIR

It needs OPENPI_PYTHON, Vulkan, 40 GB in DIR and about 20 GB of memory. The checkpoints are kept for another run.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

TASKS = ("click_bell", "click_alarmclock")
"""They have the lowest step limit, which is eight queries at H = 50."""
BUILDER = Path(__file__).with_name("random_pi05.py")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--batch-size", type=int, default=1, help="a sweep's default is 4 (default: 1)")
    arguments = parser.parse_args()
    python = os.environ.get("OPENPI_PYTHON") or parser.error("set OPENPI_PYTHON; see docs/paper.md")
    checkpoints = arguments.folder / "checkpoints"
    for seed, task in enumerate(TASKS):
        if not (checkpoints / task / "assets").exists():
            subprocess.run([python, BUILDER, checkpoints / task, str(seed)], check=True)
    size = sum(path.stat().st_size for path in (checkpoints / TASKS[0]).rglob("*") if path.is_file())
    print(f"A checkpoint takes {size / 1e9:.1f} GB on disk.", flush=True)

    options = [f"task={','.join(TASKS)}", "rule=fixed", "rule.horizon=50", "episodes=1", "workers=1"]
    options += ["policy=pi05", f"policy.checkpoints={checkpoints}", f"policy.batch_size={arguments.batch_size}"]
    options += ["policy.gpu_share=0", "policy.read_timeout=1800", "limits.episode_seconds=14400"]
    options += [f"results_dir={arguments.folder / time.strftime('runs-%Y%m%d-%H%M%S')}"]
    sweep = psutil.Popen([sys.executable, "-m", "runners.sweep", "-m", *options])
    peaks = _watch_servers(sweep)
    print(f"{len(peaks)} server(s) started. Peak resident memory: {max(peaks.values(), default=0) / 1e9:.1f} GB.")
    return sweep.returncode or int(len(peaks) != 1)


def _watch_servers(sweep: psutil.Popen) -> dict[int, int]:
    """Return each server's peak in bytes, as the kernel counts it, once the sweep has ended."""
    peaks = {}
    while sweep.poll() is None:
        with suppress(psutil.Error, OSError):
            for child in sweep.children(recursive=True):
                status = Path(f"/proc/{child.pid}/status").read_text()
                if "policies.serve" in child.cmdline() and (peak := re.search(r"VmHWM:\s+(\d+) kB", status)):
                    peaks[child.pid] = 1024 * int(peak[1])
        time.sleep(1)
    return peaks


if __name__ == "__main__":
    sys.exit(main())
