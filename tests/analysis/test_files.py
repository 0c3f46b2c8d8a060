"""A report replaces its own files, all or none, and no others."""

import resource
import shutil
import subprocess
import sys

import pytest

from analysis.report import main
from tests.analysis.synthetic import TRIALS, write_job
from tests.conftest import ROOT


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def arguments(tmp_path, out):
    write_job(tmp_path / "runs", "click_bell", "pace", [1, 0])
    return [str(tmp_path / "runs"), "--out", str(out), "--no-figures"]


@pytest.mark.parametrize("listing", [None, "real_robot.csv\n"])
def test_the_trial_sheet_is_never_overwritten(out, capsys, listing):
    (out / "real_robot.csv").write_text(TRIALS)
    if listing:  # the sheet has taken the place of an earlier report's table
        (out / ".report-files").write_text(listing)
    before = contents(out)
    assert main(["--trials", str(out / "real_robot.csv"), "--out", str(out)]) == 2
    assert "would overwrite" in capsys.readouterr().err
    assert contents(out) == before


@pytest.mark.parametrize("name", ["index.html", "success.csv", "starter/main.tex"])
@pytest.mark.parametrize("earlier", ["none", "listed", "unlisted"])
def test_a_foreign_or_edited_file_is_never_overwritten(arguments, out, capsys, name, earlier):
    if earlier != "none":
        assert main(arguments) == 0
    if earlier == "unlisted":
        (out / ".report-files").unlink()
    (out / name).parent.mkdir(exist_ok=True)
    (out / name).write_text("my own work")
    before = contents(out)
    assert main(arguments) == 2
    assert (".report-files" if earlier == "unlisted" else name) in capsys.readouterr().err
    assert contents(out) == before


def test_only_untouched_files_of_an_earlier_report_are_removed(arguments, out):
    assert main([*arguments, "--published"]) == 0
    (out / "published/main.tex").write_text("edited")
    (out / "notes.txt").write_text("mine")
    assert main(arguments) == 0
    assert {name for name in contents(out) if name.startswith(("published", "notes"))} == {
        "published/main.tex",
        "notes.txt",
    }


@pytest.mark.parametrize("with_hashes", [False, True])
def test_the_committed_report_and_one_of_the_first_release_are_ours(arguments, out, with_hashes):
    """That release listed names alone."""
    shutil.copytree(ROOT / "results/report", out, dirs_exist_ok=True)
    if not with_hashes:
        (out / ".report-files").write_text("\n".join(contents(out).keys() - {".report-files"}) + "\n")
    shutil.copytree(out / "starter", out / "kept")
    kept = contents(out / "kept")
    assert main(arguments) == 0
    assert not list(out.glob("starter/*.png"))
    assert contents(out / "kept") == kept


def test_an_earlier_report_survives_a_write_that_fails(arguments, out, tmp_path):
    def limit_files():  # the tables fit, and the page does not
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    assert main(arguments) == 0
    before = contents(out)
    write_job(tmp_path / "runs", "click_bell", "fixed_h5", [1, 1])
    command = [sys.executable, "-B", "-m", "analysis.report", *arguments]
    done = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
    assert (done.returncode, "File too large" in done.stderr) == (2, True)
    assert contents(out) == before
