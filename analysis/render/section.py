"""A part of the report: tables and figures that share a caption and a folder."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from analysis.render.table import Drawing, Table
from analysis.wording import joined

Exhibit = Table | Drawing


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    folder: str
    """Under the report's; empty for the top."""
    caption: str
    exhibits: Sequence[Exhibit]
    caveat: str = ""
    """The page says it once, and each file that may be read alone says it after the caption."""
    constants: Mapping[str, str] = field(default_factory=dict)
    """Further columns of its CSV files."""
    meanings: Mapping[str, str] = field(default_factory=dict)
    """What each rule's label means."""
    videos: Mapping[str, Mapping[str, Path]] = field(default_factory=dict)
    """By job, and then by episode."""
    folded: bool = False
    """Whether the page gives it a single line, and the terminal none."""

    @property
    def full_caption(self) -> str:
        return joined(self.caption, self.caveat)

    @property
    def tables(self) -> list[Table]:
        return [exhibit for exhibit in self.exhibits if isinstance(exhibit, Table)]

    @property
    def drawings(self) -> list[Drawing]:
        return [one for found in self.exhibits for one in (found.drawings if isinstance(found, Table) else [found])]

    @property
    def findings(self) -> list[str]:
        return [sentence for table in self.tables for sentence in table.findings]

    def stem(self, exhibit: Exhibit) -> str:
        """Return the name of its files under the report's folder, without a suffix."""
        return str(PurePosixPath(self.folder, exhibit.name))
