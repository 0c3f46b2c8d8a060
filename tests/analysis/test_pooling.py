"""What stands behind a label, and what may share a column or a mean."""

import pandas as pd
import pytest

from analysis import load, published, tables
from analysis.report import main
from tests.analysis.synthetic import INVALID, PACE, as_format_1, custom, disturbance, write_job

TASKS = ["click_bell", "grab_roller", "place_shoe"]


def labels(root):
    return set(tables(load(root))["success"][["task", "rule"]].itertuples(index=False, name=None))


def test_invalid_actions_are_counted_wherever_a_rate_is_shown(tmp_path, capsys):
    for task in TASKS[:2]:
        write_job(tmp_path, task, "pace", [INVALID] * 3 + [1] * 5)
        write_job(tmp_path, task, "matched", [1] * 8, rule={"name": "matched", "horizon": 20})
        for horizon in 5, 25:
            write_job(tmp_path, task, f"fixed_h{horizon}", [1] * 8)
    out = tmp_path / "report"
    assert main([str(tmp_path), "--out", str(out), "--no-figures"]) == 0
    assert pd.read_csv(out / "success.csv").groupby("rule")["invalid"].sum().to_dict() == {
        "fixed_h5": 0,
        "fixed_h25": 0,
        "matched": 0,
        "pace": 6,
    }
    rated = [path for path in out.rglob("*.csv") if {"success", "difference"} & set(pd.read_csv(path))]
    assert {"main", "cost", "sweeps", "matched", "differences", "jobs"} < {path.stem for path in rated}
    for path in rated:
        assert all(" invalid)" in path.with_suffix(suffix).read_text() for suffix in (".md", ".tex")), path
    assert "(6 invalid)" in capsys.readouterr().out
    assert "(6 invalid)" in (out / "index.html").read_text().partition("</table>")[0]


def test_no_label_claims_a_horizon_longer_than_the_chunks(tmp_path):
    for horizon, episodes in (10, 6), (40, 8), (50, 6):
        write_job(tmp_path, "click_bell", f"fixed_h{horizon}", [1] * episodes, chunk=32)
    results = load(tmp_path)
    found = tables(results)
    assert list(found["success"]["rule"]) == ["fixed_h10", "fixed_h32", "fixed_h32 (superseded)"]
    assert found["starter/sweeps"][["horizon", "episodes"]].to_numpy().tolist() == [[10, 6], [32, 8]]
    assert found["starter/differences"][["rule", "against"]].to_numpy().tolist() == [["fixed_h32", "fixed_h10"]]
    assert any("fixed_h50 is shown as fixed_h32" in note for note in results.notes)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (custom(tol=0.1), custom(tol=0.2), ["Mine (tol=0.1)", "Mine (tol=0.2)"]),
        (custom("old"), custom("new"), ["Mine (older)", "Mine"]),
        (custom("old"), custom("new", tol=0.2), ["Mine (older)", "Mine"]),
    ],
)
def test_one_name_with_other_options_or_code_on_two_tasks_is_two_rules(tmp_path, first, second, expected):
    write_job(tmp_path, TASKS[1], "Mine", [0] * 4, rule=second, minute=2)
    write_job(tmp_path, TASKS[0], "Mine", [1] * 4, rule=first, minute=1)
    assert labels(tmp_path) == set(zip(TASKS, expected, strict=False))
    assert 50 not in set(tables(load(tmp_path))["starter/main"]["success"])


def test_what_a_record_calls_its_tasks_own_is_pooled(tmp_path):
    for task in TASKS:
        own = {"per_task": ["rule.options.file", "robotwin.task_code"], "robotwin": {"task_code": task}}
        write_job(tmp_path, task, "Mine", [1, 0], rule=custom(file=f"{task}.json"), **own)
    assert list(tables(load(tmp_path))["starter/main"]["task"]) == [*TASKS, "mean"]


def test_a_sampler_is_part_of_the_rule_and_an_unknown_section_separates_groups(tmp_path):
    write_job(tmp_path, "click_bell", "pace", [1, 0])
    write_job(tmp_path, "click_bell", "rtc+pace", [1, 0], sampler={"name": "rtc"})
    write_job(tmp_path, "click_bell", "pace", [1, 0], latency={"steps": 5})
    assert [list(group.by_rule) for group in load(tmp_path).groups] == [["pace", "rtc+pace"], ["pace"]]


def test_a_recalibrated_rule_keeps_the_plain_label(tmp_path):
    for minute, threshold in (2, 0.05), (1, 0.06):
        write_job(tmp_path, "click_bell", "pace", [minute - 1], rule=PACE | {"threshold": threshold}, minute=minute)
    assert tables(load(tmp_path))["success"].set_index("rule")["success"].to_dict() == {"pace": 100, "pace (older)": 0}


@pytest.mark.parametrize(
    ("old", "new", "mark"), [(custom("old"), custom("new"), "older"), (PACE, PACE | {"threshold": 1}, "superseded")]
)
def test_the_follower_of_an_outdated_leader_loses_the_plain_label(tmp_path, old, new, mark):
    follows = {"job": write_job(tmp_path, "click_bell", "led", [1], rule=old, minute=1).name, "rule": "led"}
    write_job(tmp_path, "click_bell", "matched", [1], rule={"name": "matched", "horizon": 9}, follows=follows, minute=2)
    write_job(tmp_path, "click_bell", "led", [1], rule=new, minute=3)
    assert {rule for _, rule in labels(tmp_path)} == {"led", "led (older)", f"matched ({mark})"}


@pytest.mark.parametrize("count", [7, 12])
def test_the_main_table_has_every_rule_or_says_where_the_others_are(tmp_path, capsys, count):
    for number in range(count):
        write_job(tmp_path, "click_bell", f"rule{number}", [1, 0], rule={"name": f"rule{number}"})
    assert main([str(tmp_path), "--out", str(tmp_path / "report"), "--no-figures"]) == 0
    assert pd.read_csv(tmp_path / "report/starter/main.csv")["rule"].nunique() == min(count, 8)
    caption = (tmp_path / "report/starter/main.md").read_text()
    assert ("jobs has 4 more rules: rule7, rule8, rule9 and rule10" in caption) == (count > 8)
    assert count <= 8 or len(pd.read_csv(tmp_path / "report/starter/rivals.csv")) == count


def test_the_six_tasks_are_shown_once_all_six_have_run(tmp_path):
    for task in published.six_tasks():
        assert not list(tmp_path.iterdir()) or "starter/six_tasks" not in tables(load(tmp_path))
        write_job(tmp_path, task, "pace", [1, 0])
    assert len(tables(load(tmp_path))["starter/six_tasks"]) == 7


@pytest.mark.parametrize("format_1", [False, True])
def test_the_follower_of_the_longest_leader_stands(tmp_path, format_1):
    for task in TASKS[:2]:
        leader = write_job(tmp_path, task, "pace", [1] * 50)
        write_job(tmp_path, task, "gripper", [1] * 50, rule={"name": "gripper"})
        for minute, episodes in enumerate([50, 20]):  # the shorter is the newer, so age cannot decide
            follows = {"job": leader.name} | ({} if format_1 else {"rule": "pace", "episodes": episodes})
            rule, outcomes = {"name": "shuffled", "counts": [[10, episodes]]}, [episodes == 50] * episodes
            folder = write_job(tmp_path, task, "shuffled", outcomes, rule=rule, follows=follows, minute=minute)
            if format_1:
                as_format_1(folder)
    write_job(tmp_path, TASKS[2], "pace", [1] * 50)
    rivals = tables(load(tmp_path))["starter/rivals"]
    assert rivals[["rule", "tasks", "success"]].to_numpy().tolist() == [
        [rule, 2, 100] for rule in ("pace", "gripper", "shuffled")
    ]


@pytest.mark.parametrize("format_1", [False, True])
def test_followers_of_two_leaders_both_appear_at_one_horizon(tmp_path, format_1):
    rules = {"": PACE, "_rho10": PACE | {"percentile": 10.0}}
    leaders = {tag: write_job(tmp_path, "click_bell", f"pace{tag}", [1, 0], rule=rule) for tag, rule in rules.items()}
    matched = {"name": "matched", "horizon": 20}
    if format_1:  # one job, with the first label and the second leader
        follows = {"job": leaders[""].name}
        as_format_1(write_job(tmp_path, "click_bell", "matched_rho10", [1, 1], rule=matched, follows=follows))
    for tag in () if format_1 else rules:
        follows = {"job": leaders[tag].name, "rule": f"pace{tag}", "episodes": 2}
        rule = matched | {"follows": rules[tag]}
        write_job(tmp_path, "click_bell", f"matched{tag}", [1, 1], rule=rule, follows=follows)
    found = tables(load(tmp_path))["starter/matched"]
    assert sorted(found["rule"]) == ["matched", "matched_rho10", "pace", "pace_rho10"]


@pytest.mark.parametrize(
    ("names", "minutes", "sizes"),
    [
        (("a", "b"), ((1, 9, 3), (2, 4, 8)), [3, 3]),  # by name, whatever the order
        ((None, None), ((1, 3, 5), (2, 4, 6)), [3, 3]),
        (("same", "same"), ((1, 2, 3), (30, 31, 32)), [3, 3]),
        (("same", "same"), ((1, 2, 3), (30,)), [3, 1]),  # one task was retrained
        ((None, None), ((1,), (31, 30, 32)), [3, 1]),  # a trial on one task came first
    ],
)
def test_two_sets_of_checkpoints_are_two_groups(tmp_path, names, minutes, sizes):
    for which, (name, begun) in enumerate(zip(names, minutes, strict=True)):
        for task, minute in zip(TASKS, begun, strict=False):
            checkpoint = {"weights": f"{task}-{which}"}
            write_job(tmp_path, task, "pace", [which] * 4, checkpoint=checkpoint, checkpoint_set=name, minute=minute)
    results = load(tmp_path)
    assert [len(group.runs) for group in results.groups] == sizes
    assert {frozenset(run.success for run in group.runs) for group in results.groups} == {
        frozenset({0}),
        frozenset({1}),
    }
    assert any("order in which their jobs began" in note for note in results.notes) == (names[0] == names[1])


def test_checkpoints_from_one_folder_per_task_are_one_group(tmp_path):
    for task in TASKS:
        write_job(tmp_path, task, "pace", [1, 0], checkpoint_set=task)
    assert len(load(tmp_path).groups) == 1


def test_training_seeds_are_pooled_with_an_interval_that_covers_their_spread(tmp_path):
    for seed, wins in enumerate([40, 60, 80]):
        trained = {"policy": {"name": "starter", "seed": seed}, "checkpoint": {"weights": seed}}
        write_job(tmp_path, "click_bell", "pace", [episode < wins for episode in range(100)], **trained)
        write_job(tmp_path, "click_bell", "fixed_h5", [episode < 40 for episode in range(100)], **trained)
    write_job(tmp_path, "click_bell", "pace", [0] * 100, policy={"name": "starter", "seed": 3, "train_steps": 1})
    found = tables(load(tmp_path))
    row = found["starter-seeds/seeds"].set_index(["task", "rule"]).loc["mean", "pace"]
    assert (row["seeds"], row["success"]) == (3, pytest.approx(60))
    assert 9 < row["ci_low"] < 60 - 4.303 * 20 / 3**0.5  # a little wider than Student's interval on three runs
    (paired,) = found["starter-seeds/seeds_differences"].itertuples()
    assert paired.ci_low < 0 < paired.difference == pytest.approx(20)
    assert sum(name.endswith("/main") for name in found) == 4


def test_further_training_seeds_leave_the_first_its_plain_name(tmp_path):
    for seed in 0, 7:
        write_job(tmp_path, "click_bell", "pace", [1, 0], policy={"name": "starter", "seed": seed})
    assert [group.name for group in load(tmp_path).groups] == ["starter", "starter-seed7"]


def test_a_horizon_on_every_task_is_in_the_main_table_however_many_ran_on_one(tmp_path):
    everywhere = ["fixed_h5", "fixed_h10", "fixed_h25", "fixed_h50", "pace"]
    for rule in everywhere:
        for task in TASKS[:2]:
            write_job(tmp_path, task, rule, [1, 0])
    for horizon in range(30, 36):
        write_job(tmp_path, TASKS[0], f"fixed_h{horizon}", [1, 0])
    assert list(tables(load(tmp_path))["starter/main"]["rule"].unique()) == everywhere


@pytest.mark.parametrize(("kept", "abandoned"), [(custom("first"), custom("edit")), (PACE, PACE | {"threshold": 1})])
def test_the_version_swept_last_has_the_plain_label(tmp_path, kept, abandoned):
    write_job(tmp_path, "click_bell", "rule", [1], rule=kept, minute=1, swept=3)
    write_job(tmp_path, "click_bell", "rule", [0], rule=abandoned, minute=2, swept=2)
    assert tables(load(tmp_path))["success"].set_index("rule")["success"].to_dict() == {"rule": 100, "rule (older)": 0}


def test_the_disturbance_swept_last_has_the_plain_name(tmp_path):
    write_job(tmp_path, "click_bell", "pace", [1], minute=1, swept=3, **disturbance("push", code="first"))
    write_job(tmp_path, "click_bell", "pace", [0], minute=2, swept=2, **disturbance("push", code="edit"))
    found = tables(load(tmp_path))["success"].set_index("disturbance")["success"].to_dict()
    assert found == {"push": 100, "push (older)": 0}
