"""Starting and stopping, with interpreters that lack openpi or misbehave."""

import os
import shlex
import socket
import subprocess
import sys
import venv
from unittest.mock import patch

import psutil
import pytest

from policies.base import PolicyError, ServerError
from policies.pi05.start import configure_jax
from policies.serving.launch import ServerProcess
from tests.conftest import ROOT
from tests.policies.support import PATIENCE, eventually, lay_out_checkpoint

NORM_STATS = "assets/robotwin/norm_stats.json"


@pytest.fixture
def checkpoint(tmp_path):
    return lay_out_checkpoint(tmp_path / "click_bell")


@pytest.fixture
def interpreter(tmp_path):
    """Make an executable that runs the given Python code, whatever it is asked."""

    def interpreter(code):
        script = tmp_path / "python"
        script.write_text(f'#!/bin/sh\necho hello\nexec {shlex.join([sys.executable, "-c", code])} "$@"\n')
        script.chmod(0o755)
        return str(script)

    return interpreter


def serve(*arguments, python=sys.executable):
    command = [python, "-m", "policies.serve", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=PATIENCE)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_bare_interpreter_prints_help_and_says_what_it_lacks(tmp_path, checkpoint):
    venv.create(tmp_path / "bare", symlinks=True)
    python = tmp_path / "bare/bin/python"
    assert "--checkpoint" in serve("--help", python=python).stdout
    result = serve("--checkpoint", checkpoint, python=python)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "has no module" in line and "openpi" in line


def test_an_interpreter_without_openpi_is_named(checkpoint):
    with pytest.raises(ServerError, match=r"has no module .* environment with openpi"):
        ServerProcess(sys.executable, checkpoint, "click_bell", gpu=False)


def test_a_missing_interpreter_is_the_servers_fault(checkpoint):
    with pytest.raises(ServerError, match="not an executable"):
        ServerProcess("no-such-python", checkpoint, "click_bell", gpu=False)


def test_a_jax_that_falls_back_to_the_cpu_is_the_servers_fault(checkpoint, openpi_python, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(ServerError, match="computes on the CPU, and this server was told to use the GPU"):
        ServerProcess(openpi_python, checkpoint, "click_bell", gpu=True)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("", "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"),
        ("--xla_gpu_autotune_level=4", "--xla_gpu_autotune_level=4"),
    ],
)
def test_triton_matmuls_are_off_whenever_we_turn_off_their_tuning(given, expected):
    with patch.dict(os.environ, XLA_FLAGS=given):
        configure_jax(None, None)
        assert os.environ["XLA_FLAGS"] == expected


def test_a_taken_port_is_reported_before_loading(checkpoint):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = serve("--checkpoint", checkpoint, "--port", taken.getsockname()[1])
    assert result.returncode == 1 and result.stderr.startswith("error: Cannot listen")


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda folder: (folder / "params/d/0").unlink(), "has no weights"),
        (lambda folder: (folder / NORM_STATS).unlink(), "has no norm stats"),
        (lambda folder: (folder / NORM_STATS).write_text('{"norm_stats": {}}'), "norm stats for 'state'"),
        (lambda folder: (folder / NORM_STATS).write_text("{"), "lacks norm stats"),
    ],
)
def test_an_incomplete_checkpoint_aborts_the_start(checkpoint, damage, reason):
    damage(checkpoint)
    with pytest.raises(PolicyError, match=reason):
        ServerProcess(sys.executable, checkpoint, "click_bell", gpu=False)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"batch_size": 0}, "from 1 to 64"),
        ({"memory_fraction": 20}, "at most 1"),
    ],
)
def test_bad_options_are_explained(checkpoint, options, reason):
    with pytest.raises(PolicyError, match=reason):
        ServerProcess(sys.executable, checkpoint, "click_bell", gpu=False, **options)


def test_a_crash_is_reported_with_its_last_line(checkpoint, interpreter, tmp_path):
    log = tmp_path / "logs" / "server.log"
    with pytest.raises(ServerError, match=r"stopped: no driver \(exit status 1\)"):
        ServerProcess(interpreter("raise SystemExit('no driver')"), checkpoint, "click_bell", gpu=False, log=log)
    with pytest.raises(ServerError, match=r"no reason \(exit status 3\)"):
        ServerProcess(interpreter("raise SystemExit(3)"), checkpoint, "click_bell", gpu=False, log=log)
    assert log.read_text() == "no driver\n"


def test_a_start_that_hangs_is_ended(checkpoint, interpreter):
    before = set(psutil.Process().children())
    with pytest.raises(ServerError, match="not ready"):
        ServerProcess(interpreter("import signal; signal.pause()"), checkpoint, "x", gpu=False, start_timeout=0.3)
    assert set(psutil.Process().children()) <= before


IDLE = "from policies.serving.control import Parent; parent = Parent(); parent.report(port=1); parent.next_command()"


def test_the_child_gets_our_package_the_gpu_and_the_token_but_no_other_path(
    checkpoint, interpreter, monkeypatch, tmp_path
):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    code = f"import os, sys; print(*sorted(os.listdir(os.environ['PYTHONPATH'])), file=sys.stderr); {IDLE}"
    log = tmp_path / "server.log"
    with ServerProcess(interpreter(code), checkpoint, "click_bell", gpu=True, token="sesame", log=log) as server:
        child = psutil.Process(server.pid)
        assert child.environ()["CUDA_VISIBLE_DEVICES"] == "3"
        assert child.environ()["PACE_SERVER_TOKEN"] == "sesame"
        assert "sesame" not in " ".join(child.cmdline())
    assert log.read_text() == "pace_actions pace_storage policies\n"
    assert not server.alive() and has_ended(child)


def test_a_server_without_a_share_of_a_gpu_sees_none(checkpoint, interpreter, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    with ServerProcess(interpreter(IDLE), checkpoint, "click_bell", gpu=False) as server:
        environment = psutil.Process(server.pid).environ()
    assert (environment["CUDA_VISIBLE_DEVICES"], environment["JAX_PLATFORMS"]) == ("", "cpu")


def test_a_server_that_dies_in_a_swap_is_a_fault_to_retry(checkpoint, interpreter):
    with ServerProcess(interpreter(IDLE), checkpoint, "click_bell", gpu=False) as server:
        for reason in ("stopped", "no longer running"):
            with pytest.raises(ServerError, match=reason):
                server.load(checkpoint, "place_shoe")


@pytest.mark.parametrize("forks", [False, True])
def test_the_server_ends_with_a_killed_parent(checkpoint, interpreter, forks):
    code = f"""
import os, sys
from policies.serving.launch import ServerProcess
server = ServerProcess({interpreter(IDLE)!r}, {str(checkpoint)!r}, "click_bell", gpu=False)
if not {forks} or os.fork():
    print(server.pid, flush=True)
sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, **pipes) as parent:
        server = psutil.Process(int(parent.stdout.readline()))
        assert server.ppid() == parent.pid != os.getpid()
        parent.kill()
        assert eventually(lambda: has_ended(server))
