"""What a report opens with."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import load, tables
from analysis.contents import build_sections
from analysis.report import main
from tests.analysis.synthetic import PACE, custom, disturbance, edit_episodes, latency, write_job

TASKS = ["adjust_bottle", "click_bell", "grab_roller", "place_shoe"]


def solved(count, episodes=20):
    return [index < count for index in range(episodes)]


def report(root, *options):
    assert main([str(root), "--out", str(root / "report"), *options]) == 0
    return root / "report"


def leaderboard(root):
    return build_sections(load(root), [])[0].tables[0]


@pytest.fixture
def runs(tmp_path):
    """Pushed, H = 10 is best over all four tasks. On the one task that has every side study, H = 25 is."""
    for task in TASKS:
        counts = {"fixed_h10": 16, "fixed_h25": 19 if task == TASKS[0] else 8, "pace": 12}
        for rule, count in counts.items():
            write_job(tmp_path, task, rule, solved(count), **disturbance("push"))
            write_job(tmp_path, task, rule, solved(20 if rule == "fixed_h25" else 18))
    for rule in "fixed_h25", "pace":
        write_job(tmp_path, TASKS[0], rule, solved(10), **disturbance("pose_noise"))
        write_job(tmp_path, TASKS[0], rule, solved(200, 300), policy={"name": "another"})
    return tmp_path


def test_the_report_opens_with_the_broadest_evidence(runs, capsys):
    page = (report(runs, "--no-figures") / "index.html").read_text()
    for text in capsys.readouterr().out.partition("fixed_h25  ")[0], page.partition("<table")[0]:
        assert "Under push, over 4 tasks, fixed_h10 has the highest success, 80.0%" in " ".join(text.split())
        assert "pose_noise" not in text
        assert "another" not in text


def test_each_rule_has_its_success_its_calls_and_its_difference_from_the_conditions_best_horizon(runs):
    board = tables(load(runs))["leaderboard"].set_index(["disturbance", "rule"])
    pushed = board.loc["push"]
    assert list(pushed.index) == ["fixed_h10", "pace", "fixed_h25"]
    assert list(pushed["success"]) == pytest.approx([80, 60, 53.75])
    assert list(pushed["difference"][1:]) == pytest.approx([-20, -26.25])
    assert list(pushed["verdict"][1:]) == ["lower", "lower"]
    assert pushed.loc["fixed_h10", "calls"] == pytest.approx(0.8 * 10 + 0.2 * 20)
    assert board.groupby("disturbance")["against"].first().to_dict() == {
        "none": "fixed_h25",
        "pose_noise": "fixed_h25",
        "push": "fixed_h10",
    }


@pytest.mark.parametrize("label", ["Mine", "fixed_h5"])
def test_a_rule_on_fewer_tasks_is_apart_and_narrows_no_mean(runs, label):
    def means(found):
        main = found["starter-1-push/main"].query("task == 'mean'")
        board = found["leaderboard"].query("disturbance == 'push'").drop_duplicates("rule")
        return [rows.set_index("rule")["success"].to_dict() for rows in (main, found["starter-1-push/cost"], board)]

    before = means(tables(load(runs)))
    write_job(runs, TASKS[1], label, solved(20), rule=custom() if label == "Mine" else None, **disturbance("push"))
    found = tables(load(runs), reference=label)
    assert means(found) == [before[0], before[1] | {label: 100}, before[2] | {label: 100}]
    row = found["leaderboard"].set_index("rule").loc[label]
    assert (row["tasks"], row["against"], row["difference"]) == (1, "fixed_h10", pytest.approx(20))


def test_a_block_apart_repeats_the_baseline_on_its_own_tasks(tmp_path):
    for task, count in zip(TASKS, (4, 20, 20, 20), strict=True):
        write_job(tmp_path, task, "fixed_h10", solved(count))
    write_job(tmp_path, TASKS[0], "pace", solved(10))
    rows = tables(load(tmp_path))["leaderboard"][["rule", "tasks", "success"]].round()
    assert rows.to_numpy().tolist() == [["fixed_h10", 4, 80], ["pace", 1, 50], ["fixed_h10", 1, 20]]


@pytest.mark.parametrize(
    ("jobs", "opening"),
    [
        ({"fixed_h5": (4, 4), "pace": (4, 10), "fixed_h10": (3, 18)}, "Over 3 tasks, fixed_h10 has the highest"),
        ({"fixed_h5": (2, 4), "pace": (4, 18), "fixed_h10": (2, 10)}, "Over 2 tasks, pace has the highest"),
    ],
)
def test_the_winner_is_found_on_the_tasks_of_the_best_horizon(tmp_path, capsys, jobs, opening):
    for rule, (tasks, count) in jobs.items():
        for task in TASKS[:tasks]:
            write_job(tmp_path, task, rule, solved(count))
    board = pd.read_csv(report(tmp_path, "--no-figures") / "leaderboard.csv")
    assert opening in " ".join(capsys.readouterr().out.split())
    assert set(board["against"]) == {"fixed_h10"}
    assert board.query("rule == 'pace'")["tasks"].max() == 4


def test_a_new_rule_on_one_task_meets_every_baseline_there(runs):
    write_job(runs, TASKS[0], "Mine", solved(20), rule=custom(), **disturbance("push"))
    found = tables(load(runs))
    board = found["leaderboard"]
    own = board[(board["group"] == "starter-1-push") & (board["tasks"] == 1)].set_index("rule")
    assert own["difference"].dropna().round(6).to_dict() == {"Mine": 20, "fixed_h25": 15, "pace": -20}
    paired = found["starter-1-push/differences"]
    assert set(paired["rule"]) == {"Mine"}
    assert {"fixed_h10", "fixed_h25", "pace"} <= set(paired["against"])


def test_a_rule_on_fewer_episodes_is_ranked_only_on_those(runs, capsys):
    for task in TASKS:  # the first episodes of fixed_h10, and the easiest
        write_job(runs, task, "Mine", solved(14, 14), rule=custom(), **disturbance("push"))
    out = report(runs, "--no-figures")
    board = pd.read_csv(out / "leaderboard.csv").query("disturbance == 'push'").set_index(["episodes", "rule"])
    assert list(board.loc[80].index) == ["fixed_h10", "pace", "fixed_h25"]
    assert board.loc[56, "success"].round().to_dict() == {"Mine": 100, "fixed_h10": 100, "pace": 86, "fixed_h25": 68}
    assert board.loc[(56, "fixed_h10"), "calls"] == 10
    printed = " ".join(capsys.readouterr().out.split())
    assert "Under push, over 4 tasks, fixed_h10 has the highest success, 80.0%" in printed
    assert "On 56 shared episodes, Mine is not significantly different from fixed_h10: +0.0" in printed
    assert "| episodes |" in (out / "leaderboard.md").read_text()


@given(st.lists(st.sets(st.integers(0, 5), min_size=1).map(lambda own: own | {0}), min_size=3, max_size=3))
@settings(max_examples=15, deadline=None, derandomize=True)
def test_a_difference_is_that_of_the_rates_beside_it(tmp_path_factory, played):
    folder = tmp_path_factory.mktemp("runs")
    for step, (label, episodes) in enumerate(zip(("fixed_h10", "pace", "Mine"), played, strict=True), start=2):
        outcomes = {index: index % step == 0 for index in episodes}
        write_job(folder, TASKS[0], label, outcomes, rule=custom() if label == "Mine" else None, asked=6)
    table = leaderboard(folder)
    assert set(table.data["rule"]) == {"fixed_h10", "pace", "Mine"}
    for part in table.parts:
        rows = part.data.set_index("rule")
        lead = rows["success"] - rows.loc["fixed_h10", "success"]
        assert rows["episodes"].nunique() == 1
        assert list(rows["difference"].fillna(0)) == pytest.approx(list(lead))


def test_the_figure_has_a_new_rule_that_ran_on_one_task(runs):
    write_job(runs, TASKS[0], "Mine", solved(20), rule=custom(), **disturbance("push"))
    table = leaderboard(runs)
    names = {axes.get_title("left"): {text.get_text() for text in axes.texts} for axes in table.drawings[0].draw().axes}
    assert names["Under push, on adjust_bottle"] == {"Mine", "fixed_h10", "fixed_h25", "pace"}
    assert "The rows with one task are on adjust_bottle." in table.caption
    write_job(runs, TASKS[1], "Other", solved(20), rule=custom(), **disturbance("push"))
    assert {"Mine", "Other"} < {
        text.get_text() for axes in leaderboard(runs).drawings[0].draw().axes for text in axes.texts
    }


def test_a_short_trial_of_a_horizon_shortens_no_other_rule(runs):
    for task in TASKS:
        write_job(runs, task, "fixed_h20", solved(14, 14), **disturbance("push"))
    board = leaderboard(runs).data.query("disturbance == 'push'")
    assert set(board["against"]) == {"fixed_h10"}
    assert list(board.query("episodes == 80")["rule"]) == ["fixed_h10", "pace", "fixed_h25"]


def test_a_rule_of_ones_own_cannot_take_a_baselines_label(tmp_path):
    write_job(tmp_path, TASKS[0], "pace", solved(10), minute=1)
    write_job(tmp_path, TASKS[0], "pace", solved(15), rule=custom(), minute=2)
    board = tables(load(tmp_path))["leaderboard"]
    assert board.set_index("rule")["success"].to_dict() == {"pace (yours)": 75, "pace": 50}


def test_an_option_that_was_not_given_is_called_the_default(tmp_path):
    for rule in custom(), custom(lead=5):
        write_job(tmp_path, TASKS[0], "Mine", solved(10), rule=rule)
    assert set(tables(load(tmp_path))["leaderboard"]["rule"]) == {"Mine (lead=default)", "Mine (lead=5)"}


def test_a_horizon_that_has_only_just_begun_is_not_the_baseline(tmp_path):
    write_job(tmp_path, TASKS[0], "fixed_h10", solved(16))
    write_job(tmp_path, TASKS[0], "fixed_h25", [1], asked=20)
    assert set(tables(load(tmp_path))["leaderboard"]["against"]) == {"fixed_h10"}


def test_a_rival_on_fewer_tasks_does_not_narrow_the_others(runs):
    for name, count in ("aac", 3), ("gripper", 1):
        for task in TASKS[:count]:
            write_job(runs, task, name, solved(10), rule={"name": name})
    rivals = tables(load(runs))["starter-1/rivals"].set_index("rule")["tasks"]
    assert rivals.to_dict() == {"fixed_h10": 3, "fixed_h25": 3, "pace": 3, "aac": 3, "gripper": 1}


def test_without_a_fixed_horizon_rules_are_set_against_the_reference(tmp_path):
    write_job(tmp_path, TASKS[0], "pace", solved(10))
    write_job(tmp_path, TASKS[0], "Mine", solved(15), rule=custom())
    row = tables(load(tmp_path))["leaderboard"].iloc[0]
    assert (row["rule"], row["against"], row["difference"]) == ("Mine", "pace", 25)
    assert "fixed horizon" not in (report(tmp_path, "--no-figures") / "leaderboard.md").read_text()


def test_a_reports_own_tables_are_not_taken_for_episodes(tmp_path):
    for seed in 0, 1:
        write_job(tmp_path, TASKS[0], "pace", solved(10), policy={"name": "starter", "seed": seed})
    assert (report(tmp_path, "--no-figures") / "starter-seeds/seeds.csv").exists()


def test_validation_jobs_leave_the_caption_of_the_training_seeds_alone(tmp_path):
    for seed, more in (0, {}), (1, {}), (0, {"split": "validation"}):
        write_job(tmp_path, TASKS[0], "pace", solved(10), policy={"name": "starter", "seed": seed}, **more)
    assert "Setup: starter. " in (report(tmp_path, "--no-figures") / "starter-seeds/seeds.md").read_text()
    assert not [note for note in load(tmp_path).notes if note.startswith("Left out")]


def test_cost_counts_what_the_policy_did(tmp_path):
    edit_episodes(write_job(tmp_path, TASKS[0], "fixed_h1", [1] * 6), calls=8, samples=8)
    write_job(tmp_path, TASKS[0], "fixed_h25", [1] * 6)
    write_job(tmp_path, TASKS[0], "fixed_h25", [1] * 6, **latency(5, "async"))
    found = tables(load(tmp_path), reference="fixed_h1")
    assert list(found["starter/cost"]["queries"]) == list(found["starter/cost"]["calls"]) == [8, 4]
    assert list(found["starter/cost"]["executed_horizon"]) == [1, 95 / 4]
    assert found["starter/cost_differences"].set_index("metric").loc["queries", "difference"] == 8 - 4
    assert list(found["leaderboard"]["calls"]) == [4, 8, 5]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"expert": "cpu", "stepping": "fast", "shader": "default"}, ["expert=cpu", "stepping=fast", "shader=default"]),
        ({"task_config": "demo_randomized", "instruction_type": "seen"}, ["demo_randomized", "type=seen"]),
        ({"expert": "scene file"}, ["scene file"]),
        ({"stepping": "upstream"}, []),
    ],
)
def test_every_departure_from_the_papers_protocol_is_in_the_caption(tmp_path, change, words):
    usual = {"expert": "curobo", "stepping": "exact", "shader": "rt", "task_config": "demo_clean"}
    write_job(tmp_path, TASKS[0], "pace", [1], setup="paper", robotwin=usual | change, policy={"name": "pi05"})
    out = report(tmp_path, "--no-figures")
    for name in "paper/main.md", "paper/against_published.md", "index.html":
        text = (out / name).read_text()
        assert all(word in text for word in words)
        assert words or "Departs" not in text


@pytest.mark.parametrize("source", ["published", "calibration.demos (50, 300 segments)"])
def test_other_thresholds_than_the_published_ones_are_named_beside_the_published_figures(tmp_path, source):
    write_job(tmp_path, TASKS[0], "pace", [1], rule=PACE, setup="paper", threshold={"source": source})
    text = (report(tmp_path, "--no-figures") / "paper/against_published.md").read_text()
    assert ("thresholds of pace are not the published ones" in text) == (source != "published")


def test_adding_a_calm_run_takes_no_figure_from_a_pushed_one(tmp_path):
    def figures():
        return {path.stem for path in report(tmp_path).glob("starter-push/*.png")}

    for rule in "fixed_h25", "pace":
        write_job(tmp_path, TASKS[0], rule, solved(10), **disturbance("push"))
    before = figures()
    for task in TASKS[:3]:
        write_job(tmp_path, task, "fixed_h25", solved(10))
    write_job(tmp_path, TASKS[0], "pace", solved(10))
    assert {"main", "differences"} < before == figures()


def test_a_large_report_draws_fewer_figures_of_its_narrow_groups_unless_asked(runs):
    def figures(**options):
        sections = build_sections(load(runs), [], **options)
        return {section.folder: {drawing.name for drawing in section.drawings} for section in sections}

    write_job(runs, TASKS[0], "pace", solved(10), **latency(5, "wait"))
    usual, everything = figures(), figures(all_figures=True)
    assert usual["starter-1-pose_noise"] == {"main", "differences"}
    assert {"cost_queries", "cost_smoothness", "horizons"} < everything["starter-1-pose_noise"]
    assert usual["starter-1-push"] == everything["starter-1-push"]


def test_a_coarse_sweep_is_not_drawn_on_many_tasks_and_gives_way_to_a_fine_one(tmp_path):
    tasks = [f"task{number}" for number in range(7)]
    for task in tasks:
        for horizon in 5, 10, 25, 50:
            write_job(tmp_path, task, f"fixed_h{horizon}", solved(horizon // 5))
    folder = report(tmp_path) / "starter"
    assert set(pd.read_csv(folder / "sweeps.csv")["task"]) == set(tasks)
    assert not (folder / "sweeps.png").exists()
    for horizon in range(11, 25):
        write_job(tmp_path, tasks[0], f"fixed_h{horizon}", solved(3))
    assert set(tables(load(tmp_path))["starter/sweeps"]["task"]) == {tasks[0]}


def test_episodes_have_every_field_of_their_records_and_their_conditions(tmp_path):
    write_job(tmp_path, TASKS[0], "fixed_h25", [1, 0], **disturbance("push"), **latency(5, "wait"))
    (tmp_path / "table.csv").write_text("task,rule,seed,success\nclick_bell,theirs,7,1\n")
    episodes = load(tmp_path, tmp_path / "table.csv").episodes()
    first = episodes.iloc[0]
    assert list(episodes["termination"][:2]) == ["success", "step_limit"]
    assert list(first[["disturbance", "latency_steps", "latency_mode"]]) == ["push", 5, "wait"]
    assert (first["instruction"], first["horizons"], first["events"][0]["tick"]) == ("do it", [25] * 4, 33)
    assert (first["scene"], first["scene_seed"], first["queries"], first["seconds"]) == (100_000, 100_000, 4, 1)
    assert (episodes["scene_seed"].iloc[2], pd.isna(episodes["termination"].iloc[2])) == (7, True)
