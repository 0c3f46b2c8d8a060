"""The commands of docs/walkthrough.md, as a reader would paste them, on one task and against the published results."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import records
from tests.conftest import ROOT

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/walkthrough.md").read_text(), flags=re.DOTALL)


def shell(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "XDG_CACHE_HOME": str(folder / "cache"), "VK_ICD_FILENAMES": ""}
    return subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True, timeout=900)


def cpus(folder):
    return {run["cpu"] for job in records.find_jobs(folder) for run in records.read_job(job).provenance["runs"]}


@pytest.fixture
def clone(simulator, tmp_path):
    (tmp_path / "results").symlink_to(ROOT / "results")
    return tmp_path


def test_the_walkthrough_pairs_a_new_rule_with_every_baseline(clone):
    for language, text in BLOCKS:
        if language == "python":
            (clone / text.split()[1]).write_text(text)
            continue
        for command in text.replace("\\\n", "").splitlines():
            done = shell(command + (" task=place_shoe" if "runners.sweep" in command else ""), clone)
            # On another maker's CPU, a published episode may come out differently.
            may_differ = "runners.show" in command and cpus(clone / "runs") != cpus(clone / "results/test")
            assert done.returncode in ((0, 1) if may_differ else (0,)), command + done.stdout + done.stderr

    assert {records.read_job(job).rule for job in records.find_jobs(clone / "runs")} == {"BeforeGrasp"}
    for group in "starter", "starter-push", "starter-pose_noise":
        jobs = pd.read_csv(clone / "report" / group / "jobs.csv")
        baselines = set(jobs.loc[jobs["task"] == "place_shoe", "rule"]) - {"BeforeGrasp"}
        paired = pd.read_csv(clone / "report" / group / "differences.csv")
        assert {"fixed_h5", "fixed_h10", "fixed_h25", "fixed_h50", "pace"} <= baselines <= set(paired["against"])
        assert set(zip(paired["rule"], paired["episodes"], strict=True)) == {("BeforeGrasp", 30)}
    assert "BeforeGrasp (lead=20)" in (clone / "report/tuning/leaderboard.md").read_text()
    assert list((clone / "shown").glob("*-scene.png"))
    assert "Ours" in (clone / "report/ours/leaderboard.tex").read_text()
    assert (clone / "report/ours/leaderboard.pdf").exists()


def test_the_readmes_first_job_is_a_published_one(clone):
    options = re.search("^uv run start.py (.*)", (ROOT / "README.md").read_text(), flags=re.MULTILINE)[1]
    done = shell(f"python -m runners.sweep {options} reuse=results dry_run=true", clone)
    assert "20 episodes done, 0 remaining" in done.stdout, done.stdout + done.stderr


def test_a_dry_run_finds_a_published_control_through_its_leader(clone):
    options = "task=click_bell disturbance=push rule=matched episodes=30"
    done = shell(f"python -m runners.sweep {options} reuse=results dry_run=true", clone)
    assert "60 episodes done, 0 remaining" in done.stdout, done.stdout + done.stderr
