import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from pace import ALOHA, FRANKA, Calibration, ChunkBroker, Pace, calibrate
from tests.pace.motions import bursts, wandering, with_speeds


def test_three_real_demonstrations_give_the_known_threshold(shared_data):
    found = calibrate(map(np.load, sorted((shared_data / "robotwin-adjust-bottle").glob("joints14_*.npy"))))
    assert (round(found.threshold, 5), found.segments) == (0.03954, 18)


def test_a_real_franka_is_cut_where_it_is_slow(shared_data):
    files = sorted((shared_data / "droid-franka").glob("*.json"))
    episodes = [np.array(json.loads(file.read_bytes())["observation.state.joint_position"]) for file in files]
    found = calibrate(episodes, arms=FRANKA.arms, fps=FRANKA.fps)
    rule = Pace(found.threshold, arms=FRANKA.arms, fps=FRANKA.fps)
    explained = [
        rule.explain(episode[start : start + 50]) for episode in episodes for start in range(0, len(episode) - 50, 10)
    ]
    cuts = [(made.profiles[0].smoothed, made.horizon) for made in explained if made.arm == 0]
    assert found.demonstrations == 4
    assert len(cuts) > len(explained) / 2
    assert all(speeds[cut] <= speeds[:cut].max() - found.threshold for speeds, cut in cuts)


def test_only_the_faster_arm_of_long_enough_demonstrations_counts():
    demonstrations = [with_speeds(bursts(10, 41, 0.1), bursts(20, 41, peak)) for peak in (1, 2, 3)]
    found = calibrate([*demonstrations, with_speeds(bursts(9, 18, 50))], smoothing=False, percentile=30)
    assert (found.demonstrations, found.segments) == (3, 6)
    assert found.threshold == pytest.approx(1.5)  # of 1, 1, 2, 2, 3, 3


@pytest.mark.parametrize(("demonstrations", "cause"), [([], "20 frames"), ([np.zeros((30, 14))], "no arm")])
def test_nothing_to_calibrate_from_is_explained(demonstrations, cause):
    with pytest.raises(ValueError, match=cause):
        calibrate(demonstrations)


def test_a_file_holds_the_whole_calibration(tmp_path):
    found = calibrate([wandering(0, 200)])
    found.save(tmp_path / "c.json")
    assert Calibration.load(tmp_path / "c.json") == found
    (tmp_path / "c.json").write_text('{"threshold": 1}')
    with pytest.raises(ValueError, match=r"c\.json"):
        Calibration.load(tmp_path / "c.json")


def test_the_same_joints_in_a_wider_data_set_fit_the_robot_but_other_columns_do_not():
    wide = calibrate([wandering(0, 200, 26)], arms="0:6,13:19")
    wide.check(ALOHA)
    with pytest.raises(ValueError, match="arms"):
        replace(wide, columns=14, arms=(tuple(range(6)), tuple(range(6, 12)))).check(ALOHA)


def test_a_file_of_format_1_loads_whole_and_runs():
    released = Path(__file__).parent / "released" / "format_1.json"
    loaded = Calibration.load(released)
    assert json.loads(json.dumps(asdict(loaded))) | {"format": 1} == json.loads(released.read_bytes()) | {
        "scale": None,
        "task": None,
    }
    assert loaded.threshold == pytest.approx(calibrate([wandering(0, 120)]).threshold)
    broker = ChunkBroker.calibrated(wandering, released, ALOHA)
    broker.infer(1)
    assert broker.horizons == [Pace(loaded.threshold).horizon(wandering(1))]


AUTHORS = {
    "task": "place_shoe",
    "threshold": 0.07,
    "percentile": 5,
    "selector": {"fps": 50, "min_distance": 10, "smoothing_window": 11, "polynomial_order": 3},
}


def test_the_authors_file_is_read_but_never_replaced_and_other_smoothing_is_refused(tmp_path):
    (path := tmp_path / "place_shoe.json").write_text(json.dumps(AUTHORS))
    found = Calibration.load(path)
    found.check(ALOHA, smoothing=True, min_distance=10, space="joint", percentile=5)
    assert (found.threshold, found.task) == (0.07, "place_shoe")
    with pytest.raises(ValueError, match="choose another name"):
        found.save(path)
    path.write_text(json.dumps(AUTHORS | {"selector": AUTHORS["selector"] | {"smoothing_window": 7}}))
    with pytest.raises(ValueError, match="smoothing window"):
        Calibration.load(path)


def test_a_file_whose_whole_numbers_have_decimal_points_is_the_same_calibration(tmp_path):
    (found := calibrate([wandering(0, 200)])).save(path := tmp_path / "c.json")
    path.write_text(json.dumps(json.loads(path.read_text(), parse_int=float)))
    assert repr(Calibration.load(path)) == repr(found)


def test_a_file_of_format_2_opens_whole():
    path = Path(__file__).parent / "released" / "format_2.json"
    stored, found = json.loads(path.read_text()), Calibration.load(path)
    assert (found.threshold, list(found.scores)) == (stored["threshold"], stored["scores"])
    assert found.scale == (*stored["scale"], None)
