"""Lavapipe ray-traces slowly, and has no CUDA, so its denoiser fails just as one on a faulty card does."""

import os
from dataclasses import replace

import numpy as np
import pytest

from envs.robotwin import probe
from tests.envs.support import reset


@pytest.fixture
def denoiser(vulkan, monkeypatch):
    """Makes rays few. The denoiser that RoboTwin asks for is replaced with the first item of this list."""
    if "lvp" not in os.environ["VK_ICD_FILENAMES"]:
        pytest.skip("needs lavapipe, on which the denoiser fails")
    from envs.robotwin.patches.rendering import sapien

    render, chosen = sapien.render, ["oidn"]
    set_denoiser = render.set_ray_tracing_denoiser
    render.set_ray_tracing_samples_per_pixel(1)
    monkeypatch.setattr(render, "set_ray_tracing_samples_per_pixel", lambda _: None)
    monkeypatch.setattr(render, "set_ray_tracing_denoiser", lambda _: set_denoiser(chosen[0]))
    return chosen


def test_the_probe_notices_a_denoiser_that_did_not_start(denoiser):
    with pytest.raises(probe.DenoiserError, match="Failed to initialize denoiser"):
        probe.check_rendering("rt")
    assert "llvmpipe" in probe.check_rendering("default")
    denoiser[0] = "none"
    assert "llvmpipe" in probe.check_rendering("rt")


def test_ray_traced_pictures_are_upstreams_and_a_denoiser_that_fails_later_is_a_fault(starter, denoiser):
    denoiser[0] = "none"
    env = reset(replace(starter, shader="rt"), "click_bell", 0, render=True)
    ours = env.observe(["head_camera"]).images["head_camera"]
    assert ours.shape == (240, 320, 3) and ours.std() > 10

    env.reset(0)
    env.task._update_render()
    rig = env.task.cameras
    rig.collect_wrist_camera = False  # one picture is slow enough
    rig.static_camera_list, rig.static_camera_name = [env._camera("head_camera")], ["head_camera"]
    rig.update_picture()
    np.testing.assert_array_equal(rig.get_rgb()["head_camera"]["rgb"], ours)

    denoiser[0] = "oidn"
    with pytest.raises(probe.DenoiserError, match="CUDA Error"):
        env.reset(1)
    with pytest.raises(RuntimeError, match="no episode"):
        env.step(np.zeros(14))


def test_a_denoiser_that_fails_on_one_picture_is_a_fault(starter, denoiser, monkeypatch):
    denoiser[0] = "none"
    env = reset(replace(starter, shader="rt"), "click_bell", 0, render=True)
    monkeypatch.setattr(
        env._renderer, "colours", lambda _: os.write(2, b"[svulkan2] [error] OIDN Error: out of memory\n")
    )
    with pytest.raises(probe.DenoiserError, match="OIDN Error: out of memory"):
        env.observe(["head_camera"])


@pytest.mark.parametrize("shader", ["rt", "default"])
def test_a_folder_named_like_the_shader_is_not_taken_for_it(starter, denoiser, shader, tmp_path, monkeypatch):
    denoiser[0] = "none"
    (tmp_path / shader).mkdir()
    monkeypatch.chdir(tmp_path)
    assert "llvmpipe" in probe.check_rendering(shader)
    env = reset(replace(starter, shader=shader), "click_bell", 0, render=True)
    assert env.observe(["head_camera"]).images["head_camera"].std() > 10
