import html
import os
import re
import shutil
import subprocess
import sys
from urllib.parse import unquote

import pandas as pd
import pytest

import records
from analysis.report import main
from pace import Pace
from tests.analysis.synthetic import TRIALS, write_chunks, write_job, write_study
from tests.conftest import ROOT

HOSTILE = "=1+1 <script>document.title='run'</script> \\input{x} $50% & #_^~ é 日"


@pytest.fixture(scope="module")
def report(once):
    def fill(folder):
        jobs = write_study(folder / "results", ["click_bell", "grab_roller", "place_shoe"])
        write_job(folder / "results", "click_bell", HOSTILE, [1, 0] * 5, rule={"name": "mine"})
        write_chunks(jobs["click_bell", "pace"], 0, Pace(0.05))
        records.write_atomically(records.video_path(jobs["click_bell", "pace"], 3), b"a video")
        (folder / "trials.csv").write_text(TRIALS)
        loaded = "print(sorted({'torch', 'ray', 'sapien', 'hydra'} & set(sys.modules)))"
        code = f"import sys, analysis.report; assert not analysis.report.main(); {loaded}"
        command = [sys.executable, "-c", code, "results", "--trials", "trials.csv", "--published"]
        (folder / "printed").write_bytes(subprocess.check_output(command, cwd=folder))

    return once("report", fill) / "report"


def test_every_table_and_figure_is_written_with_no_simulator_torch_or_ray(report):
    assert (report.parent / "printed").read_text().endswith("\n[]\n")
    for name in "main", "sweeps", "matched", "ablation", "sensitivity", "differences":
        assert {path.suffix for path in report.glob(f"starter/{name}.*")} == {".csv", ".md", ".tex", ".png", ".pdf"}
    for name in ("starter/timeline", "starter/horizons", "starter/rivals_queries", "real_robot", "published/sweeps"):
        assert (report / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    success = pd.read_csv(report / "success.csv")
    assert list(success)[:7] == ["task", "rule", "episodes", "successes", "success", "ci_low", "ci_high"]
    assert f"'{HOSTILE}" in set(success["rule"])  # no spreadsheet will run it


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_with_booktabs_alone(report, tmp_path):
    inputs = "".join(f"\\input{{{path}}}\\clearpage\n" for path in sorted(report.rglob("*.tex")))
    (tmp_path / "all.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}{inputs}\\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-2000:]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_in_a_browser_the_page_is_self_contained_links_videos_and_runs_no_name(report, tmp_path):
    flags = "headless disable-gpu no-first-run disable-background-networking disable-component-update dump-dom"
    flags += f" user-data-dir={tmp_path}" + " no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), "--host-resolver-rules=MAP * ~NOTFOUND"]
    page = subprocess.check_output([*command, (report / "index.html").as_uri()], text=True, timeout=120)
    assert "<title>pace-bench report</title>" in page
    assert html.escape(HOSTILE, quote=False) in page
    assert {source[:15] for source in re.findall(r'src="([^"]*)', page)} == {"data:image/png;"}
    (video,) = re.findall(r'href="([^"]*\.mp4)', page)
    assert (report / unquote(video)).read_bytes() == b"a video"


def test_a_folder_without_results_gets_one_line_and_nothing_is_written(tmp_path, capsys):
    assert main([str(tmp_path), "--out", str(tmp_path / "report")]) == 2
    assert capsys.readouterr().err.startswith("error: no results under")
    assert not list(tmp_path.iterdir())


def test_the_committed_tables_are_what_the_committed_results_give(tmp_path):
    def read(folder):
        return {
            path.relative_to(folder): path.read_text() for kind in ("csv", "md") for path in folder.rglob(f"*.{kind}")
        }

    assert main([str(ROOT / "results"), "--out", str(tmp_path), "--no-figures"]) == 0
    assert read(ROOT / "results" / "report") == read(tmp_path)
    headline = [line for line in (tmp_path / "starter" / "main.md").read_text().splitlines() if line.startswith("|")]
    assert "\n".join(headline) in (ROOT / "README.md").read_text()
