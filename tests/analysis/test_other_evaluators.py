import pandas as pd
import pytest

from analysis import InputError, load, read_trials, tables
from analysis.report import main
from tests.analysis.synthetic import write_authors, write_job

EPISODES = "task,setting,method,episode_index,episode_seed,success\n" + "".join(
    f"click_bell,demo_clean,{method},{index},{9300000 + index},{int(index >= failures)}\n"
    for method, failures in (("base", 9), ("other", 2))
    for index in range(20)
)


def write_result(root, rate, name="_result.txt", videos=(), policy="mine", task="click_bell", checkpoint="ckpt", day=1):
    time = f"2026-01-0{day} 00:00:00"
    folder = root / "eval_result" / task / policy / "demo_clean" / checkpoint / time
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"Timestamp: {time}\n\nInstruction Type: unseen\n\n{rate}")
    for index in videos:
        (folder / f"episode{index}.mp4").touch()
    return folder


def test_the_videos_beside_a_result_give_its_episodes(tmp_path):
    write_result(tmp_path, 0.6, videos=range(5))
    (row,) = tables(load(tmp_path))["success"].round(1).itertuples()
    assert (row.successes, row.episodes, row.ci_low, row.ci_high, row.assumed) == (3, 5, 23.1, 88.2, False)


@pytest.mark.parametrize("videos", [(), (0, 10, 20, 30, 40), (0, 1, 2)])
def test_an_assumed_count_is_marked_and_an_option_changes_it(tmp_path, videos):
    write_result(tmp_path, 0.6, videos=videos)
    for option, count in ([], 100), (["--assume-episodes", "20"], 20):
        assert main([str(tmp_path), "--out", str(tmp_path / "report"), "--no-figures", *option]) == 0
        assert pd.read_csv(tmp_path / "report/success.csv")["episodes"].item() == count
        table = (tmp_path / "report/robotwin/main.md").read_text()
        assert "]‡" in table
        assert "episodes is assumed" in table
    with pytest.raises(InputError, match="not a fraction of 7 episodes; give their number with --assume-episodes"):
        load(tmp_path, assume_episodes=7)


def test_a_forks_result_files_are_read_apart_or_listed_as_left_out(tmp_path):
    write_result(tmp_path, 0.4, policy="stock")
    for name, rate in ("_result_clean.txt", 0.9), ("_result_random.txt", 0.2), ("_result_notes.txt", "to do"):
        write_result(tmp_path, rate, name, policy="fork")
    results = load(tmp_path)
    assert sorted(tables(results)["success"]["successes"]) == [20, 40, 90]
    assert len(results.groups) == 3
    assert any(note.startswith("Left out") and "_result_notes.txt" in note for note in results.notes)


@pytest.mark.parametrize("second_day", [1, 2])
def test_two_trees_of_one_task_are_kept_apart(tmp_path, second_day):
    write_result(tmp_path / "h5", 0.2)
    write_result(tmp_path / "h50", 0.8, day=second_day)
    for results in load(tmp_path / "h5", tmp_path / "h50"), load(tmp_path):
        assert [group.differs for group in results.groups] == ["folder=h5", "folder=h50"]
        assert list(tables(results)["success"]["success"]) == pytest.approx([20, 80])


@pytest.mark.parametrize("last", ["h{h}", "2026-01-01 10:00:{h:02}_h{h}", "h{h}_20260101_1000{h:02}"])
def test_a_last_folder_that_says_more_than_a_time_keeps_results_apart(tmp_path, last):
    for horizon, rate in (5, 0.2), (50, 0.8):
        folder = write_result(tmp_path, rate)
        folder.rename(folder.with_name(last.format(h=horizon)))
    assert sorted(tables(load(tmp_path))["success"]["successes"]) == [20, 80]


def test_whatever_is_joined_is_named_in_a_note(tmp_path):
    write_result(tmp_path / "first", 0.2)
    write_result(tmp_path / "first", 0.4, day=2)
    write_result(tmp_path / "second", 0.8, task="place_shoe")
    results = load(tmp_path)
    assert len(results.groups) == 1
    assert "first and second share no task" in " ".join(results.notes)
    assert "count as repeats, on click_bell" in " ".join(results.notes)


@pytest.mark.parametrize(
    ("top", "checkpoint"),
    [
        ("eval_result", "run/{step}"),
        ("eval_result", "{task}/{step}"),
        ("eval_result", "lift_pot/a/b/c/{step}"),
        ("renamed", "a/b/c/{step}"),
    ],
)
def test_a_checkpoint_may_lie_in_several_folders(tmp_path, checkpoint, top):
    root = tmp_path / "open_laptop"
    for step, gain in (20000, 0), (30000, 0.1):
        for day, (task, rate) in enumerate({"place_shoe": 0.3, "click_bell": 0.5}.items(), 1):
            write_result(root, rate + gain, task=task, checkpoint=checkpoint.format(task=task, step=step), day=day)
    (root / "eval_result").rename(root / top)
    results = load(tmp_path)
    assert all("policy mine " in group.caption for group in results.groups)
    mains = [tables(results)[f"{group.name}/main"].set_index("task")["success"] for group in results.groups]
    assert [list(main.index) for main in mains] == [["click_bell", "place_shoe", "mean"]] * 2
    assert [main["mean"] for main in mains] == pytest.approx([40, 50])


def test_a_result_of_batch_mode_is_read_and_a_forks_own_line_keeps_results_apart(tmp_path):
    write_result(tmp_path, "Batch Workers: 4\nSkipped Seeds: 3\n0.35", videos=range(20))
    write_result(tmp_path, "Batch Workers: 2\nSkipped Seeds: 0\n0.5", task="place_shoe")
    results = load(tmp_path)
    row = tables(results)["success"].round(1).iloc[0]
    assert (len(results.groups), row.success, row.ci_low, row.ci_high) == (1, 35.0, 18.1, 56.7)
    write_result(tmp_path, "Horizon: 5\n0.9", day=2)
    assert load(tmp_path).groups[1].differs == "result.Horizon=5"


@pytest.mark.parametrize("ending", ["", "0.2\n0.4", "Horizon: 5\nHorizon: 6\n0.2"])
def test_a_result_without_one_rate_is_refused(tmp_path, ending):
    write_result(tmp_path, ending)
    with pytest.raises(InputError, match="a success fraction"):
        load(tmp_path)


@pytest.mark.parametrize(("config", "policy"), [(None, "not recorded"), ("pi0_fast_{}", "pi0_fast")])
def test_the_authors_layout_is_captioned_by_what_its_files_say(tmp_path, config, policy):
    for task in "click_bell", "place_shoe":
        server = {"server_metadata": {"config": config.format(task)}} if config else {}
        write_authors(tmp_path, 0, task, "pace", 0, [1, 0], checkpoint_id=task, threshold=len(task) + 0.5, **server)
    (group,) = load(tmp_path).groups
    assert group.caption == f"Setup: the evaluator of PACE's authors, policy {policy}."


def test_the_authors_fixed_horizon_is_no_longer_than_their_chunks(tmp_path):
    write_authors(tmp_path, 0, "click_bell", "fixed_h50", 0, [1, 0], prediction_horizon=32)
    assert tables(load(tmp_path))["success"]["rule"].item() == "fixed_h32"


@pytest.mark.parametrize(
    "text",
    [
        EPISODES,
        "Results\n\n" + EPISODES.replace(",", ";").replace("_seed", " Seed"),
        EPISODES.replace(",1\n", ".0,True\n").replace(",0\n", ",False\n"),
        EPISODES.replace("9300004", "9.300004E+06", 1).replace("9300005", '"9,300,005"', 1),
        "".join([EPISODES.splitlines(True)[0], *reversed(EPISODES.splitlines(True)[1:])]),
    ],
)
def test_an_episode_table_is_read_and_paired_by_seed(tmp_path, text):
    (tmp_path / "episodes.csv").write_text(text)
    (row,) = tables(load(tmp_path / "episodes.csv"))["table/differences"].itertuples()
    assert (row.rule, row.against, row.episodes, row.difference) == ("other", "base", 20, pytest.approx(35))
    assert row.p == pytest.approx(2 / 2**7)


def test_an_episode_tables_settings_are_kept_apart_and_unread_columns_are_named(tmp_path):
    (tmp_path / "episodes.csv").write_text(EPISODES + EPISODES.replace("demo_clean", "demo_randomized"))
    results = load(tmp_path / "episodes.csv")
    assert [group.differs for group in results.groups] == ["setting=demo_clean", "setting=demo_randomized"]
    assert "not read: episode_index" in results.notes[0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("9300001", "9300000", "rows 2 and 3 both have seed 9300000"),
        ("9300001", "9.3E+06", "row 3 has scene_seed '9.3e"),
        ("episode_seed", "luck", "column scene_seed or episode_seed or seed"),
        ("demo_clean", "", "row 2 has no setting"),
    ],
)
def test_an_ambiguous_episode_table_gets_its_cause(tmp_path, old, new, cause):
    (tmp_path / "episodes.csv").write_text(EPISODES.replace(old, new, 1))
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "episodes.csv")


def test_an_episode_table_in_the_wrong_place_gets_a_hint_that_keeps_the_pairing(tmp_path):
    (tmp_path / "episodes.csv").write_text(EPISODES)
    with pytest.raises(InputError, match="without --trials"):
        read_trials(tmp_path / "episodes.csv")
    with pytest.raises(InputError, match="Name the file"):
        load(tmp_path)
    write_job(tmp_path, "click_bell", "pace", [1])
    assert "episodes.csv looks like an episode table" in load(tmp_path).notes[0]
