"""Read the sheet of real-robot trials that people type, as CSV or xlsx."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from analysis.errors import InputError
from analysis.load import sheets

NAMES = ("robot", "task", "rule")
COLUMNS = sheets.Columns(
    required={name: (name,) for name in (*NAMES, "success")},
    optional={name: (name,) for name in ("object", "score")},
    hint="Name a table of simulated episodes without --trials, so that they are paired by seed.",
)


def read_trials(path: str | Path) -> pd.DataFrame:
    """Return one row per trial: robot, task, rule and object in lower case, success (0 or 1) and score (0 to 1)."""
    with sheets.naming(Path(path)):
        rows, _ = sheets.read_sheet(Path(path), COLUMNS)
        trials = [
            {name: cell.rstrip(".") for name, cell in row.items()}
            | {"success": sheets.outcome(row["success"], number, ", and score for partial credit")}
            for number, row in rows.items()
        ]
        frame = pd.DataFrame(trials, index=list(rows))
        frame["score"] = _scores(frame)
    return frame[[*NAMES, "object", "success", "score"]].reset_index(drop=True)


def _scores(trials: pd.DataFrame) -> pd.Series:
    texts = trials["score"]
    scores, typed = pd.Series(list(map(sheets.number, texts)), texts.index, dtype=float), texts != ""
    bare = typed & ~texts.str.endswith("%")
    # Bare numbers are percentages only where full marks show it: 3 could as well be three stages of four.
    if scores[bare].max() == 100 and not (bare & (trials["success"] == 1) & (scores <= 1)).any():
        scores = scores.mask(bare, scores / 100)
    if (wrong := typed & ~(scores <= 1)).any():
        row = wrong.idxmax()
        raise InputError(f"row {row} has score {texts[row]!r}; use a fraction from 0 to 1, or a percentage such as 50%")
    if (gaps := ~typed & typed.groupby([trials[name] for name in NAMES]).transform("any")).any():
        raise InputError(f"row {gaps.idxmax()} has no score, though other trials of its task and rule do")
    return scores
