import numpy as np
import pytest

from pace.smoothness import smoothness, spectral_arc_length
from tests.pace.motions import bursts, with_speeds


def test_a_velocity_step_between_chunks_counts_at_the_boundary_only():
    found = smoothness(with_speeds([1] * 9 + [3] * 10), [10, 10])
    assert found["boundary_jump"] == pytest.approx(1)  # 2 rad/s, over the two triples that span it
    assert found["interior_jump"] == pytest.approx(0, abs=1e-9)


def test_a_cubic_has_its_constant_jerk():
    actions = np.zeros((100, 14))
    actions[:, 2] = 0.5 * (np.arange(100) / 50) ** 3
    actions[:, 6] = np.arange(100) % 2  # grippers do not count
    assert smoothness(actions, [100])["rms_jerk"] == pytest.approx(3)


def test_sparc_of_a_gaussian_is_the_published_figure_and_more_bursts_are_rougher():
    # The example that Balasubramanian et al. give with their method.
    assert spectral_arc_length(np.exp(-5 * np.arange(-1, 1, 0.01) ** 2), 100) == pytest.approx(-1.41403, abs=1e-5)
    assert spectral_arc_length(bursts(25, 100), 50) < spectral_arc_length(bursts(100, 100), 50)


def test_what_cannot_be_measured_is_none():
    assert set(smoothness(np.zeros((0, 14)), []).values()) == {None}
    assert smoothness(with_speeds([1] * 5), [1] * 6)["interior_jump"] is None
    assert smoothness(with_speeds([0] * 5), [50])["sparc"] is None
