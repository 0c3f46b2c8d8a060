"""The wheel goes into users' RoboTwin environments, so it must not come between their scripts and their packages."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.conftest import ROOT

build = pytest.importorskip("hatchling.builders.wheel", reason='needs hatchling: pip install -e ".[dev]"')


@pytest.fixture(scope="module")
def site_packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site-packages")
    (wheel,) = build.WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def run_script(site_packages, checkout, files, script):
    """Run `script/main.py` as RoboTwin's scripts are run, with nothing installed but the wheel."""
    for name, text in (files | {"script/main.py": f"import sys\nsys.path.append('./')\n{script}"}).items():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).write_text(text)
    environment = os.environ | {"PYTHONPATH": str(site_packages)}
    return subprocess.check_output([sys.executable, "-S", "script/main.py"], cwd=checkout, env=environment, text=True)


@pytest.mark.parametrize("package", ["envs", "configs", "policies"])
@pytest.mark.parametrize("own_file", ["__init__.py", "click_bell.py"])
def test_a_script_that_appends_its_folder_to_the_path_finds_its_own_package(site_packages, tmp_path, package, own_file):
    module = package if own_file == "__init__.py" else f"{package}.click_bell"
    files = {f"{package}/{own_file}": "OWNER = 'RoboTwin'"}
    assert run_script(site_packages, tmp_path, files, f"from {module} import OWNER\nprint(OWNER)") == "RoboTwin\n"


def test_the_wheel_holds_our_packages_and_configs_and_nothing_else(site_packages, tmp_path):
    folders = {path.name for path in site_packages.iterdir() if path.is_dir() and path.suffix != ".dist-info"}
    assert folders == {
        "analysis",
        "configs",
        "envs",
        "pace",
        "pace_actions",
        "pace_storage",
        "policies",
        "records",
        "runners",
    }
    assert (site_packages / "configs/task/place_shoe.yaml").is_file()
    script = "import envs.catalog, policies.serve\nprint(envs.catalog.__file__)"
    assert run_script(site_packages, tmp_path, {}, script) == f"{site_packages}/envs/catalog.py\n"


def test_an_editable_install_exposes_only_the_wheels_packages(site_packages, tmp_path):
    (wheel,) = build.WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["editable"])
    with zipfile.ZipFile(wheel) as archive:
        (paths,) = (archive.read(name).decode() for name in archive.namelist() if name.endswith(".pth"))
    exposed = {path.name: path.resolve() for folder in paths.split() for path in Path(folder).iterdir()}
    assert exposed == {path.name: ROOT / path.name for path in site_packages.glob("*/") if "." not in path.name}


@pytest.fixture(scope="module")
def base_install(site_packages, tmp_path_factory):
    """The wheel with NumPy and SciPy, and nothing else."""
    folder = tmp_path_factory.mktemp("base")
    for path in (path for name in ("numpy*", "scipy*") for path in Path(np.__file__).parents[1].glob(name)):
        (folder / path.name).symlink_to(path)
    return {"env": os.environ | {"PYTHONPATH": f"{site_packages}:{folder}"}, "capture_output": True, "text": True}


def test_the_base_install_needs_only_numpy_and_scipy_and_runs_the_rules(site_packages, base_install, tmp_path):
    (metadata,) = site_packages.glob("*.dist-info/METADATA")
    assert re.findall(r"Requires-Dist: (\w+)[^;\n]*\n", metadata.read_text()) == ["numpy", "scipy"]
    done = subprocess.run([sys.executable, "-S", ROOT / "examples/aloha.py"], cwd=tmp_path, **base_install)
    assert done.stdout.startswith("horizons"), done.stderr


@pytest.mark.parametrize(
    ("command", "extra"),
    [("runners.sweep", "harness"), ("analysis.report runs", "report"), ("pace calibrate demos.hdf5", "readers")],
)
def test_a_command_that_lacks_its_extra_names_it_in_one_line(base_install, tmp_path, command, extra):
    (tmp_path / "demos.hdf5").touch()
    done = subprocess.run([sys.executable, "-S", "-m", *command.split()], cwd=tmp_path, **base_install)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, f'pip install ".[{extra}]"' in line) == (2, True)


def start_with(folder, uv, gpu=False):
    """Run start.py where `uv` is that shell script. Return how it ended, and the options of each install."""
    tools = {"uv": f'echo "$@" >> calls; {uv}', "nvidia-smi": f"exit {int(not gpu)}", ".venv/bin/python": 'echo "$@"'}
    for name, script in tools.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    for name in "start.py", "pyproject.toml":
        shutil.copy(ROOT / name, folder)
    (folder / "torch-2.13.0+cpu-cp311.whl").touch()
    environment = {"PATH": str(folder), "UV_FIND_LINKS": str(folder)}
    command = [sys.executable, "start.py", "rule=pace"]
    done = subprocess.run(command, cwd=folder, env=environment, text=True, capture_output=True)
    calls = (folder / "calls").read_text().replace(f"links {folder}", "links WHEELS").splitlines()
    return done, [call.partition(".[sim]")[2].strip() for call in calls]


@pytest.mark.parametrize(
    ("gpu", "tried"), [(False, ["--find-links WHEELS --dry-run", "--torch-backend cpu --dry-run", ""]), (True, [""])]
)
def test_the_uv_route_prefers_a_cpu_torch_where_there_is_no_gpu_and_falls_back(tmp_path, gpu, tried):
    only_the_index = 'case "$*" in *sim]) ;; *) exit 1;; esac'
    for _ in range(2):  # the second time, it installs nothing
        done, calls = start_with(tmp_path, only_the_index, gpu)
        assert (done.stdout.endswith("-m runners.sweep rule=pace\n"), calls) == (True, tried)


def test_an_install_that_fails_for_another_reason_does_not_go_on_to_cuda(tmp_path):
    done, calls = start_with(tmp_path, 'case "$*" in *--dry-run) ;; *) exit 1;; esac')
    assert (done.returncode, calls) == (1, ["--find-links WHEELS --dry-run", "--find-links WHEELS"])
