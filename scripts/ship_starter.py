"""Make again all that the package ships for the starter: python -m scripts.ship_starter [TASK ...]

That is each task's weights, its default thresholds, and its first test and validation scenes. A task takes about four
minutes of one core. The work is kept in --cache-dir, so the same command carries on. Git keeps every copy of the
weights, so commit them only when they are final.
"""

from __future__ import annotations

import argparse
import shutil
import sys
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from envs.starter.tasks import TASKS
from runners.cli import summary
from runners.cli.console import Console
from runners.cli.interrupts import run_interruptibly
from runners.config.parsing import parse
from runners.config.specs import default_cache_dir
from runners.plan.cache import SHIPPED, Cache
from runners.schedule.driver import Driver

SWEEPS = (
    "rule=pace,pace_floor,aac,travel,upcycling episodes=100",
    "rule=fixed scenes.split=validation episodes=30",
)
KINDS = ("policies", "thresholds", "scenes")


def make(tasks: list[str], options: list[str]) -> set[Path]:
    """Plan the sweeps without what is shipped now, and return the cache's entries that they used."""
    used, entry = set(), Cache.path

    def noted(*arguments: object) -> Path:
        used.add(path := entry(*arguments))  # type: ignore[arg-type]
        return path

    with patch.object(Cache, "path", noted), patch.object(Cache, "layers", lambda _, path: [path]):
        for line in SWEEPS:
            with closing(Console()) as console:
                driver = Driver(parse([*line.split(), f"task={','.join(tasks)}", *options]), console)
                jobs = run_interruptibly(driver.plan())
            if driver.failures:
                sys.exit(summary.failures(driver.failures))
            if any(" edited " in job.to_json() for job in jobs):
                sys.exit("error: the code is not that of the lock file; run python -m scripts.lock_revisions first")
    return {path for path in used if path.parent.name in KINDS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="default: all")
    parser.add_argument("--cache-dir", type=Path, default=default_cache_dir() / "shipping", metavar="DIR")
    parser.add_argument("--workers", default="null", metavar="N")
    arguments = parser.parse_args()
    tasks = arguments.tasks or list(TASKS)
    for start in range(0, len(tasks), 4):  # so that an interruption leaves whole tasks behind
        some = tasks[start : start + 4]
        made = make(some, [f"cache_dir={arguments.cache_dir}", f"workers={arguments.workers}"])
        for old in (path for task in some for path in SHIPPED.glob(f"*/{task}-*")):
            old.unlink()
        for path in made:
            (SHIPPED / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, SHIPPED / path.parent.name / path.name)
        print(f"Shipped {', '.join(some)}.", flush=True)


if __name__ == "__main__":
    main()
