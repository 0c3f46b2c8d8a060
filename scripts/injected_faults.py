"""Check the labels of failures against faults that are put into replays of the expert. See docs/analysis.md.

python -m scripts.injected_faults

A fault that the task survives is left out. Every other one counts, even if it did more harm than was meant.
"""

from __future__ import annotations

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from envs import failures
from envs.robotwin.objects import loose_bodies, task_objects
from envs.robotwin.quiet import muted
from envs.settings import SimSettings
from envs.starter.assets import ensure_assets
from envs.starter.tasks import TASKS
from envs.track import APART, SIDES, Event, Track, events_in
from pace_actions import JOINTS
from scripts.benchmarks.replays import solved_scenes

FRESH_SEED = 71_000  # the labels were developed on seeds from 60,000
AFTERWARDS = 80  # actions, for which the last target is held
SHOULDERS = [arm[0] for arm in JOINTS.arms]
OUTWARDS = np.array([1, -1])  # the way in which each shoulder turns away from the table's middle


@dataclass(frozen=True)
class Fault:
    label: str
    actions: np.ndarray
    upset: Callable[[Any], None] = lambda task: None
    """Done to the scene before the first action."""


def faults(actions: np.ndarray, track: Track, events: list[Event], rng: np.random.Generator) -> Iterator[Fault]:
    """Yield each fault that makes sense for this replay, given how it went without one."""
    look, thing, arm = np.argwhere(track.gaps.min(axis=3) < APART)[0]
    reach = track.ticks[look]
    grasp = next((event for event in events if event.what == "grasp"), None)
    if grasp:
        thing, arm = track.names.index(grasp.object), SIDES.index(grasp.arm)
    name = track.names[thing]

    yield Fault("stalled", actions[: max(int(reach * rng.uniform(0.3, 0.8)), 1)])
    astray = _turned(actions[: (grasp.tick if grasp else reach) + 20], 0.8 * OUTWARDS, 0, 15)
    yield Fault("never_reached", np.concatenate([astray, astray[::-1], astray] * 2)[: 2 * len(astray) + AFTERWARDS])
    away = track.centres[0, thing] - track.tips[0, arm]
    shift = np.r_[away[:2] / np.linalg.norm(away[:2]), 0] * (min(track.radii[thing], 0.08) + 0.05 if grasp else 0.04)
    yield Fault("missed_grasp", actions, lambda task: _move(task_objects(task)[name], shift))
    if grasp is None or not track.is_loose[thing]:
        return
    yield Fault("knocked_over", actions, lambda task: _knock(task_objects(task)[name], rng))

    releases = [event for event in events if event.what == "release" and event.object == name]
    heights = track.centres[:, thing, 2] - track.centres[0, thing, 2]
    raised = track.ticks[(heights > 0.8 * heights.max()) & (track.ticks > grasp.tick)]
    if heights.max() > 0.05 and len(raised):
        yield Fault("stalled", actions[: raised[0]])
        opened = actions.copy()
        opened[raised[0] :, JOINTS.grippers] = 1
        yield Fault("dropped", opened)
    if releases and track.centres[-1, thing, 2] > track.table_height:
        last_grasp = max(event.tick for event in events if event.what == "grasp")
        yield Fault("misplaced", _turned(actions, 0.25 * OUTWARDS, last_grasp + 15, 15))


def _turned(actions: np.ndarray, radians: np.ndarray, start: int, ticks: int) -> np.ndarray:
    turned = actions.copy()
    turned[:, SHOULDERS] += ((np.arange(len(actions)) - start) / ticks).clip(0, 1)[:, None] * radians
    return turned


def _move(thing: Any, shift: np.ndarray) -> None:
    pose = thing.get_pose()
    thing.set_pose(type(pose)(pose.p + shift, pose.q))


def _knock(thing: Any, rng: np.random.Generator) -> None:
    """Tip a tall object over, and sweep any other off the side of the table."""
    if hasattr(thing, "root"):  # a pot, with its lid
        thing.root_linear_velocity = [3.0, 0, 1.5]
        return
    (body,) = loose_bodies(thing)
    width, depth, height = np.ptp(body.compute_global_aabb_tight(), axis=0)
    if height > 1.3 * max(width, depth):
        side = rng.choice([-1, 1])
        body.angular_velocity, body.linear_velocity = [0, 14 * side, 0], [7 * side * height, 0, 0.2]
    else:
        body.linear_velocity = [3.0 * np.sign(thing.get_pose().p[0]), 0, 1.5]


def replay(env: Any, seed: int, fault: Fault) -> Track:
    from envs.robotwin.tracking import Tracker

    env.reset(seed)
    tracker = Tracker(env.task)
    tracker.look(0)
    fault.upset(env.task)
    rest = [] if fault.label == "never_reached" else [fault.actions[-1]] * AFTERWARDS
    for action in [*fault.actions, *rest]:
        env.step(action)
        tracker.look(env.steps, is_last=env.termination is not None)
        if env.termination:
            break
    return tracker.track()


def check(sim: SimSettings, task: str, scenes: int, first_seed: int) -> Iterator[tuple[int, str, str, list[Event]]]:
    """Yield the seed, the injected fault, the label that it got and its events."""
    with muted():
        from envs.robotwin.adapter import RoboTwinEnv

    env = RoboTwinEnv(sim, task)
    for scene in islice(solved_scenes(sim, task, first_seed), scenes):
        with muted():
            clean = replay(env, scene.seed, Fault("", scene.states[1:]))
        if env.termination != "success":
            continue
        for fault in faults(scene.states[1:], clean, events_in(clean), np.random.default_rng(scene.seed)):
            with muted():
                track = replay(env, scene.seed, fault)
            if env.termination != "success":
                events = events_in(track)
                yield scene.seed, fault.label, failures.label(track, events), events
    env.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tasks", nargs="+", default=list(TASKS), choices=TASKS, metavar="TASK")
    parser.add_argument("--scenes", type=int, default=1, help="of each task")
    parser.add_argument("--first-seed", type=int, default=FRESH_SEED)
    arguments = parser.parse_args()
    injected, right = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        sim = SimSettings(str(ensure_assets(Path(folder))), expert="cpu", stepping="fast")
        for task in arguments.tasks:
            for seed, fault, label, events in check(sim, task, arguments.scenes, arguments.first_seed):
                injected[fault] += 1
                right[fault] += label == fault
                if label != fault:
                    print(f"{task}, seed {seed}: {fault} was labelled {label}, from {list(map(tuple, events))}")
    for fault, count in injected.items():
        print(f"{fault}: {right[fault]} of {count}")
    print(f"In all: {right.total()} of {injected.total()}, or {right.total() / injected.total():.1%}")


if __name__ == "__main__":
    main()
