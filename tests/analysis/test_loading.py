import csv

import pytest

from analysis import InputError, load, published, tables
from analysis.studies.published import tables as published_tables
from tests.analysis.synthetic import write_authors, write_job


def means(table):
    return table[table["task"] == "mean"].set_index("rule")["success"].round(1).to_dict()


def test_the_authors_layout_gives_the_papers_means(shared_data, tmp_path):
    with (shared_data / "pace-reference" / "success_50_tasks.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        for rule in "fixed_h5", "fixed_h25", "fixed_h50", "pace":
            assert published.success(row["task"], rule) == float(row[rule])
            wins = round(9 * float(row[rule]))
            for run in range(9):
                write_authors(tmp_path, run // 3, row["task"], rule, run % 3, [9 * i + run < wins for i in range(100)])
    found = tables(load(tmp_path))
    assert means(found["paper/main"]) == {"fixed_h5": 48.8, "fixed_h25": 57.8, "fixed_h50": 53.4, "pace": 64.2}
    assert set(found["success"]["episodes"]) == {900}
    assert found["paper/against_published"]["difference"].abs().max() < 0.06


def test_the_published_sweeps_are_typed_in_whole(shared_data):
    with (shared_data / "pace-reference" / "fixed_horizon_sweeps.csv").open() as file:
        expected = {
            (task, int(row["h"])): float(row[task]) for row in csv.DictReader(file) for task in row if task != "h"
        }
    sweeps = next(table.data for table in published_tables() if table.name == "sweeps").dropna(subset="horizon")
    assert sweeps.set_index(["task", "horizon"])["success"].to_dict() == pytest.approx(expected)


def test_an_incomplete_run_of_the_authors_is_flagged(tmp_path):
    write_authors(tmp_path, 0, "click_bell", "pace", 0, [1, 0], level="", status="failed")
    results = load(tmp_path)
    assert "Incomplete run: click_bell, pace, seed 0" in results.notes[0]
    assert not tables(results)["success"]["finished"].item()


def test_robotwins_result_files_are_read_and_never_paired(shared_data):
    folder = shared_data / "official-result-txt"
    found = tables(load(folder))
    expected = {path.parent.name: 100 * float(path.read_text().split()[-1]) for path in folder.glob("*/_result.txt")}
    assert found["success"].set_index("task")["success"].to_dict() == pytest.approx(expected)
    assert not any("differences" in name for name in found)


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"setup": "paper"}, "setup"),
        ({"policy": {"name": "openpi"}}, "policy.name"),
        ({"robotwin": {"revision": "abc", "stepping": "fast", "instruction_type": "unseen"}}, "robotwin.stepping"),
        (
            {"robotwin": {"revision": "abc", "stepping": "exact", "instruction_type": "seen"}},
            "robotwin.instruction_type",
        ),
        ({"checkpoint": {"weights": "retrained"}}, "checkpoint.weights"),
    ],
)
def test_jobs_that_differ_are_kept_apart_and_the_field_is_named(tmp_path, change, field):
    write_job(tmp_path, "click_bell", "pace", [1] * 8)
    write_job(tmp_path, "click_bell", "fixed_h5", [0] * 8, **change)
    results = load(tmp_path)
    assert field in results.notes[0]
    assert tables(results)["success"]["group"].nunique() == 2
    assert not any("differences" in name for name in tables(results))


def test_a_list_of_folders_loads_like_the_folders_one_by_one(tmp_path):
    folders = [write_job(tmp_path, "click_bell", rule, [1, 0]) for rule in ("pace", "fixed_h5", "fixed_h25")]
    assert set(load(folders[:2]).episodes()["rule"]) == {"pace", "fixed_h5"}
    assert load(folders[:2]).episodes().equals(load(*map(str, folders[:2])).episodes())


def test_means_and_differences_use_only_the_tasks_and_episodes_that_rules_share(tmp_path):
    write_job(tmp_path, "click_bell", "pace", [1, 1, 1, 0, 1, 1, 0, 0, 0, 0])
    write_job(tmp_path, "click_bell", "fixed_h5", {5: 0, 3: 0, 0: 1, 1: 0, 2: 1, 4: 0}, asked=10)
    write_job(tmp_path, "place_shoe", "pace", [1] * 10)
    found = tables(load(tmp_path))
    assert means(found["starter/main"]) == {"fixed_h5": 33.3, "pace": 50.0}
    (row,) = found["starter/differences"].itertuples()
    assert (row.episodes, row.difference, row.finished) == (6, 50, False)
    assert row.ci_low < 50 < row.ci_high


def test_a_line_still_being_written_is_passed_over_but_a_duplicate_is_an_error(tmp_path):
    folder = write_job(tmp_path, "click_bell", "pace", [1, 0, 1])
    path = folder / "episodes.jsonl"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines)[:-30])
    assert tables(load(tmp_path))["success"][["episodes", "finished"]].to_numpy().tolist() == [[2, False]]
    path.write_text("".join([*lines, lines[0].replace('"episode":0', '"episode":3')]))
    with pytest.raises(InputError, match="duplicate of scene"):
        load(tmp_path)
