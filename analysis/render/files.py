"""Replace a report's files, all or none, and never a file that a report did not write."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from analysis.errors import InputError
from analysis.wording import listed
from records import digest

PAGE, LISTING = "index.html", ".report-files"
ENTRY = re.compile(r"(?:([0-9a-f]{12}) )?(.+)")  # the first release listed names without hashes


class ReportFolder:
    """The folder that `--out` names. Its listing holds the hash of each file that the last report wrote."""

    def __init__(self, path: Path, inputs: Iterable[Path] = ()) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"--out needs a folder, and {path} is a file")
        self.path = path
        self._inputs = [file for file in inputs if file.is_file()]

    def check(self, names: Iterable[str]) -> dict[str, str]:
        """Refuse if writing `names` would replace someone's file. Return the hashes of the files that are ours."""
        ours = self._ours()
        taken = [name for name in names if name not in ours and os.path.lexists(self.path / name)]
        if taken:
            raise InputError(
                f"the report would overwrite {listed(str(self.path / name) for name in taken)}, which is not in "
                f"the last report's listing ({LISTING}) or has changed since; move that away, or choose another --out"
            )
        return ours

    def replace(self, files: Mapping[str, bytes]) -> None:
        """Write `files`, and remove those of an earlier report that would now pass for current ones."""
        earlier = self.check(files)
        current = {name: digest(content) for name, content in files.items()}
        # While files are being swapped, the listing vouches for both versions, in case the process is killed.
        steps = [(LISTING, _listing(earlier, current)), *files.items(), (LISTING, _listing(current))]
        drafts = [(self.path / name).with_name(f".draft-{uuid.uuid4().hex}") for name, _ in steps]
        try:
            for draft, (_, content) in zip(drafts, steps, strict=True):
                draft.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(content)
            for draft, (name, _) in zip(drafts[:-1], steps, strict=False):
                draft.replace(self.path / name)
            for name in earlier.keys() - current.keys():
                (self.path / name).unlink()
                with suppress(OSError):  # unless it holds something else
                    (self.path / name).parent.rmdir()
            drafts[-1].replace(self.path / LISTING)
        finally:
            for draft in filter(Path.exists, drafts):
                draft.unlink()

    def _ours(self) -> dict[str, str]:
        listing = self.path / LISTING
        ours = {}
        for stored, name in ENTRY.findall(listing.read_text(encoding="utf-8") if listing.exists() else ""):
            path = self.path / name
            inside = path.resolve().is_relative_to(self.path.resolve()) and path.is_file() and not path.is_symlink()
            if inside and not any(map(path.samefile, self._inputs)):
                found = digest(path.read_bytes())
                if stored in ("", found):
                    ours[name] = found
        return ours


def _listing(*versions: dict[str, str]) -> bytes:
    return "".join(f"{found} {name}\n" for hashes in versions for name, found in sorted(hashes.items())).encode()
