"""The labels of failures, on the real simulator."""

from dataclasses import replace

import numpy as np
import pytest

from envs import failures
from envs.track import APART, Track, events_in
from records.format import FAILURES


def still_track(looks=40):
    """Two open grippers and a shoe, none of which moves."""
    places = np.tile([[-0.3, -0.3, 0.9], [0.3, -0.3, 0.9], [0.1, 0, 0.76]], (looks, 1, 1))
    shoe = ["shoe"], np.array([True]), np.array([0.1]), places[:, 2:], np.tile(np.eye(3), (looks, 1, 1, 1))
    contacts = np.full((looks, 1, 2, 3), APART), np.ones((looks, 1, 2), dtype=bool)
    return Track(3 * np.arange(looks), np.ones((looks, 2)), places[:, :2], *shoe, *contacts, 0.74)


@pytest.mark.parametrize("task", ["place_empty_cup", "click_bell", "handover_block", "stack_blocks_two"])
def test_injected_faults_get_their_labels(starter, task):
    from scripts.injected_faults import check

    found = list(check(replace(starter, stepping="fast"), task, 1, 60_000))
    assert len(found) >= 2
    assert [label for _, _, label, _ in found] == [fault for _, fault, _, _ in found]


def test_watching_changes_no_state_and_sees_a_handover_on_the_real_robot(real):
    from envs.robotwin.adapter import RoboTwinEnv
    from envs.robotwin.tracking import Tracker
    from scripts.benchmarks.replays import physical_state, solved_scenes

    scene, env = (
        next(solved_scenes(real, "handover_block")),
        RoboTwinEnv(replace(real, stepping="fast"), "handover_block"),
    )
    states = []
    for is_watched in False, True:
        env.reset(scene.seed)
        tracker = Tracker(env.task) if is_watched else None
        for action in scene.states[1:]:
            if env.termination is None:
                env.step(action)
                tracker and tracker.look(env.steps)
        states.append(physical_state(env.task.scene))
    assert states[0] == states[1]
    track = tracker.track()
    np.testing.assert_allclose(track.tips[-1, 1], env.task.robot.get_right_tcp_pose()[:3], atol=0.03)
    story = [(event.what, event.object, event.arm) for event in events_in(track)]
    assert story[:4] == [
        ("touch", "box", "left"),
        ("grasp", "box", "left"),
        ("grasp", "box", "right"),
        ("release", "box", "left"),
    ]


@pytest.mark.parametrize("seed", range(50))
def test_any_track_gets_a_known_label(seed):
    rng, track = np.random.default_rng(seed), still_track(looks=1 + seed)
    track.gaps[:] = rng.choice([0, 0.004, APART], (*track.gaps.shape[:3], 1))
    track.openings[:] = rng.choice([0, 0.5, 1], track.openings.shape)
    track.tips[:] += rng.normal(0, 0.03, track.tips.shape)
    track.centres[:] += rng.normal(0, 0.3, track.centres.shape)
    assert failures.label(track, events_in(track)) in FAILURES
