"""What fits on a machine, where it runs, and that the dry run, the doctor and the sweep say the same of it."""

import os
import sys
from collections import Counter

import psutil
import pytest

from policies.serving.memory import Memory
from runners.cluster import machine
from runners.cluster.layout import lay_out
from runners.cluster.machine import Node
from runners.config.parsing import parse
from runners.errors import UsageError
from runners.kinds.policies.pi05 import Pi05Kind
from tests.conftest import ROOT
from tests.policies.support import eventually, lay_out_checkpoint
from tests.runners.fake_sweep import write_scenes
from tests.runners.test_faults import FAKE, calls

BIG = Node(cpus=96, memory=1e12, gpus=8)


def per_card(*options, nodes=(BIG,)):
    layout = lay_out(parse(list(options)), nodes, renders=True)
    assert layout.workers == sum(card.workers for card in layout.cards)
    return Counter((card.servers, card.workers) for card in layout.cards)


@pytest.fixture(autouse=True)
def no_software_vulkan(monkeypatch):
    monkeypatch.delenv("VK_ICD_FILENAMES", raising=False)


def test_room_is_counted_card_by_card():
    assert per_card("setup=paper") == {(1, 4): 8}
    assert per_card("setup=paper", "policy.gpu_share=0.75") == {(1, 2): 8}
    assert per_card("setup=paper", "policy.gpu_share=0.75", "workers=20") == {(1, 2): 8}
    assert per_card("setup=paper", "policy.gpu_share=0.5", nodes=[Node(16, 1e12, 8)]) == {(1, 2): 8}
    assert per_card("setup=paper", "policy.servers=2") == {(1, 4): 2, (0, 10): 6}


def test_nodes_without_a_gpu_take_no_simulator_that_needs_one():
    assert per_card("setup=paper", nodes=[Node(0, 8e9), Node(64, 1e12), Node(6, 64e9, 2)]) == {(1, 3): 2}
    with pytest.raises(UsageError, match="gpu_share=0"):
        per_card("setup=paper", nodes=[Node(2, 1e12)])


def test_whoever_renders_on_a_gpu_host_gets_a_card():
    assert per_card("video=all", "robotwin.shader=rt", nodes=[Node(8, 1e12, 4)]) == {(0, 2): 4}
    assert lay_out(parse([]), [BIG], renders=False).cards == ()
    assert lay_out(parse(["video=all"]), [Node(8, 1e12)], renders=True).gpus_per_worker == 0


def test_memory_bounds_the_simulators_and_a_card_or_host_too_small_for_pi05_is_refused(monkeypatch):
    assert lay_out(parse([]), [Node(96, 12e9, 8)], renders=False).workers == 10
    monkeypatch.setattr(Pi05Kind, "memory", lambda *_: Memory(host=12e9, gpu=8e9))
    assert per_card("setup=paper", nodes=[Node(8, 15e9, 1, 24e9)]) == {(1, 2): 1}
    with pytest.raises(UsageError, match=r"need 12 GB of memory each.*policy\.servers"):
        per_card("setup=paper", nodes=[Node(8, 32e9, 8, 80e9)])
    with pytest.raises(UsageError, match=r"needs 8\.0 GB.*policy\.gpu_share=0\.75"):
        per_card("setup=paper", nodes=[Node(8, 64e9, 1, 12e9)])
    assert per_card("setup=paper", "policy.gpu_share=0.75", nodes=[Node(8, 64e9, 1, 12e9)]) == {(1, 2): 1}


@pytest.mark.parametrize(
    ("own", "files"),
    [
        (
            "0::/slurm/job/step",
            {"slurm/job/memory.max": 4 * 10**9, "slurm/job/step/memory.max": "max", "slurm/cpu.max": "150000 100000"},
        ),
        (
            "4:memory:/job\n1:cpu,cpuacct:/hidden/by/the/container",
            {
                "memory/job/memory.limit_in_bytes": 4 * 10**9,
                "cpu,cpuacct/cpu.cfs_quota_us": 100,
                "cpu,cpuacct/cpu.cfs_period_us": 100,
            },
        ),
    ],
)
def test_the_limits_of_any_cgroup_above_this_process_hold(tmp_path, monkeypatch, own, files):
    for name, content in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    assert (machine.this_node().cpus, machine.this_node().memory) == (1, 4e9 - machine.OWN_BYTES)


def test_a_sweep_confined_to_one_core_starts_one_simulator_at_the_usual_priority(place):
    write_scenes(place.folder)
    (gate := place.folder / "episode-19").write_text("always wait")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        driver = place.start("episodes=20", module=FAKE)
    finally:
        os.sched_setaffinity(0, allowed)
    with driver:
        try:
            assert any(eventually(lambda: place.stored() == 19) for _ in range(3))
            priorities = [psutil.Process(int(pid)).nice() for pid in {call[2] for call in calls(place)}]
            gate.unlink()
            driver.communicate(timeout=120)
        finally:
            driver.kill()
    assert priorities == [psutil.Process().nice()]


def test_each_server_has_a_card_of_its_own_and_returns_to_it(place):
    write_scenes(place.folder)
    python = place.folder / "python"
    script = f"echo $CUDA_VISIBLE_DEVICES $PPID >> {place.folder}/cards\nPYTHONPATH={ROOT} exec {sys.executable}"
    python.write_text(f'#!/bin/sh\n[ "$1" = -m ] || exit 1\n{script} -m tests.runners.fake_server "$@"\n')
    python.chmod(0o755)
    policy = "policy=pi05", f"policy.python={python}", f"policy.checkpoints={lay_out_checkpoint(place.folder / 'one')}"
    options = *policy, "policy.gpu_share=0.5", "cluster.gpus_per_worker=0.5", "workers=3"
    environment = {"TEST_FAULTS": str(place.folder), "TEST_GPUS": "2", "CUDA_VISIBLE_DEVICES": "0,1"}
    (slow := place.folder / "slow-place_shoe").touch()

    def starts():
        path = place.folder / "cards"
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    with place.start(*options, "episodes=100", module=FAKE, env=environment) as driver:
        try:
            assert any(eventually(lambda: len(starts()) == 2 and place.stored()) for _ in range(3))
            psutil.Process(int(starts()[0][1])).kill()  # its actor, which holds the share
            assert eventually(lambda: len(starts()) == 3)
            slow.unlink()
            output = driver.communicate(timeout=180)[0]
        finally:
            driver.kill()
    first, second, again = (card for card, _ in starts())
    assert (driver.returncode, {first, second}, again) == (0, {"0", "1"}, first), output
    assert {call[4] for call in calls(place)} == {"0", "1"}


def test_the_dry_run_the_doctor_and_the_sweep_name_the_same_missing_things(place, real_assets):
    lay_out_checkpoint(place.folder / "checkpoints" / "adjust_bottle")
    lay_out_checkpoint(place.folder / "checkpoints" / "place_shoe")
    options = "setup=paper", f"robotwin.root={real_assets}", "policy.checkpoints=checkpoints"
    options += "policy.python=/bin/false", "limits.check_seconds=20"
    no_gpu = {"CUDA_VISIBLE_DEVICES": "", "VK_ICD_FILENAMES": "none.json"}
    dry = place.run(*options, "experiment=main_table", "dry_run=true", env=no_gpu)
    listed = [line.partition(": ")[2] for line in dry.splitlines() if line.startswith("Before it can run")]
    assert len(listed) == 3
    assert all(map(str.__contains__, listed, ["no checkpoint for beat_block_hammer", "cuRobo", "do not fit on 0 GPU"]))
    doctor = place.run(*options, module="runners.doctor", env=no_gpu, status=1)
    assert [line.partition(": ")[2] for line in doctor.splitlines() if line.startswith("FAIL")][:3] == listed
    assert listed[0] in place.run(*options, "experiment=main_table", env=no_gpu, status=2)
    assert listed[1] in place.run(*options, "task=place_shoe", env=no_gpu, status=2)


def test_a_model_that_lives_in_the_worker_gets_a_card_unless_the_user_says_that_more_fit():
    own = "setup=paper", "policy=custom", "policy._target_=tests.runners.plugins.LateWatcher"
    assert per_card(*own) == {(0, 1): 8}
    assert per_card(*own, "cluster.gpus_per_worker=0.25") == {(0, 4): 8}
