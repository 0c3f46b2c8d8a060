import numpy as np
import pytest

from pace import ALOHA, ChunkBroker, calibrate
from pace.rivals import above_ringing
from tests.pace.motions import reaching

DEGREES = 180 / np.pi


@pytest.mark.parametrize(("calibrated", "deployed"), [(DEGREES, 1), (1, DEGREES)])
def test_chunks_in_other_units_are_refused_by_the_broker_and_by_replay(run, tmp_path, calibrated, deployed):
    above_ringing(calibrate([calibrated * reaching(seed) for seed in range(3)])).save(file := tmp_path / "c.json")
    broker = ChunkBroker.calibrated(lambda unit: unit * reaching(9)[:50], file, ALOHA)
    with pytest.raises(ValueError, match="other units"):
        broker.infer(deployed)
    assert broker.infer(calibrated)["actions"] == pytest.approx(calibrated * reaching(9)[0])
    np.save(tmp_path / "chunks.npy", deployed * reaching(9)[:50])
    assert "other units" in run("replay", tmp_path, "--calibration", file)


@pytest.mark.parametrize(("unit", "other"), [(1, DEGREES), (DEGREES, 1)])
def test_no_stretch_of_a_real_episode_is_refused_unless_its_units_differ(real_demonstrations, unit, other):
    (held_out, *episodes), robot = real_demonstrations
    calibration = calibrate([unit * episode for episode in episodes], arms=robot.arms)
    for start in range(len(held_out) - 50):
        for length in 10, 50:
            calibration.units_check(robot)(unit * held_out[start : start + length])
        with pytest.raises(ValueError, match="other units"):
            calibration.units_check(robot)(other * held_out[start : start + 50])


def test_an_arm_at_its_zero_pose_is_not_taken_for_other_units():
    resting, jittering = np.full((50, 14), 0.5), np.random.default_rng(0).normal(0, 0.3, (50, 14))
    calibrate([reaching(0)]).units_check(ALOHA)(resting / DEGREES)
    check = calibrate([DEGREES * reaching(0)]).units_check(ALOHA)
    check(jittering)
    with pytest.raises(ValueError, match="other units"):
        check(resting)
    check(DEGREES * reaching(1))  # which settles that the policy speaks degrees
    check(resting)


def from_rest(seed, frames):
    """A demonstration that waits at the zero pose, and then eases through its moves."""
    moves = reaching(seed)
    return np.concatenate([np.zeros((frames, 14)), moves - moves[0]])


def follow(calibration, path, length):
    broker = ChunkBroker.calibrated(lambda step: path[step:][:length], calibration, ALOHA)
    for step in range(len(path) - length):
        broker.infer(step)


@pytest.mark.parametrize("length", [16, 50])
@pytest.mark.parametrize("rest", [0, 25, 100])
def test_radians_are_refused_though_the_demonstrations_in_degrees_begin_at_rest(tmp_path, rest, length):
    calibrate([DEGREES * from_rest(seed, rest) for seed in range(3)]).save(file := tmp_path / "c.json")
    with pytest.raises(ValueError, match="other units"):
        follow(file, np.concatenate([from_rest(9, rest), from_rest(9, 0)[::-1]]), length)
    for wait in 0, rest, 3 * rest + 50:  # a policy in degrees passes, also if it is noisy and slow to start
        path = DEGREES * from_rest(9, wait)
        follow(file, path, length)
        follow(file, path + np.random.default_rng(0).normal(0.3, 0.1, path.shape), length)
