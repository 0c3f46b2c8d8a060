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
from analysis import load, published, studies
from analysis.contents import build_sections
from analysis.render.canvas import canvas, render, styled
from analysis.render.latex import to_latex
from analysis.report import main
from tests.analysis.synthetic import TRIALS, write_chunks, write_job, write_study

HOSTILE = "=1+1 <script>document.title='run'</script> \\input{x} $50% & #_^~ é 日"


@pytest.fixture(scope="module")
def report(once):
    def fill(folder):
        jobs = write_study(folder / "results", ["click_bell", "grab_roller", "place_shoe"])
        write_job(folder / "results", "click_bell", HOSTILE, [1, 0] * 5, rule={"name": "mine"})
        write_chunks(jobs["click_bell", "pace"], 0)
        records.write_atomically(records.video_path(jobs["click_bell", "pace"], 3), b"a video")
        (folder / "trials.csv").write_text(TRIALS)
        loaded = "print(sorted({'torch', 'ray', 'sapien', 'hydra'} & set(sys.modules)))"
        code = f"import sys, analysis.report; assert not analysis.report.main(); {loaded}"
        command = [sys.executable, "-c", code, "results", "--trials", "trials.csv", "--published"]
        (folder / "printed").write_bytes(subprocess.check_output(command, cwd=folder))

    return once("report", fill) / "report"


def test_every_table_and_figure_is_written_with_no_simulator_torch_or_ray(report):
    assert (report.parent / "printed").read_text().endswith("\n[]\n")
    assert {path.suffix for path in report.glob("leaderboard.*")} == {".csv", ".md", ".tex", ".png", ".pdf"}
    for name in "main", "sweeps", "matched", "ablation", "sensitivity", "differences":
        assert {path.suffix for path in report.glob(f"starter/{name}.*")} == {".csv", ".md", ".tex", ".png", ".pdf"}
    for name in ("starter/timeline", "starter/horizons", "starter/rivals_queries", "real_robot", "published/sweeps"):
        assert (report / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    success = pd.read_csv(report / "success.csv")
    assert list(success)[:7] == ["task", "rule", "episodes", "successes", "success", "ci_low", "ci_high"]
    assert f"'{HOSTILE}" in set(success["rule"])  # no spreadsheet will run it


def compile_latex(folder, paths):
    """Return the log of a two-column article that holds the tables."""
    inputs = "".join(f"\\input{{{path}}}\\clearpage\n" for path in paths)
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs}"
    (folder / "all.tex").write_text(f"{preamble}\\begin{{document}}{inputs}\\end{{document}}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=folder, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout.decode(errors="replace")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_with_booktabs_alone_and_each_table_has_its_own_label(report, tmp_path):
    compile_latex(tmp_path, sorted(report.rglob("*.tex")))
    labels = re.findall(r"newlabel\{(.*?)\}", (tmp_path / "all.aux").read_text())
    assert {"tab:starter-main", "tab:published-main", "tab:real_robot"} < set(labels)
    assert len(labels) == len(set(labels))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(("rules", "tasks"), [(4, 50), (8, 10), (14, 3)])
def test_the_main_table_fits_a_two_column_page_with_the_best_in_bold(tmp_path, rules, tasks):
    labels = [f"fixed_h{horizon}" for horizon in range(10, 10 + rules)]
    names = sorted(published.tasks(), key=len)[-tasks:]
    for task in names:
        for label in labels:
            write_job(tmp_path, task, label, [1] * 9 + [label == "fixed_h11"])
    section = build_sections(load(tmp_path), [], rules=labels)[1]
    (tmp_path / "main.tex").write_text(text := to_latex(section.tables[0], section.full_caption, "main"))
    assert re.findall(r"textbf\{(.*?)\}", text) == ["100.0"] * (tasks + 1)
    assert text.count(r"\caption") == (2 if rules > 8 else 1)
    assert not re.search("Overfull|too large", compile_latex(tmp_path, ["main.tex"]))


def test_only_the_png_has_the_title_and_the_setup():
    def rendered(title):
        figure = canvas(6.5, 2)
        figure.add_subplot().plot([1, 2])
        return render(figure, title, "Setup: starter.")

    (png, pdf), (other_png, other_pdf) = rendered("One title"), rendered("Another")
    assert pdf == other_pdf
    assert png != other_png


def test_the_page_opens_with_the_answer_and_explains_every_label(report):
    page = (report / "index.html").read_text()
    landmarks = ["<h2>Leaderboard", "has the highest success", "<table", 'alt="Success against calls', "<h2>starter"]
    assert sorted(landmarks, key=page.index) == landmarks
    assert re.findall("<details open><summary>(.*?)<", page) == ["Real robots", "Success by task"]
    assert page.count("reproduction") == 1
    assert all(path.read_text().count("reproduction") == 1 for path in report.glob("starter/*.md"))
    assert all((report / name).exists() for name in re.findall(r'href="([^"#]*\.(?:csv|md|tex|pdf))"', page))
    explained = set(map(html.unescape, re.findall("<dt>(.*?)</dt>", page)))
    assert {rule.lstrip("'") for rule in pd.read_csv(report / "success.csv")["rule"]} < explained
    assert "This variant keeps valleys 5 steps apart (d_min) and calibrates at percentile 10" in page
    assert not list(report.glob("starter/six_tasks.*"))  # only three of the six were run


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


def test_a_name_in_another_script_is_drawn_and_the_pdf_embeds_truetype_fonts():
    def drawn(name):
        with styled():
            figure = canvas(6, 2)
            figure.add_subplot().set_xlabel(name)
            return render(figure, "", "")

    (png, pdf), (other, _) = drawn("rule é Ж"), drawn("rule é Я")
    assert png != other  # a missing letter would be the same box in both
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_a_new_study_is_one_module(tmp_path, monkeypatch):
    (tmp_path / "longest.py").write_text(
        "import pandas as pd\nfrom analysis.render.table import Table\nPLACE = 9\n"
        "def of_group(group, evidence):\n"
        "    steps = [run.episodes['steps'].max() for run in group.runs]\n"
        "    yield Table('longest', 'Longest', '', pd.DataFrame({'steps': steps}), findings=['It is long.'])\n"
    )
    monkeypatch.setattr(studies, "__path__", [*studies.__path__, str(tmp_path)])
    write_job(tmp_path, "click_bell", "pace", [1, 0])
    assert main([str(tmp_path), "--out", str(tmp_path / "report"), "--no-figures"]) == 0
    assert pd.read_csv(tmp_path / "report/starter/longest.csv")["steps"].item() == 200
    assert "It is long." in (tmp_path / "report/index.html").read_text()
