"""What differs on a machine with GPUs, as far as one without can show it."""

import os
import subprocess
import sys

import pytest

from runners.config.parsing import parse
from runners.plan import checks


@pytest.mark.parametrize("visible", ["0", "NoDevFiles"])
def test_software_vulkan_renders_whichever_cards_are_named(vulkan, visible):
    script = "from envs.robotwin.probe import check_rendering; print(check_rendering('default'))"
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": visible}
    assert "llvmpipe" in subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)


@pytest.mark.parametrize(
    ("warp", "world_mesh", "is_refused"),
    [("torch = 1", "# wp.torch.device", False), ("", "# wp.torch.device", True), ("", "# wp.device", False)],
)
def test_curobo_must_load_with_the_warp_that_it_uses(simulator, tmp_path, monkeypatch, warp, world_mesh, is_refused):
    files = {"warp.py": warp, "curobo/geom/sdf/world_mesh.py": world_mesh, "curobo/wrap/reacher/motion_gen.py": ""}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    poses = "policy=custom", "policy._target_=tests.runners.plugins.Lifter", "rule=fixed", "robotwin.expert=curobo"
    (check,) = (check for check in checks.all_checks(parse(poses)) if check.name == "cuRobo")
    assert ("warp-lang<1.13" in check.problem()) == is_refused
