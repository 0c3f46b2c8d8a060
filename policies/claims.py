"""Keep a server that has state to one user. It holds among the processes of one machine."""

from __future__ import annotations

import errno
import hashlib
import socket
import time

RETRY_SECONDS = 0.05


def claim(name: str, seconds: float = 0.0) -> socket.socket | None:
    """Hold `name` until the result is closed. Return None if another holds it for all of `seconds`.

    It is the name of an abstract Unix socket, which Linux frees however its holder ends. Nothing listens there.
    """
    address = f"\0pace-bench-{hashlib.sha256(name.encode()).hexdigest()}"
    deadline = time.monotonic() + seconds
    while True:
        holder = socket.socket(socket.AF_UNIX)
        try:
            holder.bind(address)
        except OSError as error:
            holder.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            return holder
        if time.monotonic() >= deadline:
            return None
        time.sleep(RETRY_SECONDS)
