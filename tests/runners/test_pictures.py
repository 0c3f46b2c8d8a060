"""Sweeps that draw on the CPU, on a machine whose Vulkan is hidden."""

import subprocess
import sys

import pytest

import records
from runners.config.parsing import parse
from runners.errors import UsageError

NO_VULKAN = {"VK_ICD_FILENAMES": "none.json"}
ONE = "task=click_bell", "episodes=1", "workers=0"
SMALL_CAMERA = "policy=camera", "policy.demonstrations=4", "policy.perceiver_steps=10", "policy.train_steps=20"


def test_the_starters_film_needs_no_vulkan_and_a_sweep_with_no_picture_no_numba(place):
    script = f"import runners, sys; runners.run(*{ONE}, 'cache_dir={place.cache}'); print(*sys.modules)"
    imports = subprocess.check_output([sys.executable, "-c", script], cwd=place.folder, text=True).split()
    assert [name in imports for name in ("sapien", "numba", "envs.cpu_renderer")] == [True, False, False]
    place.run(*ONE, "video=all", env=NO_VULKAN)  # which checks that the episode is the same
    assert records.video_path(place.folders()["click_bell", "pace"], 0).stat().st_size > 5000


def test_a_users_policy_gets_the_cpus_pictures_only_if_asked(place):
    own = *ONE, "rule=fixed", "policy=custom", "policy._target_=tests.runners.plugins.LateWatcher"
    assert "robotwin.shader=cpu" in place.run(*own, env=NO_VULKAN, status=1)
    place.run(*own, "robotwin.shader=cpu", env=NO_VULKAN)
    (folder,) = (found for found in records.find_jobs(place.folder / "runs") if list(records.read_episodes(found)))
    assert records.read_job(folder).settings["robotwin"]["renderer"].startswith("cpu renderer")


def test_the_camera_policy_trains_plays_and_is_shown_and_surprise_pays_for_each_look(place):
    output = place.run(*ONE, *SMALL_CAMERA, "rule=fixed,surprise", env=NO_VULKAN)
    assert "Training policies: 2/2" in output
    played = {rule: episode for (_, rule), (episode,) in place.records().items()}
    assert played["fixed_h25"]["calls"] == len(played["fixed_h25"]["horizons"])
    assert played["surprise"]["calls"] >= played["surprise"]["steps"]
    shown = place.run(
        module="runners.show", env=NO_VULKAN, before=(str(place.folders()["click_bell", "fixed_h25"]), "0")
    )
    assert ("came out the same" in shown, "Video:" in shown) == (True, True)


def test_the_camera_policy_keeps_the_pictures_that_it_learned_from():
    with pytest.raises(UsageError, match=r"sets robotwin\.shader itself"):
        parse(["policy=camera", "robotwin.shader=rt"])
    assert [job.task.sim.shader for job in parse(["policy=starter,camera"]).jobs] == ["default", "cpu"]
