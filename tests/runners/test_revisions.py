"""Our own code counts by its revisions, and a revision's name stands for one behaviour."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from runners.config.axes import latest
from runners.config.parsing import parse
from runners.fingerprint.revisions import LOCK_FILE
from runners.paths import HOME, PACKAGES
from scripts.revisions.probes import sweeps_by_part
from tests.runners.test_sweep import WAVER

PRINT_JOBS = """
import asyncio, json, sys
from runners.config.parsing import parse
from runners.plan.planner import Plan
from runners.progress import Progress
asyncio.run((plan := Plan(parse(sys.argv[1:]))).prepare(Progress()))
print(json.dumps([job.job.id for job in plan.jobs.values()]))
"""


def test_the_lock_is_current():
    locked = {name: entry["source"] for name, entry in yaml.safe_load(LOCK_FILE.read_text()).items()}
    assert locked == {part.name: part.source() for part in sweeps_by_part()}, "run python -m scripts.lock_revisions"


class Clone:
    def __init__(self, place):
        self.folder, self.cache = place.folder / "clone", place.cache
        for package in *PACKAGES, "configs", "scripts":
            shutil.copytree(HOME / package, self.folder / package, ignore=shutil.ignore_patterns("__pycache__"))
        (self.folder / "still.py").write_text("class Still:\n    def predict(self): ...")

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def append(self, name, text):
        (self.folder / name).write_text((self.folder / name).read_text() + text)

    def python(self, *arguments):
        environment = os.environ | {"PYTHONPATH": str(self.folder)}
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)

    def ids(self, options):
        options = latest(*WAVER, "policy._target_=still.Still", *options.split(), f"cache_dir={self.cache}")
        return json.loads(self.python("-c", PRINT_JOBS, *options).stdout)

    def commit(self):
        author = "-c", "user.name=test", "-c", "user.email=test@localhost"
        for command in ["init", "-q"], ["add", "-A"], [*author, "commit", "-qm", "Lock"]:
            subprocess.run(["git", *command], cwd=self.folder, check=True)


@pytest.fixture
def clone(place):
    return Clone(place)


def test_a_refactor_keeps_every_id_and_a_change_of_behaviour_is_refused_until_its_revision_is_raised(clone):
    options, lock = "rule=fixed filter=none,lowpass", clone.folder / LOCK_FILE.relative_to(HOME)
    clone.commit()
    plain, filtered = clone.ids(options)

    clone.edit("pace/filters/lowpass.py", "must be above 0", "have to be positive")
    assert clone.ids(options)[1] != filtered  # nothing has vouched for the edit yet
    done = clone.python("-m", "scripts.lock_revisions")
    assert (done.returncode, clone.ids(options)) == (0, [plain, filtered]), done.stderr
    clone.commit()

    clone.edit("pace/filters/lowpass.py", "-2 * math.pi", "-2.001 * math.pi")
    code = (
        "from scripts.revisions.probes import *; print(*(p.source() for p in sweeps_by_part() if p.name == 'lowpass'))"
    )
    refreshed = yaml.safe_load(lock.read_text())
    refreshed["lowpass"]["source"] = clone.python("-c", code).stdout.strip()
    lock.write_text(yaml.safe_dump(refreshed))
    done = clone.python("-m", "scripts.lock_revisions")
    assert (done.returncode, "lowpass no longer behaves" in done.stderr) == (1, True), done.stderr
    assert clone.python("-m", "scripts.lock_revisions", "--raise", "lowpass").returncode == 0
    assert yaml.safe_load(lock.read_text())["lowpass"]["revision"] == refreshed["lowpass"]["revision"] + 1
    assert [new == old for new, old in zip(clone.ids(options), (plain, filtered), strict=True)] == [True, False]


def test_in_an_edited_clone_the_edited_parts_count_and_comments_and_neighbours_do_not(clone):
    options = "rule=pace,fixed rule.threshold=0.1"
    pace, fixed = clone.ids(options)
    clone.append("pace/selection.py", "# a comment\n")
    for name in "pace/rivals/gripper.py", "runners/schedule/scheduler.py":
        clone.append(name, "X = 1\n")
    assert clone.ids(options) == [pace, fixed]
    clone.append("pace/selection.py", "X = 1\n")
    edited = clone.ids(options)
    assert (edited[0] != pace, edited[1] == fixed) == (True, True)
    clone.append("runners/episode/rollout.py", "X = 1\n")
    assert not {*edited} & {*clone.ids(options)}


def test_our_code_that_a_users_class_imports_is_no_part_of_its_hash(clone):
    clone.append("still.py", "\nfrom pace.rivals import GripperEvents\n")
    before = clone.ids("rule=fixed")
    clone.append("pace/rivals/gripper.py", "X = 1\n")
    assert clone.ids("rule=fixed") == before


def test_a_starter_object_or_task_counts_only_for_the_tasks_that_use_it(clone):
    """Scenes, demonstrations and weights are cached under the same revisions that make a job's id."""
    options = "task=click_bell,place_shoe rule=fixed"
    bell, shoe = clone.ids(options)
    clone.append("envs/starter/looks.py", "FAN = BELL[:1]\n")
    clone.append("envs/starter/objects.py", "MODELS['099_fan'] = Model(looks.FAN, {4: (50, 90, 50)})\n")
    clone.append("envs/starter/tasks.yaml", "place_fan: [fan, pad]\n")
    assert clone.ids(options) == [bell, shoe]
    clone.append("envs/starter/objects.py", "MODELS['041_shoe'].sizes[0] = (80, 110, 220)\n")
    edited = clone.ids(options)
    assert (edited[0] == bell, edited[1] != shoe) == (True, True)
    clone.append("envs/starter/tasks.yaml", "click_bell: [bell, table]\n")
    seen = clone.ids(options)
    assert (seen[0] != bell, seen[1] == edited[1]) == (True, True)
    clone.edit("envs/starter/generation.py", "sections=16", "sections=8")
    assert not {*seen} & {*clone.ids(options)}


def test_another_sapien_makes_a_new_job_and_another_torch_does_not(clone):
    def pretend(package, version):
        (folder := clone.folder / f"{package}-{version}.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n")

    before = clone.ids("rule=fixed")
    pretend("torch", "9.0")
    assert clone.ids("rule=fixed") == before
    pretend("sapien", "9.0")
    assert clone.ids("rule=fixed") != before


def test_every_probe_is_a_sweep_whose_policy_gives_what_it_needs():
    sweeps = {sweep for own in sweeps_by_part().values() for sweep in own if "probe_policy" not in sweep}
    for sweep in sweeps - {sweep for sweep in sweeps if "xpolicylab" in sweep or "lerobot" in sweep}:
        for job in parse(latest(*sweep.format(openpi="python", pi05=".").split())).jobs:
            needs = {need for stage in job.stages.by_name().values() for need in stage.needs()}
            assert needs <= set(job.task.policy.gives(job.task.name)), sweep
