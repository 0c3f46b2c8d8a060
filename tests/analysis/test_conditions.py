"""Reports on jobs under disturbances and latency."""

import re

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from analysis import load, published, tables
from analysis.contents import build_sections
from analysis.render.canvas import render
from analysis.report import main
from analysis.stats import intervals as stats
from tests.analysis.synthetic import PACE, cells_of, custom, disturbance, latency, table_of, write_conditions, write_job


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("conditions")
    write_conditions(root, ["place_shoe"])
    return root


@pytest.fixture(scope="module")
def sections(runs):
    return {section.folder or section.title: section for section in build_sections(load(runs), [])}


def test_each_condition_is_a_group_with_a_readable_name_and_its_own_columns(sections):
    names = (
        sections["All jobs"]
        .tables[0]
        .data.fillna("")
        .groupby(["group", "disturbance", "latency_steps", "latency_mode"])
    )
    assert names.size().to_dict() == {
        ("starter", "none", 0, ""): 7,
        **{(f"starter-{name}", name, 0, ""): 5 for name in ("push", "pose_noise", "action_noise")},
        **{(f"starter-latency{steps}-wait", "none", steps, "wait"): 2 for steps in (5, 10)},
        **{(f"starter-latency{steps}-async", "none", steps, "async"): 4 for steps in (5, 10)},
    }
    assert "under push (distance=0.05, latest=39), our addition." in sections["starter-push"].caption
    assert {name for name, section in sections.items() if "our addition" not in section.caption} == {
        "starter",
        "All jobs",
    }


def test_strengths_versions_and_policies_are_told_apart(tmp_path):
    for minute, options in enumerate([{"code": "old"}, {}, {"distance": 0.1}]):
        write_job(tmp_path, "click_bell", "pace", [1], minute=minute, **disturbance("push", **options))
    write_job(tmp_path, "click_bell", "pace", [1], policy={"name": "mine"}, **disturbance("push"), **latency(5, "wait"))
    results = load(tmp_path)
    assert [group.name for group in results.groups] == [
        "starter-1-push-distance-0.05",
        "starter-1-push-distance-0.05-older",
        "starter-1-push-distance-0.1",
        "starter-2-push-latency5-wait",
    ]
    found = tables(results)
    assert len(found["starter-1-disturbances/disturbances"]) == 3
    assert found["starter-2-push-latency5-wait/disturbances"]["pushed"].item() == 100  # with nothing to compare it with


def test_a_rule_edited_between_conditions_is_not_followed_as_one(tmp_path):
    write_job(tmp_path, "click_bell", "Mine", [1] * 6, rule=custom("first"), minute=1)
    write_job(tmp_path, "click_bell", "Mine", [0] * 6, rule=custom("second"), minute=2, **disturbance("push"))
    write_job(tmp_path, "click_bell", "pace", [1] * 6)
    write_job(tmp_path, "click_bell", "pace", [1] * 6, rule=PACE | {"threshold": 0.2}, **disturbance("push"))
    table = build_sections(load(tmp_path), [])[1].tables[0]
    assert table.data.loc[table.data["rule"] == "Mine", "difference"].isna().tolist() == [True]
    assert "The calibration of pace differs" in table.note


def test_results_under_a_condition_never_stand_beside_the_published_ones(tmp_path):
    for task in published.tasks():
        for label, rule in ("pace", PACE), ("pace_raw", PACE | {"smoothing": False}):
            write_job(tmp_path, task, label, [1], rule=rule, setup="paper", **disturbance("push"))
    write_job(tmp_path, "click_bell", "pace", [1], setup="paper")
    write_job(tmp_path, "click_bell", "pace+rtc", [1], setup="paper", sampler={"name": "rtc"})
    found = tables(load(tmp_path))
    assert "paper-push/ablation" in found
    assert [name for name, table in found.items() if "published" in table] == ["paper/against_published"]
    assert set(found["paper/against_published"]["rule"]) == {"pace"}


def test_a_fixed_horizon_with_a_sampler_is_no_part_of_the_sweep(sections):
    assert "fixed_h50+rtc" not in set(table_of(sections["starter"], "sweeps").data["rule"])
    assert "fixed_h50+rtc" in set(table_of(sections["starter"], "main").data["rule"])


def test_the_latency_table_gives_success_and_time_and_each_curve_starts_at_no_latency(sections):
    table = sections["starter-latency"].tables[0]
    rows = table.data[table.data["rule"] == "pace"].fillna({"mode": ""}).set_index(["mode", "latency"])
    assert list(rows.index) == [("", 0), ("wait", 5), ("wait", 10), ("async", 5), ("async", 10)]
    assert list(rows["success"]) == pytest.approx([97.5, 97.5, 97.5, 72.5, 47.5])
    assert list(rows["difference"].iloc[1:]) == pytest.approx([0, 0, -25, -50])
    assert list(rows["time_to_success"]) == [
        95,
        95 + 5 * 5,
        95 + 5 * 10,
        95,
        95,
    ]  # the failures' 200 steps are left out
    figure = table.drawings[0].draw()
    names = [text.get_text().strip() for text in figure.legends[0].texts]
    assert names == ["waiting", "asynchronous", "asynchronous with rtc"]
    curves = sorted(list(line.get_ydata()) for line in figure.axes[1].lines)
    np.testing.assert_allclose(curves, [[97.5, 72.5, 47.5], [97.5, 92.5, 85], [97.5, 97.5, 97.5]])


def test_a_task_that_one_row_never_solved_is_left_out_of_every_time(tmp_path):
    for settings, solved in ({}, 1), (latency(5, "wait"), 0):
        write_job(tmp_path, "click_bell", "fixed_h25", [1] * 6, **settings)
        write_job(tmp_path, "place_shoe", "fixed_h25", [solved] * 6, **settings)
    write_job(tmp_path, "grab_roller", "fixed_h25", [0] * 6)
    table = build_sections(load(tmp_path), [])[1].tables[0]
    assert table.data[["success", "time_to_success"]].to_numpy().tolist() == [[100, 95], [50, 110]]
    assert "Times are over click_bell alone" in table.note


def test_conditions_that_share_no_task_or_have_no_success_still_get_a_page(tmp_path):
    write_job(tmp_path, "click_bell", "pace", [0] * 3, **latency(5, "wait"))
    write_job(tmp_path, "click_bell", "pace", [], asked=3, **latency(9, "wait"))
    write_job(tmp_path, "place_shoe", "pace", [0], asked=3, **latency(5, "async"))
    assert main([str(tmp_path), "--out", str(tmp_path / "report"), "--no-figures"]) == 0
    assert [path.name for path in tmp_path.glob("report/starter-latency/*.csv")] == ["latency_by_task.csv"]
    assert "no task in common" in (tmp_path / "report" / "index.html").read_text()


def test_the_interval_of_a_time_is_students_and_a_scenes_repeats_count_once():
    times = np.random.default_rng(0).gamma(9, 10, size=(2, 12))
    expected = scipy.stats.ttest_1samp(times[0], 0).confidence_interval()
    for scenes in stats.Scenes.of(times[0]), stats.Scenes.of(np.tile(times[0], 3), np.tile(range(12), 3)):
        assert (stats.mean([scenes]).low, stats.mean([scenes]).high) == pytest.approx(expected)
    both = stats.mean([stats.Scenes.of(times[0]), stats.Scenes.of(times[1, :7])])
    for end in both.low, both.high:  # where Welch's test of the sum is just significant
        assert scipy.stats.ttest_ind(times[0] - 2 * end, -times[1, :7], equal_var=False).pvalue == pytest.approx(0.05)
    assert np.isnan(stats.mean([stats.Scenes.of(times[0, :3])]).low)


@pytest.mark.parametrize(("chunk", "longest"), [(50, "fixed_h50"), (32, "fixed_h32")])
def test_a_clipped_horizon_says_how_it_ran_and_is_still_followed_across_latencies(tmp_path, chunk, longest):
    for horizon in 5, 10, 50:
        for settings in {}, latency(10, "async"):
            write_job(tmp_path, "click_bell", f"fixed_h{horizon}", [1] * 6, chunk=chunk, **settings)
    found = tables(results := load(tmp_path))
    cost = found["starter-latency10-async/cost"]
    assert list(cost["rule"]) == ["fixed_h5 (ran as 10)", "fixed_h10", f"{longest} (ran as {chunk - 10})"]
    assert list(cost["clipped"]) == [100, 0, 100]
    assert list(found["starter-latency10-async/sweeps"]["horizon"].dropna()) == [10, 10, chunk - 10]
    rows = found["starter-latency/latency"].query("rule == @longest")
    assert rows[["latency", "ran_as"]].fillna(0).to_numpy().tolist() == [[0, 0], [10, chunk - 10]]
    chosen = tables(results, reference="Short", rules=[longest, "fixed_h5=Short"])
    assert chosen["starter-latency10-async/differences"]["rule"][0] == "Short (ran as 10)"
    assert list(chosen["starter-latency/latency"]["rule"]).count("Short") == 2


def test_the_disturbance_table_gives_each_horizon_and_how_often_a_push_happened(sections):
    table = sections["starter-disturbances"].tables[0]
    rows = table.data.set_index(["disturbance", "rule"])
    assert list(rows.loc["push", "success"]) == pytest.approx([80, 80, 67.5, 37.5, 72.5])
    assert rows["pushed"].dropna().to_dict() == {("push", rule): 75 for rule in rows.loc["push"].index}
    push = table.drawings[0].draw().axes[3]
    assert push.get_title() == "push (in 75% of episodes)\n1 task"
    np.testing.assert_allclose(push.lines[1].get_xydata(), [[5, 80], [10, 80], [25, 67.5], [50, 37.5]])


def test_the_page_says_what_the_conditions_did_and_folds_each_group(runs, sections, tmp_path):
    (verdict,) = sections["starter-disturbances"].findings
    assert "by up to 62.5 points (fixed_h50 under push)" in verdict
    _, delayed = sections["starter-latency"].findings
    assert "97.5% waiting (145 ticks), 47.5% asynchronous (95 ticks), 85.0% asynchronous with rtc" in delayed
    assert main([str(runs), "--out", str(tmp_path), "--no-figures"]) == 0
    page = (tmp_path / "index.html").read_text()
    assert all(sentence in page.partition("Each experiment in full")[0] for sentence in (verdict, delayed))
    headings = ["Leaderboard", "Disturbances", "Latency", "Each experiment in full", "All jobs", "Terms"]
    assert re.findall("<h2>(.*?)<", page) == headings
    assert "<details><summary>starter-push <" in page
    assert len(pd.read_csv(tmp_path / "starter-push" / "main.csv")) == 10


def test_training_seeds_are_pooled_within_each_condition(tmp_path):
    for seed in 0, 1:
        for name, outcome in ("none", 1), ("push", 0):
            policy = {"name": "starter", "seed": seed}
            write_job(tmp_path, "click_bell", "pace", [outcome] * 6, policy=policy, **disturbance(name))
    found = tables(load(tmp_path))
    assert [found[f"{name}/seeds"]["success"][0] for name in ("starter-seeds", "starter-push-seeds")] == [100, 0]


def test_extra_samples_count_in_the_costs_and_are_shown_only_where_there_are_some(tmp_path, sections):
    write_job(tmp_path, "click_bell", "pace", [1] * 6)
    write_job(tmp_path, "click_bell", "aac", [1] * 6, rule={"name": "aac", "samples": 20})
    board, section, _ = build_sections(load(tmp_path), [])
    for table in board.tables[0], table_of(section, "cost"):
        assert (cells_of(table)["calls"], cells_of(table)["samples"]) == (["6.0", "6.0"], ["6.0", "120.0"])
    differences = table_of(section, "cost_differences").data.set_index("metric")["difference"]
    assert (differences["queries"], differences["samples"]) == (0, -114)
    bars = table_of(section, "cost").drawings[0].draw().axes[2].collections[0]
    assert [end[0] for _, end in bars.get_segments()] == [6, 120]
    assert not {"samples", "clipped", "queries"} & set(cells_of(table_of(sections["starter"], "cost")))


@pytest.mark.filterwarnings("error")
def test_a_sweep_that_has_just_begun_can_be_drawn(tmp_path):
    write_job(tmp_path, "click_bell", "pace", [0], asked=9, **latency(5, "wait"))
    guided = {"sampler": {"name": "rtc"}, **latency(5, "async")}
    write_job(tmp_path, "click_bell", "pace+rtc", [1, 0], asked=9, **guided)
    write_job(tmp_path, "click_bell", "pace", [0], asked=9, **latency(5, "wait"), **disturbance("push"))
    sections = build_sections(load(tmp_path), [])
    assert [section.folder for section in sections[1:3]] == ["starter-latency5-wait-disturbances", "starter-latency"]
    assert all("0.0%" in (found := " ".join(sections[index].findings)) and "†" in found for index in (0, 2))
    for section in sections[:3]:
        assert render(section.drawings[0].draw(), "", "")[0].startswith(b"\x89PNG")


def test_a_rule_on_few_tasks_under_one_disturbance_does_not_narrow_the_means(tmp_path):
    for task in "click_bell", "place_shoe":
        for name in "none", "push":
            write_job(tmp_path, task, "pace", [1, 0], **disturbance(name))
    write_job(tmp_path, "click_bell", "fixed_h5", [1, 0], **disturbance("push"))
    found = tables(load(tmp_path))
    means = found["starter-disturbances/disturbances"]
    assert (list(means["rule"]), list(means["tasks"])) == (["pace", "pace"], [2, 2])
    assert "fixed_h5" in set(found["starter-disturbances/disturbances_by_task"]["rule"])


def test_a_disturbance_on_few_tasks_does_not_narrow_the_others(tmp_path):
    for task, solved in ("click_bell", 1), ("place_shoe", 0):
        for name in "none", "push":
            write_job(tmp_path, task, "pace", [solved] * 6, **disturbance(name))
    write_job(tmp_path, "click_bell", "pace", [1, 1, 0] * 2, **disturbance("pose_noise"))
    rows = tables(load(tmp_path))["starter-disturbances/disturbances"].set_index("disturbance")
    assert rows[["tasks", "success"]].round().T.to_dict("list") == {
        "none": [2, 50],
        "pose_noise": [1, 67],
        "push": [2, 50],
    }
    assert rows.loc["pose_noise", "difference"] == pytest.approx(-100 / 3)
