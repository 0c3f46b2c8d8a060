"""Refresh the lock file after editing code that jobs run. A part keeps its revision only if it behaves as it did.

python -m scripts.lock_revisions
python -m scripts.lock_revisions --raise pace

Each edited part's episodes are played under the locked commit and under the working tree, and must agree to the bit.
They need Vulkan, and a served policy's need its interpreter. They do not cover cuRobo, a checkout or a GPU.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from pace_storage import write_atomically
from runners.fingerprint.revisions import LOCK_FILE, Part
from runners.paths import HOME
from scripts.benchmarks.release import export
from scripts.revisions.playing import ProbeError, disagreements
from scripts.revisions.probes import sweeps_by_part

HEADER = "# Written by `python -m scripts.lock_revisions`. Do not edit it by hand.\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--raise", dest="raised", nargs="+", default=[], metavar="PART", help="behaviour has changed")
    parser.add_argument("--against", metavar="COMMIT", help="default: the last commit that changed the lock file")
    arguments = parser.parse_args()
    sweeps = sweeps_by_part()
    if unknown := set(arguments.raised) - {part.name for part in sweeps}:
        parser.error(f"no part is called {unknown.pop()!r}; choose from {', '.join(repr(p.name) for p in sweeps)}")
    # The committed lock is what was verified. The working tree's may say anything.
    commit = arguments.against or _git("log", "-1", "--format=%H", "--", str(LOCK_FILE)).strip()
    locked = yaml.safe_load(_git("show", f"{commit}:{LOCK_FILE.relative_to(HOME)}")) or {}
    known = [part for part in sweeps if part.name in locked and part.name not in arguments.raised]
    edited = {part: sweeps[part] for part in known if part.source() != locked[part.name]["source"]}
    try:
        changed = _changed(edited, commit) if edited else {}
    except ProbeError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    for part, difference in changed.items():
        print(f"{part.name} no longer behaves as in {commit[:7]}: {difference} changed.", file=sys.stderr)
    if changed:
        names = " ".join(repr(part.name) for part in changed)
        print(f"If that is meant, add --raise {names}, and tell the changelog which jobs start anew.", file=sys.stderr)
        return 1
    lock = {}
    for part in sweeps:
        revision = locked.get(part.name, {"revision": 0})["revision"] + (part not in known)
        lock[part.name] = {"revision": revision, "source": part.source()}
    write_atomically(LOCK_FILE, (HEADER + yaml.safe_dump(lock, default_flow_style=None)).encode())
    print(f"Locked. Kept after playing their episodes: {', '.join(part.name for part in edited) or 'none'}.")
    return 0


def _changed(edited: dict[Part, list[str]], commit: str) -> dict[Part, str]:
    sweeps = list(dict.fromkeys(sweep for own in edited.values() for sweep in own))
    print(f"Playing {len(sweeps)} sweep(s), for {', '.join(part.name for part in edited)}.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        found = disagreements(sweeps, (export(commit, Path(folder, "locked")), HOME), Path(folder))
    return {part: found[sweep] for part, own in edited.items() for sweep in own if sweep in found}


def _git(*arguments: str) -> str:
    return subprocess.run(["git", "-C", HOME, *arguments], capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    sys.exit(main())
