import fcntl
import os
import tarfile
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from pace_storage import digests

ROOT = Path(__file__).resolve().parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
pytest_plugins = ["tests.policies.fixtures"]

# For child processes, which import the tests' own policies and fakes.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def shared_data():
    """Real assets, demonstrations and published figures, kept beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(name, fill)` returns a folder that `fill` has filled, once for all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base

    def once(name, fill):
        with (base / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (base / name).exists():
                (draft := base / uuid.uuid4().hex).mkdir()
                fill(draft)
                draft.rename(base / name)
        return base / name

    return once


@pytest.fixture(scope="session")
def real_assets(shared_data, once):
    """RoboTwin's real robot and annotations, with boxes for the objects' meshes."""

    def unpack(folder):
        with tarfile.open(shared_data / "robotwin-assets.tar.xz") as archive:
            archive.extractall(folder, filter="data")

    return once("real", unpack) / "robotwin-assets"


@pytest.fixture(scope="session")
def simulator():
    from envs.robotwin.source import runtime_folder
    from envs.settings import SimulatorError

    try:
        return runtime_folder()
    except SimulatorError:
        pytest.skip('needs the simulator: pip install -e ".[sim]"')


@pytest.fixture(scope="session")
def vulkan(simulator):
    if not os.environ.get("VK_ICD_FILENAMES"):
        pytest.skip("needs VK_ICD_FILENAMES, naming a Vulkan driver such as lavapipe")


@pytest.fixture
def large_reads(monkeypatch):
    """The large files that were read to be hashed. Files count as settled as soon as they are written."""
    paths, read = [], digests._read

    def watched(path):
        if path.stat().st_size >= digests.REMEMBER_FROM_BYTES:
            paths.append(path)
        return read(path)

    monkeypatch.setattr(digests, "_read", watched)
    monkeypatch.setattr(digests, "SETTLED_SECONDS", -1)
    return paths
