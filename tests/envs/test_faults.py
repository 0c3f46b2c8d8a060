"""A damaged file or a failing machine is an error, and never a scene, a skip or an outcome."""

import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from envs.robotwin.source import Source
from envs.settings import SimulatorError
from tests.envs.support import reset, try_seed


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def overwrite(path):
    path.write_bytes(bytes(path.stat().st_size))


@pytest.fixture
def own(starter, tmp_path):
    """The starter's settings, with assets that the test may damage."""
    return replace(starter, root=str(shutil.copytree(starter.root, tmp_path / Path(starter.root).name)))


def test_damaged_missing_and_stray_starter_files_are_mended_by_many_at_once(own, starter, tmp_path):
    from envs.starter.assets import ensure_assets

    root = Path(own.root)
    shoe = root / "assets/objects/041_shoe"
    truncate(shoe / "collision/base5.glb")
    overwrite(shoe / "visual/base1.glb")
    (shoe / "model_data5.json").rename(shoe / "model_data55.json")
    shutil.rmtree(root / "assets/embodiments")
    sound = (shoe / "collision/base4.glb").stat()
    with ThreadPoolExecutor() as threads:
        assert set(threads.map(ensure_assets, [tmp_path] * 3)) == {root}
    assert contents(root) == contents(Path(starter.root))
    assert (shoe / "collision/base4.glb").stat().st_ino == sound.st_ino


def test_sound_starter_files_are_not_made_again_and_a_damaged_manifest_is(own, tmp_path, monkeypatch):
    from envs.starter import assets

    truncate(Path(own.root, assets.MANIFEST))
    assets.ensure_assets(tmp_path)
    monkeypatch.delattr("envs.starter.generation.generate")
    assert assets.ensure_assets(tmp_path) == Path(own.root)


@pytest.mark.parametrize("damage", [truncate, Path.unlink])
@pytest.mark.parametrize(
    "pattern", ["objects/041_shoe/collision/*.glb", "objects/041_shoe/model_data*.json", "embodiments/*/robot.urdf"]
)
def test_a_bad_file_is_a_fault_in_screening_and_in_episodes_until_it_is_restored(own, starter, pattern, damage):
    for path in Path(own.root, "assets").glob(pattern):
        damage(path)
    for run in try_seed, reset:
        with pytest.raises(SimulatorError, match="missing or damaged"):
            run(own, "place_shoe", 3)
    shutil.copytree(starter.root, own.root, dirs_exist_ok=True)
    assert try_seed(own, "place_shoe", 3).skipped is None


def test_unpatched_a_truncated_mesh_gives_a_shoe_that_falls_through_the_table(own, monkeypatch):
    from envs.robotwin.patches import files

    for path in Path(own.root).glob("assets/objects/041_shoe/collision/*.glb"):
        truncate(path)
    monkeypatch.setattr(files, "raise_on_damaged_assets", lambda *_: nullcontext())
    assert reset(own, "place_shoe", 3).task.shoe.get_pose().p[2] < 0


def test_a_bad_picture_mesh_is_a_fault_when_rendering(own, vulkan):
    for path in Path(own.root).glob("assets/objects/050_bell/visual/*.glb"):
        truncate(path)
    with pytest.raises(SimulatorError, match="050_bell/visual"):
        reset(own, "click_bell", 0, render=True).observe(["head_camera"])


@pytest.mark.parametrize("pattern", ["*/model_data.json", "*/textured_objs/*.obj", "*/mobility.urdf"])
def test_a_missing_part_of_an_official_articulated_object_is_a_fault(real, tmp_path, pattern):
    assets = Path(real.root, "assets")
    laptop = shutil.copytree(assets / "objects/015_laptop", tmp_path / "assets/objects/015_laptop")
    (tmp_path / "assets/embodiments").symlink_to(assets / "embodiments")
    for path in laptop.glob(pattern):
        path.unlink()
    with pytest.raises(SimulatorError, match=r"damaged .*laptop"):
        try_seed(replace(real, root=str(tmp_path)), "open_laptop", 0)


def test_a_sound_mesh_that_gives_no_hull_is_left_out_as_upstream_leaves_it(starter, monkeypatch):
    from envs.robotwin.patches.files import sapien

    def fail_to_cook(**_):
        raise RuntimeError("All connected components of the mesh are invalid collision shapes.")

    shape = SimpleNamespace(load_multiple=fail_to_cook)
    monkeypatch.setattr(sapien.pysapien.physx, "PhysxCollisionShapeConvexMesh", shape)
    assert reset(starter, "click_bell", 0).task.bell.actor.components[-1].collision_shapes == []


@pytest.mark.parametrize(
    "error", [OSError(errno.EMFILE, "Too many open files"), MemoryError(), RuntimeError("CUDA error: launch failure")]
)
def test_an_error_of_the_machine_is_raised_and_one_of_the_expert_is_a_skip(starter, monkeypatch, error):
    errors = [error, IndexError("no grasp")]

    def play_once(_):
        raise errors.pop(0)

    monkeypatch.setattr(Source.find(starter).module("click_bell").click_bell, "play_once", play_once)
    with pytest.raises(type(error)):
        try_seed(starter, "click_bell", 0)
    assert try_seed(starter, "click_bell", 0).skipped == "expert_error"


def test_a_gpu_fault_that_robotwin_takes_for_an_unreachable_grasp_is_raised(starter, monkeypatch):
    from envs.expert.cpu_planner import CpuPlanner
    from envs.robotwin.patches import planners

    def out_of_memory():
        raise RuntimeError("CUDA out of memory")

    class FailingCurobo(CpuPlanner):
        def plan_batch(self, *_, **__):
            try:
                return self.motion_gen_batch.plan_batch()
            except Exception:
                return {"status": ["Failure"] * 10}

    def set_planner(robot, scene):
        for arm in "left", "right":
            parts = (getattr(robot, f"{arm}_{name}") for name in ("entity", "arm_joints_name", "move_group"))
            setattr(robot, f"{arm}_planner", planner := FailingCurobo(*parts))
            planner.motion_gen_batch = SimpleNamespace(plan_batch=out_of_memory)

    module = Source.find(starter).module("robot.robot")
    monkeypatch.setattr(module, "CuroboPlanner", FailingCurobo)
    monkeypatch.setattr(module.Robot, "set_planner", set_planner)
    monkeypatch.setattr(planners, "_curobo_planners", {})
    with pytest.raises(RuntimeError, match="CUDA out of memory"):
        try_seed(replace(starter, expert="curobo"), "place_shoe", 3)


WITHOUT_GLVND = """
import os
list_folder = os.listdir
os.listdir = lambda path=None: list_folder(f"/absent{path}" if "glvnd" in str(path) else path)
"""


@pytest.mark.parametrize(
    ("code", "works"),
    [
        ("import sapien", False),
        ("import envs.robotwin.adapter", True),
        ("import envs.expert.attempts", True),
        ("import envs.robotwin.kinematics, sapien", True),
    ],
)
def test_the_simulator_loads_on_a_gpu_host_without_glvnds_folders(simulator, tmp_path, code, works):
    (tmp_path / "nvidia-smi").symlink_to(shutil.which("true"))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("__EGL")}
    environment["PATH"] = f"{tmp_path}{os.pathsep}{environment['PATH']}"
    done = subprocess.run([sys.executable, "-c", WITHOUT_GLVND + code], env=environment, capture_output=True, text=True)
    assert (done.returncode == 0, "FileNotFoundError" not in done.stderr) == (works, works)
