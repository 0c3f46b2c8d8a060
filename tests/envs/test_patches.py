"""Each patch, beside what happens without it."""

import glob
import re
import subprocess
import sys
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import yaml

from envs.robotwin.source import Source
from envs.scenes import Scene
from scripts.benchmarks.replays import physical_state
from tests.envs.support import reset


@pytest.fixture
def unpatch(monkeypatch, simulator):
    from envs.robotwin.patches import tasks

    def unpatch():
        monkeypatch.setattr(tasks, "official_scene", lambda *_, **__: nullcontext())
        monkeypatch.setattr(tasks, "recover_expert_state", lambda _: None)

    return unpatch


def test_place_fan_loads(real, unpatch):
    assert reset(real, "place_fan").task.fan
    unpatch()
    with pytest.raises(TypeError):
        reset(real, "place_fan")


def test_the_coaster_cannot_be_pushed(real, unpatch):
    def movable():
        env = reset(real, "place_empty_cup")
        return any("Dynamic" in type(part).__name__ for part in env.task.coaster.actor.components)

    assert not movable()
    unpatch()
    assert movable()


def test_a_seed_gives_one_scene_in_whatever_order_the_filesystem_lists_models(real, unpatch, monkeypatch):
    listing = glob.glob

    def models(reverse):
        monkeypatch.setattr(glob, "glob", lambda pattern: sorted(listing(pattern), reverse=reverse))
        task = (env := reset(real, "place_a2b_right")).task
        return env.seed, task.selected_model_id_A, task.selected_model_id_B

    assert models(False) == models(True)
    unpatch()
    assert models(False) != models(True)


def test_the_instruction_names_the_model_in_the_scene_and_not_another_filesystems(real):
    env = reset(real, "place_a2b_right")
    own = env.task.get_info()
    foreign = {name: re.sub(r"base\d+", "base99", value) for name, value in own.items()}
    assert foreign != own
    assert env.describe(Scene(env.seed, foreign), 0) == env.describe(Scene(env.seed, own), 0)


@pytest.mark.parametrize("task", ["open_laptop", "place_object_scale", "put_object_cabinet"])
def test_success_checks_get_what_the_expert_would_have_left_them(real, task, unpatch):
    from envs.robotwin.building import build_task

    found = {}
    for seed in range(20):
        try:
            env = reset(real, task, seed)
        except Exception as error:
            assert type(error).__name__ == "UnStableError"
            continue
        found[str(env.task.arm_tag)] = seed, getattr(env.task, "origin_z", None)
        if len(found) == 2:
            break
    assert set(found) == {"left", "right"}
    seed, origin_z = found["right"]
    expert = build_task(real, task, seed, expert=True)
    try:
        expert.play_once()
    except Exception:  # it may well fail on stand-in meshes, after it has chosen its arm
        assert hasattr(expert, "arm_tag")
    assert (str(expert.arm_tag), getattr(expert, "origin_z", None)) == ("right", origin_z)
    unpatch()
    assert not hasattr(reset(real, task, seed).task, "arm_tag")


def test_clutter_is_placed_alike_whatever_ran_before(real, unpatch, monkeypatch):
    """The official clutter is not at hand, so the same annotated shoe stands in for all of it."""
    from envs.robotwin import building

    source, options = building._load(real)
    base = source.module("_base_task")
    shoe = {"type": "glb", "ids": ["0"], "params": {"0": {"radius": 0.02, "z_offset": 0, "z_max": 0.05}}}
    monkeypatch.setattr(base, "get_available_cluttered_objects", lambda _: (["041_shoe"], {"041_shoe": shoe}))
    monkeypatch.setattr(base.Base_Task, "check_stable", lambda _: (True, []))
    monkeypatch.setitem(options, "domain_randomization", {"cluttered_table": True, "clean_background_rate": 0})
    clutter = base.Base_Task.get_cluttered_table
    monkeypatch.setattr(clutter, "__defaults__", deepcopy(clutter.__defaults__))

    def bell_scene_after_a_shifted_table():
        reset(real, "put_bottles_dustbin", 0)
        return physical_state(reset(real, "click_bell", 0).task.scene)

    first = reset(real, "click_bell", 0).task
    assert len(first.record_cluttered_objects) == 10
    assert bell_scene_after_a_shifted_table() == physical_state(first.scene)
    unpatch()
    assert bell_scene_after_a_shifted_table() != physical_state(first.scene)


def test_rollouts_build_no_curobo_and_its_expert_is_never_replaced_unasked(starter):
    from envs.expert.cpu_planner import CpuPlanner
    from envs.robotwin.building import build_task
    from envs.settings import SimulatorError

    official = replace(starter, expert="curobo")
    assert isinstance(reset(official, "click_bell").task.robot.left_planner, CpuPlanner)
    if Source.find(official).module("robot.robot").CuroboPlanner is None:
        with pytest.raises(SimulatorError, match=r"robotwin\.expert=cpu"):
            build_task(official, "click_bell", 0, expert=True)


def test_a_scene_and_its_physics_are_the_same_with_upstreams_renderer_ours_and_none(starter, vulkan, monkeypatch):
    import sapien

    from envs.robotwin.patches import rendering

    def states(render):
        env = reset(starter, "place_shoe", 3, render)
        env.observe(["head_camera"] * render)
        env.step(env.observe().state + 0.1)
        return physical_state(env.task.scene), np.random.random()

    expected = states(False)
    assert states(True) == expected
    monkeypatch.setattr(rendering, "renderer", lambda _: nullcontext())
    for setter in rendering.SHADER_SETTERS:  # software Vulkan ray-traces slowly
        monkeypatch.setattr(sapien.render, setter, rendering.Inert)
    assert states(True) == expected


def test_real_frames_have_their_colours_under_their_cameras(starter, vulkan):
    import sapien

    env = reset(starter, "click_bell", 0, render=True)
    env.observe(["head_camera"])  # which puts the wrist cameras in place
    colours = {"head_camera": (1, 0, 0), "left_camera": (0, 1, 0), "right_camera": (0, 0, 1)}
    for name, colour in colours.items():
        builder = env.task.scene.create_actor_builder()
        glowing = sapien.render.RenderMaterial(emission=[*colour, 1], base_color=[*colour, 1])
        builder.add_box_visual(env._camera(name).entity.pose * sapien.Pose([0.15, 0, 0]), [0.001, 0.02, 0.02], glowing)
        builder.build_static()
    images = env.observe(list(colours)).images
    for name, colour in colours.items():
        assert (images[name].shape, images[name].dtype) == ((240, 320, 3), np.uint8)
        assert (images[name][120, 160] > 128).tolist() == list(map(bool, colour))
    assert list(env.observe(["left_camera"]).images) == ["left_camera"]


def test_robotwin_loads_without_open3d_which_is_still_there_for_whoever_uses_it(starter):
    script = f"""
import sys
from envs.settings import SimSettings
from envs.robotwin.source import Source
source = Source.find(SimSettings({starter.root!r}, "runtime"))
source.module("click_bell")
assert "open3d" not in sys.modules
sys.modules["open3d"] = type("Real", (), {{"geometry": "real"}})
assert source.module("utils.save_file").o3d.geometry == "real"
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_remembered_yaml_gives_what_yaml_does_and_each_caller_its_own(tmp_path):
    from envs.robotwin.patches.parsing import remembered_yaml

    with remembered_yaml():
        for text in "a: [1]", "a: [1]", "a: [2]":
            (tmp_path / "config.yml").write_text(text)
            with (tmp_path / "config.yml").open() as file:
                found = yaml.safe_load(file)
            assert found == yaml.SafeLoader(text).get_single_data()
            found["a"].clear()
