import hashlib
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from envs.robotwin.source import Source
from envs.scenes import check_scene_file, locate, read_scene_file, scenes_needed
from envs.settings import SimulatorError

REPLAY = """
import hashlib, sys
from envs.settings import SimSettings
from envs.robotwin.source import Source
from scripts.benchmarks.replays import make_replays, run_replay

sim = SimSettings(sys.argv[1], expert="cpu")
outcome = run_replay(sim, "exact", next(make_replays(sim, ("click_bell",))))
print(Source.find(sim).module("click_bell").__name__, outcome.success, hashlib.sha256(outcome.states).hexdigest())
"""


def test_a_checkout_loads_into_our_envs_package_and_gives_the_runtimes_physics(checkout, starter):
    theirs, ours = (
        subprocess.check_output([sys.executable, "-c", REPLAY, root], text=True).split()
        for root in (checkout, starter.root)
    )
    assert (theirs[:2], ours[:2]) == (["envs.click_bell", "True"], ["robotwin.envs.click_bell", "True"])
    assert theirs[2] == ours[2]


def test_an_edit_to_a_task_changes_the_revision_and_voids_the_authors_scenes(checkout, starter):
    source = Source.find(replace(starter, root=str(checkout), source="auto"))
    before = source.task_revision("click_bell")
    path, listing = checkout / "envs" / "click_bell.py", checkout / "expert_scenes.json"
    digests = {"envs/click_bell.py": hashlib.sha256(path.read_bytes()).hexdigest()}
    listing.write_text(json.dumps({"compatible_source_files_sha256": digests}))
    check_scene_file(listing, checkout, "click_bell", "demo_clean")
    path.write_text("")
    with pytest.raises(SimulatorError, match=r"another envs/click_bell\.py"):
        check_scene_file(listing, checkout, "click_bell", "demo_clean")
    assert (source.kind, source.task_revision("click_bell") != before) == ("checkout", True)


def test_the_newer_layout_and_an_unknown_task_config_are_explained(checkout, starter):
    with pytest.raises(SimulatorError, match="demo_randomized"):
        Source.find(starter).config("demo_random")
    (checkout / "env_cfg").mkdir()
    (checkout / "task_config").rename(checkout / "env_cfg" / "task_config")
    with pytest.raises(SimulatorError, match=r"stable_2\.0"):
        Source.find(replace(starter, root=str(checkout), source="auto"))


def test_a_start_from_inside_a_checkout_is_explained(checkout):
    done = subprocess.run([sys.executable, "-m", "runners.sweep"], cwd=checkout, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "shadows" in done.stderr


def test_episodes_run_through_three_seeds_scenes_and_then_repeat_them(tmp_path):
    seeds = {str(s): [{"scene_seed": 100_000 * (s + 1) + i, "episode_info": {}} for i in range(100)] for s in (2, 0, 1)}
    path = tmp_path / "expert_scenes.json"
    path.write_text(json.dumps({"schema_version": 1, "task_config": "demo_clean", "tasks": {"lift_pot": seeds}}))
    scenes = read_scene_file(path, "demo_clean")["lift_pot"]
    found = [(scenes[index].seed, repeat) for index, repeat in map(locate, (0, 99, 100, 299, 300, 899))]
    assert found == [(100_000, 0), (100_099, 0), (200_000, 0), (300_099, 0), (100_000, 1), (300_099, 2)]
    assert list(map(scenes_needed, (20, 128, 900))) == [[20], [100, 28], [100, 100, 100]]
    with pytest.raises(SimulatorError, match="demo_randomized"):
        read_scene_file(path, "demo_randomized")
