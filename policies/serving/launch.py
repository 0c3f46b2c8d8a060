"""Run the server as a child process, in the interpreter of its model's own environment."""

from __future__ import annotations

import json
import os
import queue
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from policies.base import PolicyError, ServerError
from policies.serve import DEFAULT_BATCH_SIZE, option_fault
from policies.serving.control import REPORT_PREFIX
from policies.serving.server import check_access
from policies.serving.wire import TOKEN_VARIABLE

EXIT_SECONDS = 10


class ServerProcess:
    """A warmed-up server on a free port. It ends with `close()` or with this process, however that ends.

    With `gpu` it must compute on one, and without it sees none. `cache_dir` is where the digests of large files
    are remembered. `start_timeout` (seconds) bounds the start and each swap. Its output is appended to `log`.

    A faulty checkpoint or option raises PolicyError. A server that cannot start, dies or hangs raises ServerError.
    """

    def __init__(
        self,
        python: str,
        checkpoint: Path,
        task: str,
        *,
        gpu: bool,
        kind: str = "pi05",
        actions: str = "joints",
        camera_names: Mapping[str, str | None] | None = None,
        cache_dir: Path | None = None,
        host: str = "127.0.0.1",
        token: str | None = None,
        batch_size: int = DEFAULT_BATCH_SIZE,
        memory_fraction: float | None = None,
        start_timeout: float = 900.0,
        log: Path | None = None,
    ) -> None:
        check_access(host, token)
        if fault := option_fault(batch_size, memory_fraction):
            raise PolicyError(f"The server's {fault}.")
        interpreter = shutil.which(Path(python).expanduser() if python.startswith("~") else python)
        if interpreter is None:
            raise ServerError(f"{python!r} is not an executable. Name the Python of the policy's environment.")
        options: dict[str, object] = {"checkpoint": Path(checkpoint).absolute(), "task": task, "host": host}
        options |= {"port": 0, "batch-size": batch_size, "memory-fraction": memory_fraction}
        options |= {"device": "gpu" if gpu else "cpu", "cache-dir": cache_dir and Path(cache_dir).absolute()}
        options |= {
            "kind": kind,
            "actions": actions,
            "camera-names": json.dumps(camera_names) if camera_names else None,
        }
        flags = [f"--{name}={value}" for name, value in options.items() if value is not None]

        self._timeout = start_timeout
        self._swapping = threading.Lock()
        self._reports: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._log = _open_log(log)
        self._log_start = self._log.tell()
        # The folder that holds `policies` may be a site-packages, whose NumPy would shadow the server's.
        with tempfile.TemporaryDirectory(prefix="pace-server-") as import_root:
            for package in "policies", "pace_actions", "pace_storage":
                Path(import_root, package).symlink_to(Path(__file__).resolve().parents[2] / package)
            try:
                self._process = subprocess.Popen(
                    [str(interpreter), "-m", "policies.serve", "--managed", *flags],
                    env=_environment(import_root, token, gpu),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._log,
                    start_new_session=True,  # Ctrl-C is for the parent to handle
                )
            except OSError as error:
                self._log.close()
                raise ServerError(f"Cannot run {python}: {error.strerror}.") from error
            threading.Thread(target=self._read_reports, args=[self._process.stdout], daemon=True).start()
            port = self._await_report()["port"]
        self.pid = self._process.pid
        self.url = f"ws://{_reachable(host)}:{port}"

    def load(self, checkpoint: Path, task: str) -> None:
        """Swap checkpoints without compiling again. A faulty one leaves the old one served."""
        command = json.dumps({"checkpoint": str(Path(checkpoint).absolute()), "task": task})
        with self._swapping:
            if not self.alive():
                raise ServerError("The policy server is no longer running.")
            assert self._process.stdin is not None
            with suppress(BrokenPipeError):  # it has just died, which the missing report will show
                self._process.stdin.write(f"{command}\n".encode())
                self._process.stdin.flush()
            self._await_report()

    def alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        """Stop the server and wait until its memory is free. Calling it again does nothing."""
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        if self.alive():  # it has nothing to save; the group covers an interpreter behind a wrapper
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_SECONDS)
        self._log.close()

    def __enter__(self) -> ServerProcess:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read_reports(self, pipe: IO[bytes]) -> None:
        prefix = REPORT_PREFIX.encode()
        with pipe:
            for line in pipe:
                if line.startswith(prefix):
                    self._reports.put(json.loads(line.removeprefix(prefix)))
        self._reports.put(None)

    def _await_report(self) -> dict[str, Any]:
        try:
            report = self._reports.get(timeout=self._timeout)
            if report is None:
                raise ServerError(f"The policy server stopped: {self._exit_message()}")
            if report.get("fatal"):
                fault = PolicyError if report["bad_input"] else ServerError
                raise fault(f"The policy server stopped: {report['error']}")
        except queue.Empty:
            self.close()
            raise ServerError(f"The policy server was not ready in {self._timeout:g} s.") from None
        except BaseException:  # also an interrupt, after which reports would be out of step
            self.close()
            raise
        if "error" in report:
            raise PolicyError(report["error"])
        return report

    def _exit_message(self) -> str:
        """The exit status and last line of a server that ended without a report."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_SECONDS)
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 1000, self._log_start))
        last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"{last_line or 'it gave no reason'} (exit status {self._process.returncode})"


def _open_log(path: Path | None) -> IO[bytes]:
    if path is None:
        return tempfile.TemporaryFile()
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("a+b")


def _environment(import_root: str, token: str | None, gpu: bool) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONHOME"}
    if not gpu:
        inherited |= {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
    # PYTHONSAFEPATH keeps the working directory off the import path.
    return inherited | {"PYTHONPATH": import_root, "PYTHONSAFEPATH": "1", TOKEN_VARIABLE: token or ""}


def _reachable(host: str) -> str:
    """The host as it goes into a URL."""
    if host in ("", "0.0.0.0", "::"):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host
