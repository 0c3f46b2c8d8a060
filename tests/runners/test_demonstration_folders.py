"""The command and the sweep choose the same demonstrations, and what their errors advise works when followed."""

import asyncio
import json
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
import zarr

import pace.__main__
from pace import calibrate
from runners.config.axes import latest
from runners.config.parsing import parse
from runners.errors import UsageError
from runners.plan import checks
from tests.pace.motions import reaching

EPISODES = {
    "place_shoe": [reaching(seed) for seed in range(2)],
    "click_bell": [reaching(seed) / 10 for seed in range(2, 4)],
    "other": [reaching(seed) / 3 for seed in range(4, 6)],
}
SHOE, BELL, OTHER = (pytest.approx(calibrate(episodes).threshold) for episodes in EPISODES.values())
POOLED = pytest.approx(calibrate(EPISODES["place_shoe"] + EPISODES["other"]).threshold)
BOTH_TASKS = "task=place_shoe,click_bell"


def write(pattern, episodes, key="observations/qpos"):
    """Write episodes to a store, or to a file each. `#` in the path stands for an episode's number."""
    if pattern.endswith(".zarr"):
        store, packed = zarr.open_group(pattern, mode="w"), zarr.Blosc(cname="zstd", clevel=3, shuffle=1)
        store.create_dataset("data/state", data=np.concatenate(episodes), chunks=(60, 14), compressor=packed)
        store.create_dataset("data/action", data=2 * np.concatenate(episodes), compressor=packed)
        store.create_dataset("meta/episode_ends", data=np.cumsum(list(map(len, episodes))), compressor=packed)
        return
    for index, joints in enumerate(episodes):
        path = Path(pattern.replace("#", str(index)))
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".npy":
            np.save(path, joints)
        elif path.suffix == ".parquet":  # each episode has a wording of its own
            pd.DataFrame({"observation.state": list(joints), "task_index": index}).to_parquet(path)
        else:
            with h5py.File(path, "w") as file:
                file[key] = joints


def lerobot(root, episodes, names):
    write(f"{root}/data/chunk-000/episode_#.parquet", episodes)
    Path(root, "meta").mkdir()
    Path(root, "meta/info.json").write_text(json.dumps({"features": {"observation.state": {"names": names}}}))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(capsys):
    """Return the threshold that `python -m pace calibrate` finds, or its error."""

    def command(*arguments):
        status = pace.__main__.main(["calibrate", *arguments, "--json"])
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)["threshold"]

    return command


def sweep(path, *overrides, value="threshold"):
    """Return the threshold of a sweep's one task, those of several, or the error that comes before any work."""
    try:
        parsed = parse(latest(f"calibration.demos={path}", *overrides))
        checks.check_rules(parsed)
    except UsageError as error:
        assert "--" not in str(error)
        return str(error)
    found = []
    for job in parsed.jobs:
        context = SimpleNamespace(task=job.task.name, sim=job.task.sim, has_own_demonstrations=True)
        found.append(getattr(asyncio.run(job.stages.rule.prepare(context, job.calibration)), value))
    return found if len(found) > 1 else found[0]


def after(lead, message):
    """Return the first word that follows `lead` in an error, as a shell would pass it on."""
    lexer = shlex.shlex(message.rpartition(lead)[2], posix=True)
    lexer.whitespace_split = True
    assert lead in message
    return next(lexer).rstrip(",.")


WITH_SETTINGS = {
    "recorded": "{task}/{setting}/data/episode#.hdf5",
    "main branch": "{setting}/{task}/aloha_agilex/data/episode_000000#.hdf5",
    "act": "sim-{task}/{setting}-2/episode_#.hdf5",
    "pi05": "{task}-{setting}-2/episode_#/episode_#.hdf5",
    "diffusion policy": "{task}-{setting}-2.zarr",
    "lerobot": "{task}/{setting}/data/chunk-000/episode_#.parquet",
    "unknown": "{setting}/v2_{task}_final/raw/#.hdf5",
}
LAYOUTS = WITH_SETTINGS | {"plain": "{task}/#.npy", "named files": "{task}_#.npy"}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_task_gets_its_own_demonstrations_and_never_anothers(command, layout):
    write("demos/" + LAYOUTS[layout].format(task="click_bell", setting="demo_clean"), EPISODES["click_bell"])
    assert "no demonstrations of place_shoe, only of click_bell" in sweep("demos")
    assert "no task 'place_shoe'" in command("demos", "--task", "place_shoe")
    assert command("demos") == BELL
    write("demos/" + LAYOUTS[layout].format(task="place_shoe", setting="demo_clean"), EPISODES["place_shoe"])
    assert sweep("demos", BOTH_TASKS) == [SHOE, BELL]
    assert command("demos", "--task", "place_shoe") == SHOE
    assert command("demos", "--task", after("--task from ", command("demos"))) == BELL


@pytest.mark.parametrize("layout", WITH_SETTINGS)
def test_a_sweep_takes_its_task_config_and_other_settings_are_chosen_by_path(command, layout):
    for task in "place_shoe", "click_bell":
        write("demos/" + LAYOUTS[layout].format(task=task, setting="demo_randomized"), EPISODES[task])
    advice = after("name one of ", sweep("demos", BOTH_TASKS))
    assert sweep("demos", BOTH_TASKS, advice) == [SHOE, BELL]
    write("demos/" + LAYOUTS[layout].format(task="place_shoe", setting="demo_clean"), EPISODES["other"])
    assert sweep("demos") == OTHER
    assert sweep("demos", "robotwin.task_config=demo_randomized") == SHOE
    assert command(after("name one of ", command("demos", "--task", "place_shoe")), "--task", "place_shoe") == OTHER


@pytest.mark.parametrize("root", ["demos", "demos/place_shoe", "l'été (2)"])
def test_folders_that_no_layout_explains_are_pooled_only_on_request(command, root):
    write(f"{root}/a, b/#.hdf5", EPISODES["place_shoe"])
    write(f"{root}/c/#.hdf5", EPISODES["other"])
    assert command(after("name one of ", command(root))) == SHOE
    assert command(root, after("pass ", command(root))) == POOLED
    assert sweep(root, after("pass ", sweep(root))) == POOLED
    assert sweep(root, after("name one of ", sweep(root))) == SHOE


def test_a_folder_that_holds_another_data_set_is_not_offered(command):
    write("demos/#.hdf5", EPISODES["place_shoe"])
    write("demos/old/#.hdf5", EPISODES["other"])
    assert "name one of demos/old, or move the files that you mean from " in command("demos")


def test_loose_files_are_passed_over_only_beside_data_of_their_task_and_setting():
    write("demos/place_shoe/demo_randomized/data/episode#.hdf5", EPISODES["other"])
    write("demos/place_shoe/demo_randomized/stats/#.npy", EPISODES["click_bell"])
    write("demos/place_shoe/demo_clean/#.npy", EPISODES["place_shoe"])
    write("demos/click_bell/#.npy", EPISODES["click_bell"])
    assert sweep("demos", BOTH_TASKS) == [SHOE, BELL]
    assert sweep("demos", "robotwin.task_config=demo_randomized") == OTHER


def test_the_innermost_name_counts_and_so_does_a_links_target():
    write("click_bell_project/place_shoe/#.npy", EPISODES["place_shoe"])
    write("click_bell_project/misc/#.npy", EPISODES["other"])
    assert sweep("click_bell_project") == SHOE
    assert "only of place_shoe" in sweep("click_bell_project", "task=click_bell")
    assert "only of click_bell" in sweep("click_bell_project/misc")
    assert sweep("click_bell_project/misc", "calibration.task=click_bell") == OTHER
    Path("latest").symlink_to("click_bell_project/place_shoe")
    assert "only of place_shoe" in sweep("latest", "task=click_bell")


def test_a_task_whose_name_begins_anothers_is_told_apart(command):
    write("demos/shake_bottle/#.npy", EPISODES["place_shoe"])
    write("demos/shake_bottle_horizontally/#.npy", EPISODES["other"])
    assert command("demos", "--task", "shake_bottle") == SHOE


def test_a_folder_named_after_two_tasks_is_asked_about(command):
    write("place_shoe_and_click_bell/#.npy", EPISODES["place_shoe"])
    assert sweep("place_shoe_and_click_bell", after("pass ", sweep("place_shoe_and_click_bell"))) == SHOE
    assert "pass --task all" in command("place_shoe_and_click_bell")


def test_a_files_own_labels_count_before_its_path():
    def sheet(name, task):
        columns = [f"q{column}" for column in range(14)]
        frames = [pd.DataFrame(x, columns=columns).assign(task=task, episode=i) for i, x in enumerate(EPISODES[task])]
        pd.concat(frames).to_csv(name, index=False)

    Path("place_shoe").mkdir()
    sheet("place_shoe/a.csv", "click_bell")
    assert "only of click_bell" in sweep("place_shoe")
    sheet("place_shoe/b.csv", "place_shoe")
    assert sweep("place_shoe") == sweep("place_shoe", "calibration.task=all") == SHOE


def test_a_calibration_that_is_named_after_another_task_is_refused():
    calibrate(EPISODES["click_bell"]).save("click_bell.json")
    assert "named after click_bell" in sweep("null", "calibration.file=click_bell.json")


NUMBERED = [f"{side}_joint_{joint}" for side in ("left", "right") for joint in range(7)]


def test_a_data_set_named_after_a_task_has_its_wordings_and_its_robot(command):
    lerobot("place_shoe", EPISODES["place_shoe"], NUMBERED)
    assert command("place_shoe") == SHOE
    assert sweep("place_shoe") == SHOE
    assert command("place_shoe", "--task", "1") == pytest.approx(calibrate(EPISODES["place_shoe"][1:]).threshold)


def test_a_sweep_asks_about_wordings_and_columns_in_its_own_options():
    lerobot("demos", EPISODES["place_shoe"], NUMBERED)
    question = sweep("demos")
    pooled, one = after("pass ", question), f"calibration.task={after('calibration.task from ', question)}"
    arms = after("without grippers, as ", sweep("demos", pooled)).replace("START:STOP,START:STOP", "0:6,7:13")
    assert sweep("demos", pooled, arms) == SHOE
    assert sweep("demos", one, arms) == pytest.approx(calibrate(EPISODES["place_shoe"][:1]).threshold)
    for options in [], [pooled], [one]:
        assert "a calibration each" in sweep("demos", BOTH_TASKS, *options)


@pytest.mark.parametrize(("rule", "value"), [("rule=pace", "threshold"), ("rule=aac", "motion")])
def test_the_arms_that_a_sweep_suggests_give_the_same_calibration(rule, value):
    names = [f"{side}_joint_{joint}" for side in ("left", "right") for joint in range(6)]
    order = [0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 6, 13]
    lerobot("place_shoe", [x[:, order] for x in EPISODES["place_shoe"]], [*names, "left_gripper", "right_gripper"])
    write("plain/#.npy", EPISODES["place_shoe"])
    advice = after("the joints are ", sweep("place_shoe", rule))
    assert sweep("place_shoe", rule, advice, value=value) == sweep("plain", rule, value=value)


def test_a_sweep_suggests_no_arms_for_another_robot():
    lerobot("demos", [reaching(0, 8)], [*(f"joint_{joint}" for joint in range(7)), "gripper"])
    assert re.search("another robot's[^=]*$", sweep("demos"))


def test_a_sweep_can_name_a_key_and_allow_a_jump():
    joined = np.concatenate(EPISODES["place_shoe"])
    write("demos/#.hdf5", [joined], key="arm/angles")
    key = f"calibration.key={after('calibration.key from: ', sweep('demos'))}"
    assert sweep("demos", key, after("or pass ", sweep("demos", key))) == pytest.approx(calibrate([joined]).threshold)


def test_a_store_offers_its_arrays_and_is_named_whole(command):
    write("buffer.zarr", EPISODES["place_shoe"])
    key = after("--key from: ", command("buffer.zarr", "--key", "joints"))
    assert command("buffer.zarr", "--key", key) == pytest.approx(2 * calibrate(EPISODES["place_shoe"]).threshold)
    assert command(after("; name ", command("buffer.zarr/data/state"))) == SHOE


def test_a_damaged_store_is_refused(command):
    write("buffer.zarr", EPISODES["place_shoe"])
    Path("buffer.zarr/data/state/1.0").write_bytes(b"<html>Not found</html>")
    assert "buffer.zarr: it is truncated" in command("buffer.zarr")
    Path("buffer.zarr/data/state/1.0").unlink()
    assert "only 2 of its 3 chunks" in command("buffer.zarr")
    Path("buffer.zarr/zarr.json").write_text("{}")
    assert "format 3" in command("buffer.zarr")


@pytest.mark.parametrize("array", ["data/state", "meta/episode_ends"])
@pytest.mark.parametrize("change", [{"compressor": {"id": "pickle"}}, {"filters": [{"id": "pickle"}], "dtype": "|O"}])
def test_a_store_is_never_unpickled(command, monkeypatch, array, change):
    write("buffer.zarr", EPISODES["place_shoe"])
    metadata, calls = Path("buffer.zarr", array, ".zarray"), []
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | change))
    monkeypatch.setattr("pickle.loads", calls.append)
    assert f"{array} is encoded with pickle" in command("buffer.zarr")
    assert not calls


@pytest.mark.parametrize("folder", ["place_shoe", "PlaceShoe"])
def test_a_calibration_remembers_its_task_and_serves_no_other(tmp_path, folder):
    from pace.__main__ import main
    from runners.config.parsing import parse
    from runners.errors import UsageError
    from runners.plan.checks import check_rules
    from tests.pace.motions import reaching

    (tmp_path / folder).mkdir()
    np.save(tmp_path / folder / "0.npy", reaching(0))
    assert main(["calibrate", str(tmp_path / folder), "--out", str(tmp_path / "c.json")]) == 0
    check_rules(parse(["task=place_shoe", f"calibration.file={tmp_path}/c.json"]))
    for option in f"file={tmp_path}/c.json", f"demos={tmp_path}/{folder}":
        with pytest.raises(UsageError, match="of place_shoe"):
            check_rules(parse(["task=click_bell", f"calibration.{option}"]))
