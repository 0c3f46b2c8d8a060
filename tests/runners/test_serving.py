"""Sweeps through real openpi code, with a tiny π0.5 and software Vulkan."""

import shutil

import numpy as np
import psutil
import pytest

import records
from tests.policies.support import eventually

WHOLE_CHUNKS = ("rule=fixed", "rule.horizon=50", "episodes=1")


@pytest.fixture
def pi05(vulkan, tiny_python, tiny_checkpoints):
    return (
        "policy=pi05",
        f"policy.python={tiny_python}",
        f"policy.checkpoints={tiny_checkpoints}",
        "policy.gpu_share=0",
        "policy.batch_size=1",
    )


def servers_of(driver):
    children = psutil.Process(driver.pid).children(recursive=True)
    return [child for child in children if "policies.serve" in child.cmdline()]


def test_one_server_is_swapped_between_tasks_and_a_lost_one_changes_no_record(place, pi05):
    both = "-m", "task=click_bell,place_shoe", *WHOLE_CHUNKS, *pi05, "save_chunks=true"
    with place.start(*both, "workers=1") as driver:
        try:
            assert any(eventually(place.stored) for _ in range(5))
            (server,) = servers_of(driver)
            is_in_use = lambda: any(found.status == psutil.CONN_ESTABLISHED for found in server.net_connections())  # noqa: E731
            assert eventually(is_in_use)
            server.kill()
            output = driver.communicate(timeout=600)[0]
        finally:
            driver.kill()
    assert (driver.returncode, "trying again" in output) == (0, True), output
    place.run("-m", "task=place_shoe,click_bell", *both[2:], "workers=0", "results_dir=swapped")
    assert place.records() == place.records("swapped")
    chunks = [
        np.load(path)["chunks"]
        for name in ("runs", "swapped")
        for path in sorted(place.folder.glob(f"{name}/*/chunks/*"))
    ]
    np.testing.assert_equal(chunks[:2], chunks[2:])
    first, second = (records.read_job(folder).settings for folder in place.folders().values())
    assert first["policy"]["noise_seeded"]
    assert first["checkpoint"]["weights"] != second["checkpoint"]["weights"]


def test_the_rivals_run_through_our_server(place, pi05):
    runs = "rule=aac rule.samples=2 rule.motion=99", "rule=chunktrust rule.spacing=40 sampler=rtc"
    runs += ("rule=fixed rule.horizon=50 sampler=bid sampler.samples=2 sampler.divisor=1",)
    (place.folder / "mine.yaml").write_text(f"runs: {list(runs)}")
    place.run("experiment=mine.yaml", "task=click_bell", "episodes=1", "workers=0", *pi05)
    found = {rule.split("_")[0]: episode for (_, rule), (episode,) in place.records().items()}
    assert {rule: (episode["steps"], episode["samples"]) for rule, episode in found.items()} == {
        "aac": (400, 16),
        "chunktrust": (400, 10),
        "fixed": (400, 16),
    }


def test_openpis_stock_server_serves_a_sweep_and_the_record_says_that_noise_was_not_seeded(place, vulkan, stock_server):
    options = "task=click_bell", *WHOLE_CHUNKS, "policy=openpi", f"policy.url={stock_server}"
    place.run(*options, "workers=0")
    (folder,) = place.folders().values()
    assert records.read_job(folder).settings["policy"]["noise_seeded"] is False
    assert [episode.steps for episode in records.read_episodes(folder)] == [400]
    output = place.run(*options, module="runners.doctor")
    assert "reads pixels back" in output
    assert "a chunk of 50 actions" in output


def test_missing_norm_stats_stop_the_sweep_and_the_doctor_names_each_fault(place, pi05, tiny_checkpoints):
    shutil.copytree(
        tiny_checkpoints / "click_bell", place.folder / "broken", ignore=shutil.ignore_patterns("norm_stats.json")
    )
    options = "task=click_bell", *pi05, "policy.checkpoints=broken"
    assert "norm stats" in place.run(*options, status=2)
    assert not (place.folder / "runs").exists()
    output = place.run(*options, module="runners.doctor", env={"VK_ICD_FILENAMES": "none.json"}, status=1)
    assert [line.split(":")[0] for line in output.splitlines() if "FAIL" in line] == [
        "FAIL  checkpoints",
        "FAIL  rendering",
    ]
