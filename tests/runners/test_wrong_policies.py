"""A policy that cannot be right is never scored, and the doctor says so first."""

import pytest

from tests.runners.test_sweep import WAVER


def options_for(policy):
    return *WAVER, f"policy._target_=tests.runners.plugins.{policy}", "rule=fixed", "rule.horizon=2"


def test_end_effector_poses_are_a_setup_error_after_a_few_episodes(place):
    output = place.run(*options_for("Poses"), "episodes=20", status=1)
    assert "set up wrongly: the first chunk starts far from the arm" in output
    assert (place.stored(), "20/20" in output) == (0, False)
    output = place.run(*options_for("Poses"), module="runners.doctor", status=1)
    assert "FAIL  the policy: the policy is set up wrongly: the first chunk" in output


def test_a_brisk_opening_passes_and_the_doctor_resets_the_policy_as_a_sweep_does(place):
    place.run(*options_for("Brisk"), "episodes=1")
    assert place.stored() == 1
    assert "All checks passed" in place.run(*options_for("Brisk"), module="runners.doctor")


def test_a_wild_opening_is_an_outcome_of_a_policy_that_otherwise_opens_soundly(place):
    place.run(*options_for("SometimesWild"), "episodes=3")
    assert place.stored() == 3


@pytest.mark.parametrize(
    ("option", "built"),
    [
        (["+policy.name=Other"], "Other"),
        ([], "default"),
        (["policy._target_=tests.runners.plugins.NamedByKeywords", "+policy.name=Other"], "Other"),
    ],
)
def test_a_name_reaches_a_class_that_takes_one(place, option, built):
    place.run(*options_for("Named"), "episodes=1", *option)
    assert [path.name for path in place.folder.glob("built-*")] == [f"built-{built}"]
