"""When stored episodes are taken up again: copies of a job, other folders, and a user's class that has changed."""

import json
import shutil
import subprocess
import sys

import pytest

import records
from runners.config.parsing import parse
from tests.policies.support import lay_out_checkpoint, lay_out_lerobot
from tests.runners.test_identity import horizons
from tests.runners.test_identity_table import job_id
from tests.runners.test_sweep import WAVER

FIXED = *WAVER, "rule=fixed"
RULE = "{top}\nclass Mine:\n    {attribute}\n    def horizon(self, chunk):\n        return {horizon}\n"


def write(place, **files):
    for name, text in files.items():
        path = place.folder / f"{name.replace('__', '/')}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def rule(horizon, top="", attribute=""):
    return RULE.format(top=top, attribute=attribute, horizon=horizon)


def own(target="mine.Mine"):
    return *WAVER, "rule=custom", f"rule._target_={target}"


def script(place, text):
    options = [*WAVER[:-1], f"cache_dir={place.cache}", "episodes=1"]
    start = f"import runners\nfrom runners.config.axes import latest\nOPTIONS = {options}\n"
    start += "WITHOUT_A_POLICY = [option for option in OPTIONS if not option.startswith('policy')]\n"
    (place.folder / "script.py").write_text(start + text)
    done = subprocess.run([sys.executable, "script.py"], cwd=place.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_rule_in_a_folder_named_like_ours_or_a_helper_named_like_pythons_counts(place):
    for length in 25, 7:
        write(place, policies__mine=rule(length))
        place.run(*own("policies.mine.Mine"), "episodes=1")
    for length in 9, 11:
        write(place, mine=rule("trace.LENGTH", "import trace"), trace=f"LENGTH = {length}")
        place.run(*own(), "episodes=1")
    assert horizons(place) == [{25}, {7}, {9}, {11}]


def test_a_policy_that_has_changed_unseen_is_not_set_beside_its_earlier_self_under_another_rule(place):
    source = """import numpy as np
class Mine:
    cameras = ()
    def predict(self, observation, seed):
        sway = np.sin(np.arange(1, 51) / 4)[:, None] * float(open("weights").read())
        return observation.state + sway * (np.arange(14) % 7 == 0)
"""
    write(place, mine=source, halving=rule("len(chunk) // 2 + int(100 * abs(chunk[0, 0])) % 7"))
    (place.folder / "weights").write_text("0.1")
    options = "task=click_bell", "episodes=1", "workers=0", "policy=custom", "policy._target_=mine.Mine"
    place.run(*options, "rule=custom", "rule._target_=halving.Mine")
    assert "differently" not in place.run(*options, "rule=fixed", "rule.horizon=50", "filter=blend")
    (place.folder / "weights").write_text("0.2")
    assert "policy.name=NAME" in place.run(*options, "rule=fixed", "filter=lowpass", status=1)
    assert place.stored() == 2
    place.run(*options, "rule=fixed", "rule.horizon=40", "policy.name=second")


@pytest.mark.parametrize("episodes", [1, 2])
def test_a_change_that_no_hash_sees_stops_the_job_and_a_new_name_starts_another(place, episodes):
    write(place, mine=rule("importlib.import_module('hid' + 'den').LENGTH", "import importlib"), hidden="LENGTH = 25")
    place.run(*own(), "episodes=1")
    write(place, hidden="LENGTH = 7")
    output = place.run(*own(), f"episodes={episodes}", status=1)
    assert ("rule.name=NAME" in output, "95% interval" in output, place.stored()) == (True, False, 1)
    assert "rule.name=NAME" in place.run(*own(), "episodes=1", "results_dir=other", "reuse=runs", status=1)
    place.run(*own(), "episodes=1", "rule.name=Second")
    assert horizons(place) == [{25}, {7}]


def test_a_difference_that_chance_or_other_hardware_may_explain_is_a_warning(place):
    write(place, mine=rule("int(next(COUNT))", "import itertools\nCOUNT = itertools.count(2)"))
    place.run(*own(), "episodes=1")
    (folder,) = place.folders().values()
    (stored,) = records.read_episodes(folder)
    (folder / "episodes.jsonl").write_text(records.Episode(**vars(stored) | {"steps": 1}).to_json())
    assert "differently at each try" in place.run(*own(), "episodes=1")
    job = json.loads((folder / "job.json").read_text())
    assert {"versions", "cpu", "gpu", "swept", "commit"} == set(job["provenance"]["runs"][0])
    job["provenance"]["runs"][0]["cpu"] = "another"
    (folder / "job.json").write_text(json.dumps(job))
    assert "other hardware" in place.run(*own(), "episodes=2")
    first, second = records.read_job(folder).provenance["runs"]
    assert (first["cpu"], second["versions"]["numpy"]) == ("another", first["versions"]["numpy"])


def test_an_attribute_changed_between_two_sweeps_reaches_the_workers_and_makes_a_new_job(place):
    write(place, mine=rule("self.length", attribute="length = 25"))
    sweep = "runners.run(*OPTIONS, 'workers={}', rule=mine.Mine)\n"
    script(place, f"import mine\n{sweep.format(0)}mine.Mine.length = 7\n{sweep.format(1)}")
    assert horizons(place) == [{25}, {7}]


def test_a_file_that_a_policys_default_names_is_read_anew_and_its_change_is_noticed(place):
    policy = """from tests.runners.plugins import Waver
class Mine(Waver):
    def __init__(self, path="length.txt"):
        super().__init__()
        self.length = int(open(path).read())
    def predict(self, observation, seed):
        return super().predict(observation, seed)[: self.length]
"""
    write(place, mine=policy)
    text = """import mine, pytest
def sweep(length):
    open("length.txt", "w").write(length)
    runners.run(*WITHOUT_A_POLICY, "workers=0", "rule=fixed", policy=mine.Mine)
sweep("20")
with pytest.raises(runners.SweepError, match="policy.name=NAME"):
    sweep("9")
"""
    script(place, text)


def test_a_policy_that_extends_the_import_path_and_a_rule_that_keeps_a_log_resume(place):
    policy = """import sys
from tests.runners.plugins import Waver
class Mine(Waver):
    def __init__(self):
        sys.path.append("vendor")
        import vendored
        super().__init__()
"""
    write(place, mine=policy, vendor__vendored="X = 1")
    logging_rule = rule("LOG.append(1) or self.seen.append(1) or 9", "LOG = []", "seen = []")
    sweep = "runners.run(*latest(*WITHOUT_A_POLICY, 'workers=0', f'episodes={count}'), rule=Mine, policy=mine.Mine)"
    script(place, f"import mine\n{logging_rule}\nfor count in 1, 2:\n    {sweep}\nassert LOG")
    assert (horizons(place), place.stored()) == ([{9}], 2)


def test_words_count_as_typed_whatever_folders_have_their_names(place):
    write(place, mine="class Mine:\n    def __init__(self, mode): ...\n    def horizon(self, chunk): return 9")
    write(place, fast__a="", slow__a="")
    place.run(*own(), "+rule.mode=fast,slow", "episodes=1")
    for _ in range(2):
        place.run(*own(), "+rule.mode=joint", "results_dir=joint", "episodes=1")
    assert [len(records.find_jobs(place.folder / name)) for name in ("runs", "joint")] == [2, 1]


def test_sweeps_in_two_threads_take_turns(place):
    text = """from concurrent.futures import ThreadPoolExecutor
def sweep(results):
    return runners.run(*latest(*OPTIONS, "workers=0", "rule=fixed", "episodes=4", f"results_dir={results}"))
list(ThreadPoolExecutor(2).map(sweep, ["a", "b"]))
sweep("alone")
"""
    script(place, text)
    assert place.records("a") == place.records("b") == place.records("alone") != {}


def test_an_edit_that_is_undone_leaves_the_first_job_as_the_one_swept_last(place):
    for length in 25, 7, 25:
        write(place, mine=rule(length))
        place.run(*own(), "episodes=1")
    jobs = sorted(map(records.read_job, records.find_jobs(place.folder / "runs")), key=lambda job: job.last_swept)
    assert jobs[0].provenance["created"] > jobs[1].provenance["created"]


def test_a_leader_is_recorded_as_the_rule_that_ran(tmp_path):
    (tmp_path / "rule").mkdir()
    (tmp_path / "rule" / "mine.yaml").write_text(
        "_target_: runners.kinds.rules.followers.MatchedRule\nfollows: gripper"
    )
    leader, _ = parse([f"--config-dir={tmp_path}", "rule=mine"]).jobs
    assert parse(leader.overrides).jobs == (leader,)


def test_copies_from_several_machines_join_and_a_reused_folder_is_left_as_it_is(place):
    place.run(*FIXED, "episodes=4", "results_dir=whole")
    (folder,) = place.folders("whole").values()
    lines = (folder / "episodes.jsonl").read_text().splitlines(keepends=True)
    for name, kept in ("runs/a", lines[:2]), ("runs/b", lines[1:3]), ("published", lines[3:]):
        (shutil.copytree(folder, place.folder / name / folder.name) / "episodes.jsonl").write_text("".join(kept))
    before = {path: path.read_bytes() for path in (place.folder / "published").rglob("*.json*")}
    options = *FIXED, "episodes=4", "reuse=published"
    assert "4 episodes done, 0 remaining" in place.run(*options, "dry_run=true")
    assert "Running" not in place.run(*options)
    joined = place.folder / "runs" / folder.name
    assert sorted((joined / "episodes.jsonl").read_text().splitlines(keepends=True)) == sorted(lines)
    assert records.read_job(joined).provenance["runs"] == records.read_job(folder).provenance["runs"]
    assert {path: path.read_bytes() for path in before} == before
    assert "reuse needs a folder" in place.run(*FIXED, "reuse=publishd", status=2)


def test_a_dry_run_names_the_setting_that_keeps_it_from_a_stored_job(place):
    place.run(*FIXED, "episodes=1")
    output = place.run(*FIXED, "robotwin.instruction_type=seen", "dry_run=true")
    assert "The nearest stored job differs in robotwin.instruction_type" in output
    assert "nearest" not in place.run(*FIXED, "episodes=5", "dry_run=true")


@pytest.mark.parametrize(("kind", "package"), [("pi05", "openpi"), ("lerobot", "lerobot")])
def test_another_version_of_a_served_policys_library_makes_a_new_job(simulator, tmp_path, monkeypatch, kind, package):
    from runners.kinds.policies.served import known_version

    monkeypatch.chdir(tmp_path)
    {"pi05": lay_out_checkpoint, "lerobot": lay_out_lerobot}[kind](tmp_path / "weights")
    (python := tmp_path / "python").write_text(f'#!/bin/sh\nPYTHONPATH={tmp_path}/site exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    (metadata := tmp_path / "site" / f"{package}-1.dist-info" / "METADATA").parent.mkdir(parents=True)
    (model := tmp_path / "site" / package / "policies" / "model.py").parent.mkdir(parents=True)
    (model.parents[1] / "__init__.py").touch()

    def id_with(version, code):
        metadata.write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n")
        model.write_text(code)
        known_version.cache_clear()
        return job_id(f"rule=fixed policy={kind} policy.checkpoints=weights policy.python={python}")

    assert id_with("0.7.0", "") == id_with("0.7.0", "")
    assert len({id_with("0.7.0", ""), id_with("0.8.0", ""), id_with("0.8.0", "STEPS = 5")}) == 3
