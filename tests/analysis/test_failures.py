"""The tables `failures` and `lost_scenes`."""

import shlex

import pytest

import analysis
from analysis import report
from tests.analysis.synthetic import INVALID, write_job


def label(folder, failure):
    path = folder / "episodes.jsonl"
    path.write_text(path.read_text().replace('"step_limit"', f'"step_limit","failure":"{failure}"'))


def test_each_task_counts_alike_and_older_records_are_unlabelled(tmp_path):
    label(write_job(tmp_path, "place_shoe", "pace", [0, 1, 1, 1]), "stalled")
    label(write_job(tmp_path, "click_bell", "pace", [0, INVALID]), "dropped")
    for task in "place_shoe", "click_bell":
        write_job(tmp_path, task, "fixed_h5", [1, 0])
    table = analysis.tables(analysis.load(tmp_path))["starter/failures"].set_index("rule")
    shares = table[["failed", "stalled", "dropped", "invalid_action", "unlabelled"]]
    assert shares.loc["pace"].tolist() == pytest.approx([62.5, 12.5, 25, 25, 0])
    assert shares.loc["fixed_h5"].tolist() == [50, 0, 0, 0, 50]


def test_a_lost_scene_names_the_copies_that_hold_it_and_the_page_shows_only_the_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    label(write_job(tmp_path / "my runs", "place_shoe", "pace", dict.fromkeys(range(1, 70), 0), asked=70), "misplaced")
    copy = write_job(tmp_path / "-more", "place_shoe", "pace", {0: 0}, asked=70)
    other = write_job(tmp_path / "my runs", "place_shoe", "fixed_h5", [1] * 69 + [0])
    lost = analysis.tables(analysis.load(tmp_path))["starter/lost_scenes"]
    assert lost["episode"].tolist() == list(range(69))
    assert lost.iloc[1][["failure", "lost_to"]].tolist() == ["misplaced", "fixed_h5"]
    assert shlex.split(lost["command"][0])[3:] == [f"./-more/{copy.name}", f"my runs/{other.name}", "0"]
    assert report.main([".", "--no-figures", "--out", str(tmp_path.with_name("lost"))]) == 0
    assert "first 60 of 69 rows" in (tmp_path.with_name("lost") / "starter/lost_scenes.md").read_text()
