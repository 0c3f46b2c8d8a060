import numpy as np
import pytest

from policies.actions import check_training_data, first_chunk_fault
from policies.base import PolicyError


def statistics(frames):
    return {"mean": frames.mean(0), "std": frames.std(0), "min": frames.min(0), "max": frames.max(0)}


@pytest.fixture
def frames(shared_data):
    """Real demonstrations."""
    return np.concatenate([np.load(path) for path in (shared_data / "robotwin-adjust-bottle").glob("*.npy")])


def test_real_demonstrations_pass_even_at_a_tenth_of_their_rate(frames):
    check_training_data("it", statistics(frames[1:]), statistics(frames[:-1]))
    assert not any(first_chunk_fault(frames[step:140:step], frames[0]) for step in (1, 5, 10))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (np.degrees, "degrees"),
        (lambda x: x[:, [*range(6), *range(7, 13), 6, 13]], "a gripper's"),
        (lambda x: x * np.tile([1, 1, 1, 1, 1, 1, 0.04], 2), "a gripper's"),
        (lambda x: x * np.tile([1, -1, -1, 1, 1, 1, 1], 2), "adapt_to_pi"),
    ],
)
def test_another_layout_of_them_is_refused(frames, change, reason):
    with pytest.raises(PolicyError, match=reason):
        check_training_data("it", statistics(change(frames)), statistics(change(frames)))


def test_a_pose_is_noticed_though_its_euler_angle_wraps_around():
    chunk = np.tile([-0.3, -0.31, 0.94, 3.14, 0, 0, 1], (50, 2))
    chunk[::2, [3, 10]] *= -1
    assert "starts far from the arm" in first_chunk_fault(chunk, np.zeros(14))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda x: x * np.tile([57] * 6 + [1], 2), "degrees"),
        (lambda x: x * np.tile([1] * 6 + [100], 2), "grippers reach"),
        (lambda x: np.diff(x, axis=0), "deltas"),
    ],
)
def test_a_first_chunk_in_other_terms_is_noticed_though_it_leaves_the_zero_pose_smoothly(frames, change, reason):
    assert reason in first_chunk_fault(change(frames[:50]), frames[0])
