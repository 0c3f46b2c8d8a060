"""Comparisons whose own results decided how many episodes ran."""

import numpy as np
import pytest

from analysis import InputError, load, tables
from analysis.report import main
from records.sequential import Comparison
from tests.analysis.synthetic import custom, disturbance, write_job


def until(episodes, level=0.05, **more):
    return {"until": {"reference": "pace", "margin": 2.0, "level": level, "episodes": episodes, **more}}


def write_pair(root, task, wins, episodes, **options):
    """PACE solves every scene, and H = 25 all but the first `wins`."""
    write_job(root, task, "pace", [1] * episodes, **options)
    write_job(root, task, "fixed_h25", np.arange(episodes) >= wins, **options)


def stopping_interval(tasks, wins, episodes, level=0.05):
    comparison = Comparison(level)
    for index in range(episodes):
        comparison.add_round([int(index < wins)] * tasks)
    return [100 * comparison.estimate().low, 100 * comparison.estimate().high]


@pytest.mark.parametrize("listed", [{}, {"tasks": ["extra"]}])
def test_one_short_stopped_task_does_not_cut_the_others_to_its_length(tmp_path, listed):
    for number in range(25):
        write_pair(tmp_path, f"task{number}", number % 3, 30)
    (before,) = tables(load(tmp_path))["starter/differences"].itertuples()
    write_pair(tmp_path, "extra", 1, 5, **until(5, **listed))
    found = tables(load(tmp_path))
    plain, stopped = found["starter/differences"].itertuples()
    assert (plain.tasks, plain.episodes, plain.ci_low, plain.ci_high) == (25, 750, before.ci_low, before.ci_high)
    assert (stopped.against, stopped.episodes, stopped.stopped) == ("fixed_h25 (on extra)", 5, True)
    assert main([str(tmp_path), "--out", str(tmp_path / "report"), "--no-figures"]) == 0
    assert "only some of the tasks for pace (25 of 26)" in (tmp_path / "report/leaderboard.md").read_text()


def test_a_stopped_row_counts_the_episodes_that_it_uses_on_all_its_sweeps_tasks(tmp_path):
    write_pair(tmp_path, "pilot", 3, 30)  # it had enough episodes before the sweep began
    write_pair(tmp_path, "other", 3, 10, **until(10, tasks=["other", "pilot"]))
    (row,) = tables(load(tmp_path))["starter/differences"].itertuples()
    assert (row.tasks, row.episodes, row.difference) == (2, 20, pytest.approx(30))
    assert [row.ci_low, row.ci_high] == pytest.approx(stopping_interval(2, 3, 10))


def test_a_verdict_is_reached_at_the_sweeps_level_in_every_table(tmp_path, capsys):
    write_pair(tmp_path, "click_bell", 9, 10, **until(10, level=0.025))
    found = tables(load(tmp_path))
    for name in "starter/differences", "starter/differences_by_task":
        row = found[name].iloc[0]
        assert row["p"] < 0.05 <= row["p_holm"]
        assert row["verdict"] == "undecided"
    assert found["leaderboard"].set_index("rule").loc["pace", "verdict"] == "undecided"
    assert main([str(tmp_path), "--out", str(tmp_path / "report"), "--no-figures"]) == 0
    assert "pace is not significantly different from fixed_h25" in " ".join(capsys.readouterr().out.split())


def test_differences_over_seeds_and_across_conditions_have_the_stopping_interval(tmp_path):
    for seed in 0, 1:
        write_pair(tmp_path, "click_bell", 4, 20, policy={"name": "starter", "seed": seed}, **until(20))
    pushed = {"policy": {"name": "starter", "seed": 0}, **disturbance("push"), **until(20)}
    write_job(tmp_path, "click_bell", "pace", np.arange(20) >= 4, **pushed)
    found, (low, high) = tables(load(tmp_path)), stopping_interval(1, 4, 20)
    assert list(found["starter-seeds/seeds_differences"].loc[0, ["ci_low", "ci_high"]]) == pytest.approx([low, high])
    across = found["starter-disturbances/disturbances"].iloc[-1]
    assert list(across[["difference_low", "difference_high"]]) == pytest.approx([-high, -low])


def test_a_stopped_comparison_with_no_whole_round_claims_nothing(tmp_path):
    write_job(tmp_path, "click_bell", "pace", {1: 1}, asked=5, **until(5))
    write_job(tmp_path, "click_bell", "fixed_h25", {1: 0}, asked=5, **until(5))
    (row,) = tables(load(tmp_path))["starter/differences"].itertuples()
    assert (row.episodes, row.ci_low, row.ci_high, row.verdict) == (0, -100, 100, "undecided")


def test_damaged_terms_of_a_stop_are_refused(tmp_path):
    write_pair(tmp_path, "click_bell", 4, 20, **until(20, level=7))
    with pytest.raises(InputError, match=r"damaged provenance\.until"):
        load(tmp_path)


def test_comparisons_that_the_sweep_did_not_make_are_corrected_for_each_other(tmp_path):
    write_job(tmp_path, "click_bell", "Mine", [1] * 30, rule=custom(), **until(30))
    for rule in "pace", "fixed_h5", "fixed_h10", "fixed_h25":
        write_job(tmp_path, "click_bell", rule, [0, 0, 1] * 10, **(until(30) if rule == "pace" else {}))
    rows = tables(load(tmp_path))["starter/differences"].set_index("against")
    assert rows.loc["pace", "p_holm"] == pytest.approx(rows.loc["pace", "p"])
    assert rows.loc["fixed_h10", "p_holm"] >= 4 * rows.loc["fixed_h10", "p"] > 0
