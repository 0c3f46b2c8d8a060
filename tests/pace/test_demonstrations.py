"""Calibration goes by what a file says of its columns, tasks and episodes."""

import json
import re

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pace import calibrate
from pace.demonstrations import read_demonstrations, table
from tests.pace.motions import reaching

EPISODES = [reaching(seed) for seed in range(12)]
FRAMES, LENGTH = np.concatenate(EPISODES), len(EPISODES[0])
INDEX, FRAME = np.divmod(np.arange(len(FRAMES)), LENGTH)
ALOHA = [f"{side}_{part}" for side in ("left", "right") for part in (*(f"joint{i}" for i in range(6)), "gripper")]
SO101 = [f"{joint}.pos" for joint in ("pan", "lift", "elbow", "flex", "roll", "gripper")]


def lerobot(root, episodes, names, tasks=None):
    (root / "data/chunk-000").mkdir(parents=True)
    (root / "meta").mkdir()
    for index, joints in enumerate(episodes):
        rows = {"observation.state": list(joints), "episode_index": index, "task_index": tasks[index] if tasks else 0}
        pd.DataFrame(rows).to_parquet(root / f"data/chunk-000/episode_{index:06d}.parquet")
    (root / "meta/info.json").write_text(json.dumps({"features": {"observation.state": {"names": names}}}))


def sheet(path, units=False, **labels):
    header, *rows = pd.DataFrame(labels | dict(zip(ALOHA, FRAMES.T, strict=True))).to_csv(index=False).splitlines()
    path.write_text("\n".join([header, *[",".join(["-"] * len(labels) + ["rad"] * 14)] * units, *rows]))
    return path


def assert_reads(expected, *arguments, **options):
    found = sorted(read_demonstrations(*arguments, **options), key=lambda episode: episode[0, 0])
    np.testing.assert_array_equal(found, sorted(expected, key=lambda episode: episode[0, 0]))


@pytest.mark.parametrize("names", [SO101, [SO101], {"motors": SO101}, {name: i for i, name in enumerate(SO101)}])
def test_a_named_gripper_is_no_joint_and_the_hint_gives_the_right_threshold(run, tmp_path, names):
    episodes = [reaching(seed, 6) for seed in range(2)]
    lerobot(tmp_path, episodes, names)
    for arms in [], ["--arms", "0:6"]:
        message = run("calibrate", tmp_path, *arms)
        assert "5 gripper.pos" in message
        (hint,) = re.findall(r"--arms ([\d:,]+)", message)
        assert f"{calibrate(episodes, arms='0:5').threshold:.6g}" in run("calibrate", tmp_path, "--arms", hint)


@pytest.mark.parametrize(
    "names",
    [
        [f"{side}_arm_{joint}" for side in ("left", "right") for joint in range(7)],
        [f"{side}_{part}" for side in ("left", "right") for part in ("x", "y", "z", "roll", "pitch", "yaw", "gripper")],
        ["reward", *ALOHA[:7]],
        None,
    ],
)
def test_names_that_do_not_settle_the_joints_get_a_question_and_no_example(run, tmp_path, names):
    lerobot(tmp_path, [reaching(0, len(names or SO101))], names)
    message = run("calibrate", tmp_path)
    assert "--arms START:STOP" in message
    assert not re.search(r"--arms \d", message)


def test_files_with_their_columns_in_different_orders_are_refused(run, tmp_path):
    frames = pd.DataFrame(EPISODES[0], columns=ALOHA)
    frames.to_csv(tmp_path / "a.csv", index=False)
    frames[ALOHA[7:] + ALOHA[:7]].to_csv(tmp_path / "b.csv", index=False)
    assert "b.csv: its columns are in another order" in run("calibrate", tmp_path, "--arms", "0:6")


def two_tasks(folder, kind):
    names, tasks = ["Place shoe", "click bell"], [0, 0, 1, 1]
    if kind == "sheet":  # its episodes are numbered within each task
        labels = {
            "task": np.repeat(names, 2 * LENGTH),
            "episode": INDEX[: 4 * LENGTH] % 2,
            "frame": FRAME[: 4 * LENGTH],
        }
        pd.DataFrame(FRAMES[: 4 * LENGTH], columns=ALOHA).assign(**labels).to_csv(folder / "all.csv", index=False)
    elif kind == "libero":
        for task, name in enumerate(names):
            with h5py.File(folder / f"{task}.hdf5", "w") as file:
                file["data/demo_0/obs/joint_states"], file["data/demo_1/obs/joint_states"] = EPISODES[2 * task :][:2]
                file["data"].attrs["bddl_file_name"] = f"bddl_files/{name}.bddl"
    else:
        lerobot(folder, EPISODES[:4], ALOHA, tasks)
        listed = pd.DataFrame({"task_index": [0, 1]}, index=names)
        if kind == "lerobot v3":
            listed.to_parquet(folder / "meta/tasks.parquet")
        else:
            listed.assign(task=names).to_json(folder / "meta/tasks.jsonl", orient="records", lines=True)


@pytest.mark.parametrize("kind", ["lerobot v2.1", "lerobot v3", "sheet", "libero"])
def test_tasks_are_pooled_only_on_request(run, tmp_path, kind):
    two_tasks(tmp_path, kind)
    for task in [], ["--task", "stack_bowls"]:
        assert re.search("--task from .*click bell", run("calibrate", tmp_path, *task))
    assert_reads(EPISODES[:2], tmp_path, task="place_shoe")
    assert_reads(EPISODES[:4], tmp_path, task="all")
    second = "1" if "lerobot" in kind else "click bell"
    assert f"{calibrate(EPISODES[2:4]).threshold:.6g}" in run("calibrate", tmp_path, "--task", second)


ENDS = LENGTH * np.arange(1, 13)


@pytest.mark.parametrize(
    "arrays",
    [
        {"state": FRAMES, "action": -FRAMES, "episode_ends": ENDS},
        {"states": FRAMES, "objects": FRAMES[:, :3], "ends": ENDS},
        {"angles": FRAMES, "episode_index": INDEX},
    ],
)
def test_arrays_beside_the_joints_mark_the_episodes(tmp_path, arrays):
    np.savez(tmp_path / "buffer.npz", **arrays)
    assert_reads(EPISODES, tmp_path / "buffer.npz")
    with h5py.File(tmp_path / "buffer.h5", "w") as file:
        file.update(arrays)
    assert_reads(EPISODES, tmp_path / "buffer.h5", next(iter(arrays)))


def test_ends_that_do_not_fit_the_frames_are_refused(run, tmp_path):
    np.savez(tmp_path / "buffer.npz", state=FRAMES, episode_ends=ENDS - 1)
    assert "`episode_ends` must rise to the number of frames" in run("calibrate", tmp_path)


def test_every_group_of_an_hdf5_file_is_read_under_any_suggested_key(run, tmp_path):
    with h5py.File(tmp_path / "demos.hdf5", "w") as file:
        for index, joints in enumerate(EPISODES):
            file[f"data/demo_{index}/obs/joint_states"] = file[f"data/demo_{index}/actions"] = joints
    suggested = run("calibrate", tmp_path, "--key", "joints").split("from: ")[1].strip().split(", ")
    assert suggested == ["actions", "obs/joint_states"]
    for key in None, *suggested, "data/demo_10/actions":
        assert_reads(EPISODES, tmp_path, key)


SHEETS = {
    "a row of units": {"episode": INDEX, "units": True},
    "an abbreviated name": {"Episode_idx": INDEX},
    "numbers and words as labels": {"episode": [str(index) if index < 6 else f"redo{index}" for index in INDEX]},
    "merged cells": {"episode": np.where(FRAME == 0, INDEX.astype(str), "")},
    "only a clock": {"time (s)": FRAME / 50 + np.random.default_rng(0).uniform(0, 0.002, len(FRAME))},
    "a label used twice": {"episode": INDEX % 6, "frame": FRAME},
}


@pytest.mark.parametrize("name", SHEETS)
def test_a_sheet_is_parted_into_its_episodes(tmp_path, name):
    assert_reads(EPISODES, sheet(tmp_path / "all.csv", **SHEETS[name]))


def test_shuffled_rows_are_put_in_order_or_refused(run, tmp_path):
    rows = pd.read_csv(sheet(tmp_path / "all.csv", episode=INDEX, frame=FRAME), dtype=str).sample(
        frac=1, random_state=0
    )
    rows.to_csv(tmp_path / "all.csv", index=False)
    assert_reads(EPISODES, tmp_path)
    rows.drop(columns="episode").to_csv(tmp_path / "all.csv", index=False)
    assert "not in order of time" in run("calibrate", tmp_path)


def test_a_file_counts_once_however_many_links_lead_to_it(tmp_path):
    (tmp_path / "run").mkdir()
    for index in range(2):
        np.save(tmp_path / f"run/{index}.npy", EPISODES[index])
    for link, target in {"latest": "run", "best.npy": "run/0.npy", "run/up": ".."}.items():
        (tmp_path / link).symlink_to(target)
    assert_reads(EPISODES[:2], tmp_path)


@pytest.mark.parametrize("unit", [1, 180 / np.pi])
def test_joined_episodes_are_noticed_in_any_units_and_a_glitch_is_not(run, tmp_path, unit):
    np.save(tmp_path / "all.npy", unit * FRAMES)
    assert f"at frame {LENGTH} the joints jump" in run("calibrate", tmp_path)
    assert "of 1 demonstrations" in run("calibrate", tmp_path, "--allow-jumps")
    glitched = unit * EPISODES[0]
    glitched[[0, 40]] = 0
    np.save(tmp_path / "all.npy", glitched)
    assert_reads([glitched], tmp_path)


def test_real_demonstrations_have_no_jump_until_they_are_joined(tmp_path, real_demonstrations):
    episodes, robot = real_demonstrations
    np.savez(tmp_path / "all.npz", *episodes)
    assert len(list(read_demonstrations(tmp_path, arms=robot.arms))) == len(episodes)
    np.savez(tmp_path / "all.npz", np.concatenate(episodes[:2]))
    with pytest.raises(ValueError, match=f"at frame {len(episodes[0])} "):
        list(read_demonstrations(tmp_path, arms=robot.arms))


@pytest.mark.parametrize("kind", [pa.list_(pa.int8()), pa.large_list(pa.int8()), pa.list_(pa.int8(), 5000)])
def test_a_parquet_file_of_few_but_huge_rows_is_refused_unread(run, tmp_path, monkeypatch, kind):
    pq.write_table(pa.table({"observation.state": pa.array([[0] * 5000] * 2, kind)}), tmp_path / "zeros.parquet")
    monkeypatch.setattr(table, "MAX_VALUES", 9999)
    monkeypatch.delattr(pq.ParquetFile, "read")
    assert "10,000 values, above the limit" in run("calibrate", tmp_path)
