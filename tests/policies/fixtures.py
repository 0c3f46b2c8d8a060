"""Real openpi and LeRobot with tiny models. Tests skip without their `OPENPI_PYTHON` or `LEROBOT_PYTHON`."""

import os
import shlex
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from policies.openpi.client import OpenPiClient

TINY_PI05 = Path(__file__).with_name("tiny_pi05.py")
TINY_LEROBOT = Path(__file__).with_name("tiny_lerobot.py")
TINY_VLAS = Path(__file__).with_name("tiny_vlas.py")
TINY_TASKS = ("click_bell", "place_shoe")


def interpreter_with(library):
    variable = f"{library.upper()}_PYTHON"
    return os.environ.get(variable) or pytest.skip(
        f"needs {variable}, the interpreter of an environment with {library}"
    )


@pytest.fixture(scope="session")
def openpi_python():
    return interpreter_with("openpi")


@pytest.fixture(scope="session")
def tiny_checkpoints(openpi_python, once):
    """The authors' layout, with other weights for each task. Joints stay within 0.1 rad of the state."""

    def build(folder):
        subprocess.run([openpi_python, TINY_PI05, "build", folder, *TINY_TASKS], check=True, timeout=600)

    return once("checkpoints", build)


@pytest.fixture(scope="session")
def tiny_python(openpi_python, tmp_path_factory):
    """An interpreter under which `-m policies.serve` loads the tiny checkpoints."""
    return interpreter_through(openpi_python, TINY_PI05, tmp_path_factory.mktemp("bin"))


def interpreter_through(python, program, folder):
    (script := folder / "python").write_text(
        f'#!/bin/sh\n[ "$1" = -m ] && exec {shlex.join([python, str(program)])} "$@"\nexec {shlex.quote(python)} "$@"\n'
    )
    script.chmod(0o755)
    return str(script)


@pytest.fixture(scope="session")
def lerobot_python():
    return interpreter_with("LeRobot")


@pytest.fixture(scope="session")
def tiny_lerobots(lerobot_python, once):
    """A folder with the checkpoints of `tiny_lerobot.py`."""
    return once("lerobot", lambda folder: run_tiny_lerobot(lerobot_python, "build", folder))


def run_tiny_lerobot(python, *arguments):
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    subprocess.run([python, TINY_LEROBOT, *arguments], check=True, timeout=600, env=environment)


@contextmanager
def run_stock_server(python, checkpoint, noise_seed=None):
    """Yield the URL of openpi's own server, once it listens."""
    seeding = [] if noise_seed is None else [str(noise_seed)]
    with subprocess.Popen([python, TINY_PI05, "stock", checkpoint, *seeding], stdout=subprocess.PIPE) as server:
        try:
            url = f"ws://127.0.0.1:{int(server.stdout.readline())}"
            with closing(OpenPiClient(url)) as client:
                client.metadata()
            yield url
        finally:
            server.kill()


@pytest.fixture(scope="session")
def stock_server(openpi_python, tiny_checkpoints):
    """The URL of openpi's own server, holding the tiny checkpoint of `click_bell`."""
    with run_stock_server(openpi_python, tiny_checkpoints / "click_bell") as url:
        yield url
