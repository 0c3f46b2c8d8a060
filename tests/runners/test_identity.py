"""Code and files: what makes a new job, and what happens when they change under a sweep."""

import subprocess
import sys
import time

import pytest

import records
from pace_storage import digests
from runners.paths import HOME
from tests.runners.test_sweep import WAVER

RULE = """
from helper import HORIZON


class Mine:
    def __init__(self, mode=None, weights=None):
        self.length = {"joint": 9}.get(mode) or (int(open(weights[0] + "/h").read()) if weights else HORIZON)

    def horizon(self, chunk):
        return self.length
"""
MINE = (*WAVER, "rule=custom", "rule._target_=mine.Mine", "episodes=1")
NOTEBOOK = """
import importlib, sys
from pathlib import Path
import mine
from runners.config.axes import latest
from runners.sweep import main

def sweep(target, workers=0):
    assert main(latest(*sys.argv[1:], f"rule._target_={target}", f"workers={workers}")) == 0

CELL = "class Mine:\\n    '''%s'''\\n    def horizon(self, chunk):\\n        return LENGTH + %d"
LENGTH = 10
exec(CELL % ("First.", 1)); sweep("__main__.Mine")
exec(CELL % ("Reworded.", 1)); sweep("__main__.Mine")
exec(CELL % ("Reworded.", 2)); sweep("__main__.Mine", workers=1)
LENGTH = 20; sweep("__main__.Mine")
sweep("mine.Mine")
Path("helper.py").write_text("HORIZON = 31"); sweep("mine.Mine")  # not reloaded
Path("helper.py").write_text("HORIZON = 32"); importlib.reload(mine); sweep("mine.Mine")
"""


@pytest.fixture
def mine(place):
    (place.folder / "mine.py").write_text(RULE)
    (place.folder / "helper.py").write_text("HORIZON = 25")
    return place


def horizons(place):
    """Those that each job ran, in the order in which the jobs began."""
    folders = sorted(records.find_jobs(place.folder / "runs"), key=lambda f: records.read_job(f).provenance["created"])
    return [{horizon for e in records.read_episodes(folder) for horizon in e.horizons} for folder in folders]


def test_an_imported_module_counts_and_its_comments_do_not(mine):
    for text in "HORIZON = 25", '"""Mine."""\nHORIZON = (25)  # half', "HORIZON = 17":
        (mine.folder / "helper.py").write_text(text)
        mine.run(*MINE)
    assert horizons(mine) == [{25}, {17}]


def test_retraining_into_a_folder_named_in_a_list_makes_a_new_job(mine):
    (mine.folder / "run").mkdir()
    for length in "11", "12":
        (mine.folder / "run" / "h").write_text(length)
        mine.run(*MINE, "+rule.weights=[run]")
    assert horizons(mine) == [{11}, {12}]


def test_a_word_that_is_also_a_files_name_reaches_the_class_as_typed(mine):
    (mine.folder / "joint").touch()
    mine.run(*MINE, "+rule.mode=joint")
    assert horizons(mine) == [{9}]


def test_a_notebooks_classes_and_reloaded_modules_make_new_jobs(mine):
    command = [sys.executable, "-c", NOTEBOOK, f"cache_dir={mine.cache}", *MINE]
    done = subprocess.run(command, cwd=mine.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert horizons(mine) == [{11}, {12}, {22}, {25}, {31}, {32}]


@pytest.mark.parametrize(
    ("file", "text", "options"), [("helper.py", "HORIZON = 7", ()), ("run/h", "7", ("+rule.weights=[run]",))]
)
def test_an_edit_during_a_sweep_stops_its_job_unscored(mine, file, text, options):
    (mine.folder / "run").mkdir()
    (mine.folder / "run" / "h").write_text("25")
    (gate := mine.folder / "query-8").write_text("always wait")
    with mine.start(*MINE, *options, "episodes=9", "workers=1", "limits.calls_per_worker=50") as driver:
        try:
            while not mine.stored() and driver.poll() is None:
                time.sleep(0.05)
            (mine.folder / file).write_text(text)
            gate.unlink()
            output = driver.communicate(timeout=120)[0]
        finally:
            driver.kill()
    assert (driver.returncode, "not as it was when the sweep began" in output) == (1, True), output
    assert horizons(mine) == [{25}]
    assert mine.stored() < 9


def test_a_large_file_that_an_option_names_is_read_once(mine, monkeypatch):
    from runners.fingerprint.files import Folders

    monkeypatch.setattr(digests, "SETTLED_SECONDS", -1)
    (mine.folder / "big.pt").write_bytes(bytes(2**20))
    folders = Folders(mine.folder, mine.folder / "runs", mine.folder / "cache")
    first = folders.digest("big.pt")
    monkeypatch.setattr(digests, "_read", None)
    assert folders.digest("big.pt") == first


def test_a_job_records_the_commit_and_what_is_its_tasks_own(mine):
    (mine.folder / "click_bell.pt").touch()
    mine.run(*MINE, "+policy.weights=${task.name}.pt")
    job = records.read_job(mine.folders()["click_bell", "Mine"])
    if (HOME / ".git").exists():
        head = subprocess.check_output(["git", "-C", HOME, "rev-parse", "HEAD"], text=True).strip()
        assert job.provenance["commit"].removesuffix("-dirty") == head
    assert job.provenance["checkpoint_set"] == "TASK.pt"
    assert job.is_per_task("policy.options.weights") and not job.is_per_task("policy.code")


def test_a_worker_imports_no_hydra():
    code = "import sys, runners.episode.play, runners.kinds.custom, runners.kinds.rules.pace; print(*sys.modules)"
    assert not {"hydra", "omegaconf"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
