"""Real Ray, real files and real signals, around a fake simulator."""

import signal
import sys
from collections import defaultdict
from contextlib import suppress
from functools import partial

import psutil
import pytest

from tests.conftest import ROOT
from tests.policies.support import eventually, lay_out_checkpoint
from tests.runners.fake_sweep import write_scenes

FAKE = "tests.runners.fake_sweep"
TWO_GPUS = {"TEST_GPUS": "2", "CUDA_VISIBLE_DEVICES": "0,1"}


@pytest.fixture
def fake(place):
    write_scenes(place.folder)
    return partial(place.run, module=FAKE)


def calls(place):
    return [line.split() for line in (place.folder / "calls").read_text().splitlines()]


def undisturbed(fake, place, *arguments):
    fake(*arguments, "workers=0", "results_dir=undisturbed")
    (place.folder / "calls").unlink()
    return place.records("undisturbed")


def test_a_crash_a_hang_and_an_error_are_retried_and_what_keeps_failing_is_listed_not_scored(fake, place):
    expected = undisturbed(fake, place, "episodes=12")
    for episode, fault in {1: "segfault", 3: "hang", 5: "raise", 7: "always segfault"}.items():
        (place.folder / f"episode-{episode}").write_text(fault)
    output = fake("episodes=12", "workers=2", "limits.episode_seconds=8", "limits.retries=1", status=1)
    assert "error: place_shoe, fixed_h25, episode 7: the worker was lost" in output
    assert "11 of 12" in output
    assert sorted(int(call[1]) for call in calls(place)) == sorted([*range(12), 1, 3, 5, 7])
    (place.folder / "episode-7").unlink()
    fake("episodes=12", "workers=0")
    assert place.records() == expected


def test_a_job_that_always_fails_is_given_up_and_shows_why(fake, place):
    for episode in range(50):
        (place.folder / f"episode-{episode}").write_text("always raise")
    output = fake("episodes=50", "workers=0", "limits.retries=0", status=1)
    assert (len(calls(place)), place.stored()) == (5, 0)
    assert "Traceback" in output
    assert "given up" in output


def test_a_task_that_cannot_be_screened_fails_the_sweep_and_holds_up_no_other(fake, place):
    options = "task=click_bell,place_shoe", "scenes.file=null", "scenes.max_skips=5", "workers=2"
    output = fake("-m", *options, "cache_dir=cache", status=1)  # made-up scenes must stay out of the shared cache
    assert "error: click_bell: screening gave up after 5 skipped seeds" in output
    assert "Traceback: no grasp" in output
    assert (list(place.records()), place.stored()) == ([("place_shoe", "fixed_h25")], 20)


def test_a_leak_is_kept_under_its_ceiling_and_changes_no_outcome(fake, place):
    expected = undisturbed(fake, place, "episodes=100")
    (place.folder / "leak").touch()
    fake("episodes=100", "workers=2", "limits.leak_mb=400")
    assert max(int(call[3]) for call in calls(place)) * 20 <= 460
    assert place.records() == expected


def test_all_workers_help_with_a_slow_task_and_share_out_distinct_scenes(fake, place):
    grid = "-m", "task=click_bell,place_shoe,press_stapler", "episodes=128"
    expected = undisturbed(fake, place, *grid)
    (place.folder / "slow-place_shoe").touch()
    fake(*grid, "workers=4")
    workers = defaultdict(set)
    for task, _, worker, *_ in calls(place):
        workers[task].add(worker)
    assert len(workers["place_shoe"]) == 4
    assert place.records() == expected
    assert all(len({episode["scene_seed"] for episode in episodes}) == 128 for episodes in expected.values())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_loses_nothing_and_leaves_no_process_and_a_second_driver_is_refused(fake, place, number):
    expected = undisturbed(fake, place, "episodes=20")
    (place.folder / "episode-7").write_text("hang")
    with place.start("episodes=20", "workers=1", module=FAKE) as driver:
        try:
            assert eventually(lambda: not (place.folder / "episode-7").exists())
            assert "already running" in fake("episodes=20", status=2)
            started = psutil.Process(driver.pid).children(recursive=True)
            listeners = {c.laddr.ip for p in started for c in p.net_connections() if c.status == psutil.CONN_LISTEN}
            driver.send_signal(number)
            output = driver.communicate(timeout=60)[0]
        finally:
            driver.kill()
    assert listeners
    assert listeners <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert driver.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert "Traceback" not in output
    psutil.wait_procs(started, timeout=10)
    assert [process.cmdline() for process in started if alive(process)] == []
    (path,) = place.folder.glob("runs/*/episodes.jsonl")
    assert place.stored() == 7
    path.write_bytes(path.read_bytes()[:-20])
    fake("episodes=20", "workers=0")
    assert place.records() == expected


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_after_a_full_disk_the_same_command_finishes(fake, place):
    expected = undisturbed(fake, place, "episodes=20")
    output = fake("episodes=20", "workers=0", env={"TEST_DISK_BYTES": "1000"}, status=1)
    assert "same command" in output
    assert 0 < place.stored() < 20
    fake("episodes=20", "workers=0")
    assert place.records() == expected


def test_changed_weights_make_a_new_job_and_moved_ones_do_not(fake, place):
    for name, content in {"a.pt": "one", "copy.pt": "one", "b.pt": "two"}.items():
        (place.folder / name).write_text(content)
        fake("episodes=2", "workers=0", f"+policy.weights={name}")
    assert (len(list(place.folder.glob("runs/*"))), len(calls(place))) == (2, 5)  # one is a check


def test_a_card_that_stalls_is_named_and_gets_no_episodes(fake, place):
    options = (
        "workers=4",
        "cluster.gpus_per_worker=0.5",
        "video=failures",
        "robotwin.shader=rt",
        "limits.check_seconds=8",
    )
    (place.folder / "slow-place_shoe").touch()
    output = fake("episodes=100", *options, env=TWO_GPUS | {"TEST_STALLED_CARD": "1"})
    assert "warning: GPU 1 of" in output
    assert ({call[4] for call in calls(place)}, place.stored()) == ({"0"}, 100)


def test_a_picture_that_hangs_costs_its_own_deadline_and_not_an_episodes(fake, place):
    (place.folder / "picture-1").write_text("hang")
    output = fake(
        "episodes=3",
        "workers=1",
        "video=failures",
        "robotwin.shader=rt",
        "cluster.gpus_per_worker=0",
        "limits.check_seconds=4",
    )
    assert ("give the policy's servers cards of their own" in output, place.stored()) == (True, 3)


def test_a_card_whose_workers_keep_crashing_is_retired_and_costs_no_episode(fake, place):
    (place.folder / "card-1").write_text("always raise")
    (place.folder / "slow-place_shoe").touch()
    output = fake("episodes=60", "workers=2", "cluster.gpus_per_worker=1", "limits.retries=1", env=TWO_GPUS)
    assert (place.stored(), "gets no work: its workers keep failing" in output) == (60, True)


def test_a_worker_with_no_share_sees_no_gpu(fake, place):
    fake("episodes=1", "workers=1", env=TWO_GPUS)
    assert {call[4] for call in calls(place)} == {"-"}


def test_cameras_named_in_a_constructor_get_a_gpu_share_and_a_checked_card(fake, place):
    options = "policy._target_=tests.runners.plugins.LateWatcher", "robotwin.shader=rt", "limits.check_seconds=2"
    output = fake(
        *options, "workers=1", env={"TEST_GPUS": "1", "CUDA_VISIBLE_DEVICES": "0", "TEST_STALLED_CARD": "0"}, status=1
    )
    assert "no worker could start: GPU 0 of" in output


def test_a_dead_raylet_ends_the_sweep_promptly(fake, place):
    (place.folder / "episode-3").write_text("always wait")
    with place.start("episodes=20", "workers=1", module=FAKE) as driver:
        try:
            assert eventually(lambda: place.stored() == 3)
            (raylet,) = (p for p in psutil.Process(driver.pid).children(recursive=True) if p.name() == "raylet")
            raylet.kill()
            output = driver.communicate(timeout=120)[0]
        finally:
            driver.kill()
    assert (driver.returncode, "raylet on this machine has died" in output) == (1, True), output


@pytest.fixture
def served(fake, place):
    """Three tasks, two servers and four workers."""
    python = place.folder / "python"
    server = f"PYTHONPATH={ROOT} exec {sys.executable} -m tests.runners.fake_server"
    python.write_text(f'#!/bin/sh\n[ "$1" = -m ] || exit 1\n{server} "$@"\n')
    python.chmod(0o755)
    policy = "policy=pi05", f"policy.python={python}", f"policy.checkpoints={lay_out_checkpoint(place.folder / 'one')}"
    grid = "task=click_bell,place_shoe,press_stapler", "episodes=80", "policy.servers=2", "policy.gpu_share=0"
    return partial(fake, "-m", *policy, *grid, "workers=4", "limits.retries=1", env={"TEST_FAULTS": str(place.folder)})


def test_a_worker_with_other_assets_and_a_server_that_cannot_start_cost_no_episode(served, place):
    for name in "other-assets", "server-dies":
        (place.folder / name).touch()
    output = served()
    assert place.stored() == 240
    assert "is left out: RoboTwin or pace-bench is not as the driver found it (assets)" in output
    assert "no such device" in output
    assert (place.folder / "odd-worker").readlink().name not in {call[2] for call in calls(place)}


def test_a_task_whose_download_fails_fails_alone_and_takes_down_no_server(served, place):
    (place.folder / "download-place_shoe").touch()
    output = served(status=1)
    assert "error: place_shoe: ConnectionError: could not download" in output
    assert {task: len(found) for (task, _), found in place.records().items() if found} == {
        "click_bell": 80,
        "press_stapler": 80,
    }
    starts = [line.split() for line in (place.folder / "starts").read_text().splitlines()]
    assert len(starts) <= 2
    assert {device for _, device in starts} == {"cpu"}
