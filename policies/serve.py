"""Serve a π0.5 or LeRobot checkpoint over openpi's protocol, with seeded noise.

Run it with the interpreter of an environment that has openpi or LeRobot.

Stock clients work. A request may add a `seed`, which fixes its noise, or `seeds`, for a chunk from each. Of π0.5, it
may ask for the `trace` of denoising, or give `guidance` for real-time chunking. A LeRobot server's greeting names its
`cameras`, how many numbers it reads as `objects`, and its `history`; a request lists that many earlier steps under
`previous`, oldest first. /healthz answers even during inference.
"""

from __future__ import annotations

import argparse
import json
import logging
import os
import sys
import threading
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from policies.serving.control import Parent

if TYPE_CHECKING:
    from policies.serving.batching import Batcher

# Everything else is imported on use, so that a bare interpreter can print help and say what it lacks.

KINDS = sorted(path.parent.name for path in Path(__file__).parent.glob("*/start.py"))
"""Each has `LIBRARY`, the name of what it needs, and `open_model(arguments)`, which returns a loaded `Model`."""
DEFAULT_BATCH_SIZE = 4
MAX_BATCH_SIZE = 64

log = logging.getLogger("policies.serve")


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m policies.serve", description=__doc__)
    add = parser.add_argument
    add("--kind", choices=KINDS, default="pi05", help="of checkpoint (default: %(default)s)")
    add("--checkpoint", type=Path, required=True, help="its folder")
    add("--task", help="the task it was trained for; clients of another task then refuse it")
    add("--host", default="127.0.0.1", help="any address but loopback needs a token in PACE_SERVER_TOKEN")
    add("--port", type=int, default=8000, help="0 takes a free one (default: %(default)s)")
    add("--batch-size", type=int, default=DEFAULT_BATCH_SIZE, help="of π0.5's batches (default: %(default)s)")
    add("--camera-names", type=json.loads, help="a JSON map from LeRobot's cameras to RoboTwin's")
    add("--actions", choices=("joints", "ee"), default="joints", help="of a LeRobot policy (default: %(default)s)")
    add("--memory-fraction", type=float, help="share of the GPU to reserve (default: grow as needed)")
    add("--device", choices=("gpu", "cpu"), help="stop unless it computes there (default: wherever it does)")
    add("--cache-dir", type=Path, help="where to remember the weights' digests (default: read them at each start)")
    add("--managed", action="store_true", help=argparse.SUPPRESS)  # see policies.serving.launch
    arguments = parser.parse_args(argv)
    arguments.checkpoint = arguments.checkpoint.expanduser()
    if fault := option_fault(arguments.batch_size, arguments.memory_fraction):
        parser.error(f"the {fault}")
    return arguments


def option_fault(batch_size: int, memory_fraction: float | None) -> str | None:
    if not 1 <= batch_size <= MAX_BATCH_SIZE:
        return f"batch size must be from 1 to {MAX_BATCH_SIZE}, not {batch_size}"
    if memory_fraction is not None and not 0 < memory_fraction <= 1:
        return f"memory fraction must be above 0 and at most 1, not {memory_fraction}"
    return None


def run(arguments: argparse.Namespace, parent: Parent | None) -> None:
    from policies.serving.batching import Batcher
    from policies.serving.server import create_server, listen
    from policies.serving.wire import TOKEN_VARIABLE

    # The cheap checks come first, since importing a library and loading take a while.
    token = os.environ.get(TOKEN_VARIABLE)
    listen(arguments.host, arguments.port, token).close()
    batcher = Batcher(import_module(f"policies.{arguments.kind}.start").open_model(arguments))
    server = create_server(batcher, arguments.host, arguments.port, token)
    port = server.socket.getsockname()[1]
    log.info("Listening on %s, port %d; computing on %s.", arguments.host, port, batcher.metadata["device"])
    if parent is None:
        server.serve_forever()
    else:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        parent.report(port=port)
        swap_on_command(batcher, parent)


def swap_on_command(batcher: Batcher, parent: Parent) -> None:
    from policies.base import PolicyError

    while True:
        command = parent.next_command()
        try:
            batcher.load(Path(command["checkpoint"]), command["task"])
        except PolicyError as error:  # anything else may have left no weights, and ends the server
            parent.report(error=str(error))
        else:
            log.info("Now serving %s.", command["checkpoint"])
            parent.report(task=command["task"])


def explain(error: Exception, kind: str) -> tuple[str, bool]:
    """Return one line on why the server stops, and whether the checkpoint or an option is at fault."""
    if isinstance(error, ModuleNotFoundError):
        library = import_module(f"policies.{kind}.start").LIBRARY
        advice = f"The server needs the interpreter of an environment with {library}; see docs/policies.md."
        return f"{sys.executable} has no module {error.name!r}. {advice}", False
    from policies.base import PolicyError, ServerError

    if isinstance(error, PolicyError | ServerError):
        return str(error), isinstance(error, PolicyError)
    log.error("Stopping.", exc_info=error)  # only a surprise earns a traceback
    return f"{error!r:.500}", False


def main(argv: list[str] | None = None) -> int:
    arguments = parse_arguments(argv)
    parent = Parent() if arguments.managed else None
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    try:
        run(arguments, parent)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        reason, bad_input = explain(error, arguments.kind)
        print(f"error: {reason}", file=sys.stderr)
        if parent:
            parent.report(error=reason, fatal=True, bad_input=bad_input)
        return 1
    return 0


if __name__ == "__main__":
    os._exit(main())  # a normal exit would wait for the threads of clients that are still connected
