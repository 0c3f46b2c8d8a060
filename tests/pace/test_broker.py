import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from pace import ALOHA, FRANKA, ChunkBroker, FixedHorizon, Pace, calibrate
from tests.conftest import ROOT
from tests.pace.motions import wandering


class Wanderer:
    resets = 0

    def infer(self, obs):
        return {"actions": wandering(obs["step"]).astype(np.float32), "timing": {"ms": 3, "each": np.arange(50)}}

    def reset(self):
        self.resets += 1


class Counter:
    """An environment for openpi's runtime, whose observation is the step number."""

    def __init__(self):
        self.episodes = []

    def reset(self):
        self.episodes.append([])

    def is_episode_complete(self):
        return len(self.episodes[-1]) >= 70

    def get_observation(self):
        return {"step": len(self.episodes[-1])}

    def apply_action(self, action):
        self.episodes[-1].append(action)


def in_openpis_runtime(broker):
    runtime = pytest.importorskip("openpi_client.runtime.runtime")
    from openpi_client.runtime.agents.policy_agent import PolicyAgent

    environment = Counter()
    runtime.Runtime(environment, PolicyAgent(broker), [], num_episodes=2).run()
    return environment.episodes[:2]


def test_with_a_fixed_rule_it_is_openpis_broker():
    theirs = pytest.importorskip("openpi_client.action_chunk_broker").ActionChunkBroker(Wanderer(), 25)
    np.testing.assert_equal(in_openpis_runtime(ChunkBroker(Wanderer(), FixedHorizon(25))), in_openpis_runtime(theirs))


def test_pace_replans_at_its_horizons_and_starts_each_episode_afresh():
    policy, expected = Wanderer(), []
    while len(expected) < 70:
        chunk = policy.infer({"step": len(expected)})["actions"]
        expected += list(chunk[: Pace(0.05).horizon(chunk)])
    for episode in in_openpis_runtime(ChunkBroker(policy, Pace(0.05))):
        np.testing.assert_array_equal([step["actions"] for step in episode], expected[:70], strict=True)
    assert policy.resets == 2


@pytest.mark.parametrize(
    ("robot", "options", "cause"),
    [(FRANKA, {}, "arms"), (replace(ALOHA, fps=30), {}, "fps"), (ALOHA, {"smoothing": False}, "smoothing")],
)
def test_a_calibration_for_other_settings_is_refused(robot, options, cause):
    with pytest.raises(ValueError, match=cause):
        ChunkBroker.calibrated(Wanderer(), calibrate([wandering(0, 200)]), robot, **options)


def test_a_bare_callable_and_a_calibration_file_serve_but_another_robots_chunk_does_not(tmp_path):
    calibrate([wandering(0, 200, 7)], arms=FRANKA.arms, fps=15).save(tmp_path / "franka.json")
    broker = ChunkBroker.calibrated(lambda columns: wandering(1, 50, columns), tmp_path / "franka.json", FRANKA)
    assert broker.infer(8)["actions"].tolist() == wandering(1, 50, 8)[0].tolist()
    broker.reset()
    with pytest.raises(ValueError, match="shape"):
        broker.infer(14)


@pytest.mark.parametrize("robot", ["aloha", "franka"])
def test_the_examples_run(robot):
    assert "horizons [" in subprocess.check_output([sys.executable, ROOT / "examples" / f"{robot}.py"], text=True)
