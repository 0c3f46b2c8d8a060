"""The committed tables, and the figures that the manual quotes, are what the committed records give."""

import contextlib
import io
import re

import pandas as pd
import pytest

from analysis.report import main
from scripts import planned_comparisons
from tests.conftest import ROOT

RESULTS = ROOT / "results"
INTERVAL = re.compile(r"[+-]?\d+\.\d \[[+-]?\d+\.\d, [+-]?\d+\.\d\]")
CONDITIONS = "starter", "starter-push", "starter-pose_noise"


@pytest.fixture(scope="module")
def report(once):
    def fill(folder):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            assert main([str(RESULTS), "--out", str(folder), "--no-figures"]) == 0
            planned_comparisons.main(str(RESULTS))
        (folder / "printed.txt").write_text(printed.getvalue())

    return once("published_report", fill)


def test_every_committed_table_is_regenerated(report):
    tables = [path for kind in ("csv", "md") for path in (RESULTS / "report").rglob(f"*.{kind}")]
    assert RESULTS / "report/leaderboard.md" in tables
    for path in tables:
        assert path.read_text() == (report / path.relative_to(RESULTS / "report")).read_text(), path
    assert not re.search("Left out|Unfinished|Copies differ", (report / "printed.txt").read_text())


def test_the_report_opens_with_the_leader_under_the_push(report):
    printed = " ".join((report / "printed.txt").read_text().split())
    assert "Under push, over 50 tasks, surprise has the highest success" in printed.partition("== Disturbances")[0]


def test_every_interval_in_the_findings_comes_from_the_records(report):
    sources = "".join(path.read_text() for path in [report / "printed.txt", *report.rglob("*.md")])
    quoted = set(INTERVAL.findall((ROOT / "docs/findings.md").read_text().replace("−", "-")))
    assert quoted
    assert quoted - set(INTERVAL.findall(sources)) == set()


def test_the_readme_has_a_row_for_each_rule_that_ran_on_all_tasks(report):
    board = pd.read_csv(report / "leaderboard.csv").query("tasks == 50")
    readme = " ".join((ROOT / "README.md").read_text().replace("**", "").split())
    for _, rows in board.groupby("rule"):
        cells = {row.group: f"{row.success:.1f} ({row.calls:.0f})" for row in rows.itertuples()}
        assert " ".join(f"| {' | '.join(cells.get(group, '') for group in CONDITIONS)} |".split()) in readme


def test_the_records_fit_their_limit():
    files = [path for split in ("test", "validation") for path in (RESULTS / split).rglob("*")]
    assert sum(path.stat().st_size for path in files) < 30e6  # of 35 MB, with the report
