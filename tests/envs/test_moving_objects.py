"""`relocate` and `drift`, on the real simulator with the starter's robot and RoboTwin's own."""

from dataclasses import replace

import numpy as np
import pytest

from envs.disturbances.base import DisturbedEnvironment
from envs.disturbances.drift import Drift
from envs.disturbances.relocate import Relocate
from envs.disturbances.sliding import pushable
from envs.starter.tasks import grip_points
from tests.envs.support import reset, solve


def played(sim, task, disturbance, seed=0, holds=0):
    """Hold still, then replay the expert. Return the events, and the objects' and grippers' places at each tick."""
    demonstration = solve(sim, task)
    env = reset(sim, task, demonstration.seed)
    disturbed, places, grips = DisturbedEnvironment(env, disturbance, seed), [], []
    for tick, action in enumerate([*[demonstration.states[0]] * holds, *demonstration.states[:70]]):
        places.append({name: thing.get_pose().p for name, thing in pushable(env.task).items()})
        grips.append(grip_points(env.task))
        if env.termination is None:
            disturbed.step(action, counted=tick >= holds)
    return disturbed.events, places, np.array(grips)


@pytest.fixture(params=["starter", "real"])
def sim(request):
    """The second has the paper's robot and stepping."""
    found = request.getfixturevalue(request.param)
    return replace(found, stepping="fast") if request.param == "starter" else found


def test_an_object_is_relocated_once_as_a_gripper_nears_it_however_long_the_arm_waited(sim):
    (event,), places, grips = played(sim, "stack_blocks_two", Relocate(0.06))
    tick, name = event["tick"], event["pushed"]
    before, after = places[tick - 1][name], places[tick][name]
    assert np.linalg.norm(after - before) == pytest.approx(0.06, abs=1e-4)
    distances = np.linalg.norm(grips - before, axis=2).min(axis=1)
    assert distances[tick] < 0.18 < distances[:tick].min() + 1e-3
    (late,), _, _ = played(sim, "stack_blocks_two", Relocate(0.06), holds=30)
    assert (late["by"], late["tick"] - 30) == (event["by"], pytest.approx(tick, abs=1))


def test_an_object_drifts_to_and_fro_within_its_stretch_while_nothing_touches_it(sim):
    (start, *_), places, _ = played(sim, "stack_blocks_two", Drift(0.004), holds=70)
    path = np.array([place[start["drifts"]][:2] for place in places[:70]])
    steps, along = np.linalg.norm(np.diff(path, axis=0), axis=1), (path - path[0]) @ start["towards"]
    assert (np.median(steps), steps.max()) == pytest.approx((0.004, 0.004), abs=2e-4)
    assert along.max() == pytest.approx(np.linalg.norm(start["towards"]) ** 2, rel=0.1)
    assert along[along.argmax() :].min() < along.max() / 10


def test_a_drift_stops_at_the_first_touch(sim):
    (start, stop), places, grips = played(sim, "stack_blocks_two", Drift(0.0002))
    assert np.linalg.norm(stop["by"]) == pytest.approx(0.0002 * (stop["tick"] - 1), abs=1e-4)
    assert np.linalg.norm(grips[stop["tick"]] - places[stop["tick"]][start["drifts"]], axis=1).min() < 0.12
