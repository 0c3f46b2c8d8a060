"""Start a private Ray on loopback, or join a cluster that is already running."""

from __future__ import annotations

import logging
import math
import os
import secrets
import signal
import site
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import psutil

from runners.cluster import machine, reaper
from runners.cluster.machine import Node
from runners.errors import UsageError

# Left alone, each library starts one thread per core in every worker.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_AUTO_CONNECT": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
USUAL_PRIORITY = {"RAY_worker_niceness": "0"}  # at Ray's own 15, any other busy program starves the simulators
LOCAL = {
    "address": "local",  # or it would join whatever cluster is running
    "_node_ip_address": "127.0.0.1",
    "include_dashboard": False,
    "object_store_memory": 500 * 2**20,
    "log_to_driver": False,
    "logging_level": logging.ERROR,
    "_system_config": {
        "task_events_report_interval_ms": 0,  # they would pile up in Ray's own store
        # Ray starts its first workers early, and these load while it finishes. None of them touches a GPU.
        "preload_python_modules": ["runners.episode.play"],
    },
}
TOKEN = secrets.token_hex(32)  # one per process, because Ray reads it only once
SHORT_PATH = 20  # Ray's sockets lie deep under its folder, and a socket's path has 107 bytes at most


@contextmanager
def loopback_environment() -> Iterator[None]:
    """Context manager under which Ray, imported and started, listens on loopback and contacts nothing outside.

    Ray's files and whatever was started in here end with the context, or with this process if it is killed.
    """
    base = tempfile.gettempdir()
    folder = Path(tempfile.mkdtemp(prefix="pace-", dir=base if len(base) <= SHORT_PATH else "/tmp"))
    # Without this file in its home, Ray asks the cloud providers' metadata addresses where it is running.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    command = [sys.executable, reaper.__file__, str(folder)]
    settings = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or 127.0.0.1 becomes the address that reaches 8.8.8.8
        "RAY_USAGE_STATS_REPORT_URL": "",  # it reports even that reporting is off
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": TOKEN,
        "PYTHONUSERBASE": site.getuserbase(),
        "HOME": str(folder),
        "RAY_TMPDIR": str(folder),
        reaper.MARK: str(folder),
    }
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True),
        patch.dict(os.environ, ONE_THREAD | dict(os.environ) | QUIET | USUAL_PRIORITY | settings),
    ):
        yield


@contextmanager
def connect(address: str | None, at_least_cpus: int = 0) -> Iterator[list[Node]]:
    """Yield the cluster's nodes. A private Ray gets `at_least_cpus`, even on a machine with fewer."""
    home, on_terminate = str(Path.home()), signal.getsignal(signal.SIGTERM)
    if (loaded := sys.modules.get("ray")) and loaded.is_initialized():  # by the script that called us
        if address is None:
            raise UsageError("this process has started Ray itself; pass cluster.address=auto to use it, or workers=0")
        yield _cluster_nodes()
        return
    with ExitStack() as stack:
        if address is None:
            stack.enter_context(loopback_environment())
        os.environ.update(QUIET)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            import ray

            stack.callback(ray.shutdown)
            if address is not None:
                _join(address)
                nodes = _cluster_nodes()
            else:
                nodes = [machine.this_node()]  # Ray would count the whole machine
                _start(nodes[0], at_least_cpus)
                os.environ["HOME"] = home
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's own would exit without our cleaning up
        yield nodes


def local_raylet() -> psutil.Process | None:
    """Return the process through which this one reaches the cluster."""
    import ray

    flag = f"--node_id={ray.get_runtime_context().get_node_id()}"
    return next((found for found in psutil.process_iter(["cmdline"]) if flag in (found.info["cmdline"] or ())), None)


def _start(node: Node, at_least_cpus: int) -> None:
    import ray

    # If the caller imported Ray first, it has already read the variable that keeps it on loopback.
    with patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False):
        ray.init(num_cpus=max(node.cpus, at_least_cpus), num_gpus=node.gpus, **LOCAL)


def _cluster_nodes() -> list[Node]:
    import ray

    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Node(int(its.get("CPU", 0)), its.get("memory", math.inf), int(its.get("GPU", 0))) for its in resources]


def _join(address: str) -> None:
    import ray

    try:
        if address == "local":
            raise ValueError("leave cluster.address out to run on this machine")
        ray.init(address, runtime_env={"env_vars": USUAL_PRIORITY}, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:  # Ray's own kinds vary by version
        reason = " ".join(str(error).split())[:300]
        raise UsageError(f"cannot join the Ray cluster at {address}: {reason}") from None
