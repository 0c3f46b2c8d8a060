import os
import re
import shutil
import time

from analysis.jobs import main
from tests.analysis.synthetic import custom, disturbance, latency, write_job


def test_jobs_are_listed_with_what_varies_their_progress_age_and_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    root = tmp_path / "runs"
    folders = [
        write_job(root, "click_bell", "Mine", [1] * 2, rule=custom("second"), asked=5, **latency(5, "wait")),
        write_job(root, "click_bell", "Mine", [1] * 5, rule=custom("first"), **latency(5, "wait")),
        write_job(root, "click_bell", "pace", [], asked=5, **disturbance("push"), **latency(5, "wait")),
    ]
    for folder, seconds in zip(folders, (150, 3 * 86_400, 7300), strict=True):
        os.utime(folder / "job.json", (time.time() - seconds,) * 2)
    assert main([]) == 0
    title, *lines = capsys.readouterr().out.splitlines()
    assert title == "3 jobs, setup starter, latency wait 5"
    header, *rows = (re.split(" {2,}", line) for line in lines)
    assert [header, *sorted(rows)] == [
        ["task", "rule", "disturbance", "episodes", "state", "age", "folder"],
        ["click_bell", "Mine", "none", "2 of 5", "unfinished", "2 min", f"runs/{folders[0].name}"],
        ["click_bell", "Mine (older)", "none", "5 of 5", "superseded", "3 d", f"runs/{folders[1].name}"],
        ["click_bell", "pace", "push", "0 of 5", "unfinished", "2 h", f"runs/{folders[2].name}"],
    ]


def test_validation_jobs_are_told_from_the_tests(tmp_path, capsys):
    write_job(tmp_path, "click_bell", "pace", [1], split="validation")
    assert main([str(tmp_path)]) == 0
    assert capsys.readouterr().out.startswith("1 job, setup starter, scenes validation\n")
    write_job(tmp_path, "click_bell", "pace", [1])
    assert main([str(tmp_path)]) == 0
    assert {line.split()[0] for line in capsys.readouterr().out.splitlines()[1:]} == {"scenes", "test", "validation"}


def test_damaged_jobs_are_named_and_the_rest_are_listed(tmp_path, capsys):
    whole, torn, garbled = (write_job(tmp_path, "click_bell", f"fixed_h{h}", [1] * 3) for h in (5, 25, 50))
    write_job(tmp_path, "click_bell", "pace", [1], policy={"name": "mine"})
    shutil.copytree(whole, tmp_path / "z-copy")
    (tmp_path / "z-copy" / "episodes.jsonl").write_text("nonsense\n")
    (torn / "job.json").write_text('{"format": 2,')
    (garbled / "episodes.jsonl").write_text("nonsense\n")
    assert main([str(tmp_path)]) == 0
    listing, *problems = capsys.readouterr().out.split("Left out: ")
    assert listing.startswith("2 jobs")
    assert "policy.name=mine" in listing
    for folder, problem in zip(sorted([torn, garbled, tmp_path / "z-copy"]), sorted(problems), strict=True):
        assert problem.startswith(str(folder))


def test_a_folder_that_is_missing_or_has_no_jobs_gets_one_line(tmp_path, capsys):
    assert main([str(tmp_path)]) == main([str(tmp_path / "missing")]) == 2
    empty, missing = capsys.readouterr().err.splitlines()
    assert empty.startswith("error: no jobs under")
    assert missing.endswith("does not exist")
