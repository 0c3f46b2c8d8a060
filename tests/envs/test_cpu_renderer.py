"""The CPU's renderer beside SAPIEN's, and against known answers."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.settings import SimSettings, SimulatorError
from envs.starter.tasks import TASKS
from pace_storage import digest
from policies.base import CAMERAS
from tests.envs.support import reset

pytest.importorskip("numba")
REACHING = np.array([-0.3, 1.2, 1.0, -0.6, 0, 0, 1, 0.3, 1.3, 1.0, -0.7, 0, 0.3, 0.5])
ORIGIN = np.array([0, 0, 0, 1.0, 0, 0, 0])


@pytest.fixture(scope="module")
def cpu(starter):
    return replace(starter, shader="cpu", stepping="fast")


def reaching(sim, task, render=True):
    env = reset(sim, task, render=render)
    env.step(REACHING)
    return env


def test_depth_outlines_matrices_and_physics_are_sapiens_on_every_task(vulkan, cpu):
    kept = None  # SAPIEN compiles its shaders again once it has no camera
    for task in TASKS:
        kept = reaching(replace(cpu, shader="default"), task)
        theirs, ours = (env.observe(CAMERAS, CAMERAS) for env in (kept, reaching(cpu, task)))
        np.testing.assert_array_equal(ours.objects, theirs.objects)
        for camera in CAMERAS:
            assert (np.abs(ours.depth[camera] - theirs.depth[camera]) > 0.001).mean() < 0.001, (task, camera)
            assert np.median(np.abs(ours.images[camera].astype(int) - theirs.images[camera])) < 25, (task, camera)
            for found, expected in zip(ours.camera_matrices[camera], theirs.camera_matrices[camera], strict=True):
                np.testing.assert_allclose(found, expected, atol=1e-4)


def test_robotwins_own_observation_has_the_same_pictures(cpu):
    env = reaching(cpu, "place_shoe")
    env.task.data_type = env.task.data_type | {"depth": True}
    seen = env.observe(CAMERAS, CAMERAS, robotwin=True)
    for camera in CAMERAS:
        own = seen.robotwin["now_obs"]["observation"][camera]
        np.testing.assert_array_equal(own["rgb"], seen.images[camera])
        np.testing.assert_allclose(own["depth"], 1000 * seen.depth[camera], atol=0.001)
    env.task.data_type = env.task.data_type | {"mesh_segmentation": True}
    with pytest.raises(SimulatorError, match="not their segmentation"):
        env.observe(robotwin=True)


def test_smaller_pictures_show_the_same_view(cpu):
    large, small = (reaching(replace(cpu, picture_size=size), "lift_pot").observe(CAMERAS) for size in (None, (80, 60)))
    for camera in CAMERAS:
        shrunk = large.images[camera].reshape(60, 4, 80, 4, 3).mean(axis=(1, 3))
        assert np.abs(shrunk - small.images[camera]).mean() < 1
        np.testing.assert_allclose(
            *(seen.camera_matrices[camera].intrinsic[0] / n for seen, n in ((large, 4), (small, 1)))
        )
    with pytest.raises(ValueError, match=r"goes with robotwin\.shader=cpu"):
        SimSettings("", picture_size=(80, 60))


def test_official_meshes_are_refused(real):
    with pytest.raises(SimulatorError, match="only plainly coloured shapes"):
        reset(replace(real, shader="cpu"), "click_bell", render=True).observe(CAMERAS)


@given(seed=st.integers(0, 10**6))
def test_a_camera_inside_a_box_sees_its_walls_at_their_depths_with_no_gap(seed):
    import trimesh

    from envs.cpu_renderer import raster
    from envs.cpu_renderer.scenery import Lens, Mesh, Scenery

    generator, box, lens = np.random.default_rng(seed), trimesh.creation.box((2, 2, 2)), Lens(32, 24, 1.5, 0.1)
    quaternion = generator.normal(size=4)
    camera = np.array([*generator.uniform(-0.95, 0.95, 3), *quaternion / np.linalg.norm(quaternion)])
    inside_out = Mesh(np.array(box.vertices), np.array(box.faces)[:, ::-1], np.ones((12, 3)))
    depth = Scenery([inside_out]).posed(ORIGIN[None]).depth(camera, lens)
    rows, columns = np.mgrid[:24, :32]
    rays = np.stack([(columns - 15.5) / lens.focal, (rows - 11.5) / lens.focal, np.ones((24, 32))], -1)
    rays = rays @ raster.extrinsic(camera)[:, :3]
    expected = ((np.sign(rays) - camera[:3]) / rays).min(axis=-1)
    np.testing.assert_allclose(depth, expected * (expected >= lens.near), rtol=1e-4)


PIXELS = """
import numpy as np
from envs.cpu_renderer.scenery import Lens, Mesh, Scenery
from pace_storage import digest
numbers = np.random.default_rng(0).integers(-1000, 1000, (3, 600, 3)) / 1000
mesh = Mesh(numbers[0], np.arange(600).reshape(-1, 3), np.abs(numbers[1, :200]))
still, camera = Scenery([mesh]).posed(np.array([[1, 0, 0, 0.6, 0, 0.8, 0]])), np.array([0, 0, 0, 0.96, 0, 0, 0.28])
lens = Lens(96, 72, 0.9, 0.1)
print(digest(still.colours(camera, lens).tobytes() + still.depth(camera, lens).tobytes()))
"""


@pytest.mark.parametrize("processor", ["host", "generic"])
def test_the_pixels_do_not_depend_on_the_processor(processor, monkeypatch, tmp_path):
    if processor == "generic":  # with no AVX and no fused multiplication
        monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert subprocess.check_output([sys.executable, "-c", PIXELS], text=True) == "3b37b6f8c767\n"


def test_drawing_changes_no_physics(cpu):
    drawn, blind = (reaching(cpu, "dump_bin_bigbin", render) for render in (True, False))
    drawn.video_frame()
    for env in drawn, blind:
        env.step(REACHING / 2)
    assert digest(drawn.observe().objects.tobytes()) == digest(blind.observe().objects.tobytes())
