"""Check that a sweep's setup works, step by step and under deadlines. It takes the sweep's options.

python -m runners.doctor setup=paper robotwin.root=DIR policy.checkpoints=DIR
"""

from __future__ import annotations

import sys
from collections.abc import Sequence

from runners.cli.command import run_command
from runners.cli.interrupts import run_interruptibly


def main(argv: Sequence[str] | None = None) -> int:
    return run_command("doctor", __doc__, _doctor, argv)


def _doctor(overrides: list[str]) -> int:
    # Imported only now that `run_command` has made sure that nothing shadows our packages.
    from runners.cli.diagnosis import Diagnosis
    from runners.config.parsing import parse
    from runners.kinds.policies.served import ServedKind

    sweep = parse(overrides)
    names_tasks = any(text.startswith(("task=", "experiment=")) for text in overrides)
    if sweep.setup == "paper" and isinstance(sweep.jobs[0].task.policy, ServedKind) and not names_tasks:
        sweep = parse([*overrides, "task=glob(*)"])  # the paper's table needs a checkpoint for each
    diagnosis = Diagnosis(sweep)
    run_interruptibly(diagnosis.run())
    print(f"{diagnosis.failed} check(s) failed." if diagnosis.failed else "All checks passed.")
    return 1 if diagnosis.failed else 0


if __name__ == "__main__":
    sys.exit(main())
