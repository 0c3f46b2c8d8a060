import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pace import FixedHorizon, Pace
from tests.pace.motions import bursts, chunks, thresholds, wandering, with_speeds


def test_the_authors_horizons_are_reproduced(shared_data):
    episode = json.loads((shared_data / "pace-reference" / "place_shoe_ep21_speeds.json").read_bytes())
    rule = Pace(episode["threshold"])
    speeds = [[chunk["arms"][side]["raw_speed"] for side in ("left", "right")] for chunk in episode["chunks"]]
    assert [rule.horizon(with_speeds(*arms)) for arms in speeds] == [32, 14, 37, 25, 19, 17]


def test_the_horizon_is_the_valleys_own_index_in_whichever_arm_slows_first():
    explained = Pace(0.1).explain(with_speeds(bursts(30), bursts(20)))
    assert (explained.horizon, explained.arm) == (20, 1)
    assert explained.profiles[0].valleys.tolist() == [30]
    assert explained.profiles[1].scores == pytest.approx([1, 1], abs=0.05)


def test_a_score_is_measured_from_the_chunks_start_and_is_not_prominence():
    speeds = np.r_[np.linspace(2, 2.1, 10), np.linspace(2.1, 0, 11)[1:], np.linspace(0.1, 3, 29)]
    assert Pace(0.2, smoothing=False).horizon(with_speeds(speeds)) == 50
    assert Pace(0.09, smoothing=False).horizon(with_speeds(speeds)) == 19


def test_valleys_are_thinned_before_the_threshold_is_applied():
    speeds = np.interp(np.arange(49), [0, 5, 8, 11, 14, 48], [1, 1.01, 0.1, 3, 0.5, 3])
    assert Pace(1, smoothing=False).horizon(with_speeds(speeds)) == 50
    assert Pace(1, smoothing=False, min_distance=5).horizon(with_speeds(speeds)) == 14


def test_another_layout_and_rate():
    franka = with_speeds(bursts(20))[:, :8]
    assert Pace(0.5, arms="0:7", fps=50).horizon(franka) == 20
    assert Pace(0.5, arms=[range(7)], fps=15).horizon(franka) == 50  # its speeds are 0.3 of the above
    with pytest.raises(ValueError, match="arms"):
        Pace(0.5).horizon(franka)


@given(chunks, thresholds, st.integers(1, 60))
def test_a_horizon_is_an_int_within_the_chunk_and_the_maximum(chunk, threshold, longest):
    for horizon in Pace(threshold, max_horizon=longest).horizon(chunk), FixedHorizon(longest).horizon(chunk):
        assert type(horizon) is int
        assert 1 <= horizon <= min(len(chunk), longest)


@given(chunks, thresholds, thresholds)
def test_a_higher_threshold_never_cuts_sooner(chunk, one, other):
    assert Pace(min(one, other)).horizon(chunk) <= Pace(max(one, other)).horizon(chunk)


@given(chunks, thresholds)
def test_grippers_direction_and_the_order_of_arms_do_not_matter(chunk, threshold):
    changed = -np.roll(chunk, 7, axis=1)
    changed[:, [6, 13]] = np.arange(len(chunk))[:, None] % 2
    assert Pace(threshold).horizon(changed) == Pace(threshold).horizon(chunk)


@pytest.mark.parametrize("rule", [Pace(0.1), FixedHorizon(5)])
@pytest.mark.parametrize(
    ("chunk", "cause"),
    [(np.empty((0, 14)), "empty"), (np.zeros(14), "shape"), (wandering(0) * np.nan, "non-finite"), ("abc", "numbers")],
)
def test_a_bad_chunk_is_explained(rule, chunk, cause):
    with pytest.raises(ValueError, match=cause):
        rule.horizon(chunk)


@pytest.mark.parametrize("options", [{"fps": 0}, {"min_distance": 0}, {"max_horizon": 2.5}, {"arms": "0:6,3:9"}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))[:3]):
        Pace(0.1, **options)


def test_importing_the_rules_loads_nothing_heavy():
    heavy = "{'torch', 'ray', 'hydra', 'pandas', 'matplotlib', 'h5py', 'pyarrow', 'yaml', 'sapien'}"
    code = f"import sys, pace; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
