import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import records

TINY = ("task=click_bell", "policy.demonstrations=16", "policy.train_steps=500")


def replacing(*arguments):
    """Let a test's later option replace an earlier one, which the commands refuse."""
    keys = [text.partition("=")[0].lstrip("+") if "=" in text else index for index, text in enumerate(arguments)]
    return list(dict(zip(keys, arguments, strict=True)).values())


@dataclass
class Place:
    """A working directory in which to run commands as a user would."""

    folder: Path
    cache: Path

    def start(self, *arguments, module="runners.sweep", env=None, before=()):
        return subprocess.Popen(
            [sys.executable, "-m", module, *replacing(*before, f"cache_dir={self.cache}", *map(str, arguments))],
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, status=0, **options):
        with self.start(*arguments, **options) as process:
            try:
                output = process.communicate(timeout=600)[0]
            finally:
                process.kill()
        assert process.returncode == status, output
        return output

    def folders(self, results="runs"):
        jobs = {folder: records.read_job(folder) for folder in records.find_jobs(self.folder / results)}
        return {(job.task, job.rule): folder for folder, job in jobs.items()}

    def records(self, results="runs"):
        """Every job's episodes in order, without their timings."""
        return {
            key: sorted(({**vars(e), "seconds": 0} for e in records.read_episodes(folder)), key=lambda e: e["episode"])
            for key, folder in self.folders(results).items()
        }

    def stored(self, results="runs"):
        return sum(path.read_bytes().count(b"\n") for path in (self.folder / results).glob("*/episodes.jsonl"))


@pytest.fixture
def place(simulator, once, tmp_path):
    return Place(tmp_path, once("cache", lambda _: None))


@pytest.fixture
def trained(simulator, once, tmp_path):
    """A place whose cache holds a small policy for `TINY`, with `reference` results from two workers."""

    def fill(folder):
        output = Place(folder, folder / "cache").run(*TINY, "episodes=6", "workers=2")
        (folder / "output.txt").write_text(output)

    shared = once("trained", fill)
    (tmp_path / "reference").symlink_to(shared / "runs")
    return Place(tmp_path, shared / "cache")
