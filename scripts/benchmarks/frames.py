"""Time `policy=robotwin` beside RoboTwin's own loop, which renders every camera after every action."""

from __future__ import annotations

import asyncio
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from envs.robotwin.quiet import muted
from envs.settings import SimSettings
from pace import Executor, FixedHorizon
from runners.config.axes import latest
from runners.config.parsing import parse
from runners.episode import worker
from runners.episode.asking import seed_stream
from runners.episode.rollout import roll_out
from runners.fingerprint.files import Folders
from runners.kinds.base import PolicyKind
from runners.progress import Progress
from scripts.benchmarks.replays import physical_state
from scripts.benchmarks.sighted import deploy_policy

TASK, SEED, INSTRUCTION, HORIZON = "click_bell", 100_000, "click the bell", 25
FOLDER = Path(deploy_policy.__file__).parent
HISTORIES = (0, 1, 2)
"""Of the bundled policies, DP3 reads two frames before a query's own, DP and RDT one, and the others none."""


@dataclass(frozen=True)
class Played:
    actions: np.ndarray
    final_state: bytes
    seconds: float
    """Of CPU time on all threads, which is what software rendering costs."""

    def is_same(self, other: Played) -> bool:
        return np.array_equal(self.actions, other.actions) and self.final_state == other.final_state


def measure(sim: SimSettings, chunks: int) -> dict[str, Any]:
    sim, steps = replace(sim, shader="default"), chunks * HORIZON
    model = deploy_policy.get_model({"window": 1, "length": HORIZON})
    theirs = their_loop(start(replace(sim, stepping="upstream"), steps), deploy_policy, model)
    ours = {}
    for history in HISTORIES:
        kind = prepared(sim, f"policy.folder={FOLDER}", f"policy.history={history}")
        ours[history] = our_loop(start(sim, steps), kind, HORIZON)
    return {
        "frames": {
            "actions": len(theirs.actions),
            "robotwin_cpu_seconds": round(theirs.seconds, 1),
            "speedup_by_history": {history: round(theirs.seconds / run.seconds, 1) for history, run in ours.items()},
            "bit_identical": all(map(theirs.is_same, ours.values())),
        }
    }


def start(sim: SimSettings, steps: int, render: bool = True) -> Any:
    """Return an environment at the start of an episode of that many steps."""
    env = worker.environment(sim, TASK, render)
    with muted():
        env.reset(SEED)
    env.task.step_lim = steps
    if render:
        env.observe(robotwin=True)  # a scene's first pictures take longer
    return env


def prepared(sim: SimSettings, *options: str) -> PolicyKind:
    """Return the policy's kind as a sweep with these options hands it to a worker."""
    overrides = latest("policy=robotwin", f"task={TASK}", "rule=fixed", "rule.horizon=1", *options)
    kind = parse(overrides).jobs[0].task.policy
    context: Any = SimpleNamespace(task=TASK, sim=sim, progress=Progress())
    with tempfile.TemporaryDirectory() as scratch:
        folders = Folders(Path.cwd(), Path(scratch), Path(scratch))
        return asyncio.run(kind.prepare(context)).fingerprinted(folders)


def their_loop(env: Any, module: Any, model: Any, before_eval: Callable[[], object] = lambda: None) -> Played:
    """Give the policy the real task, as RoboTwin's evaluator does. `env` must have upstream's stepping."""
    task, actions = env.task, []
    del task.get_obs  # our stepper's replacement
    take_action = task.take_action

    def noting(action: Any, action_type: str = "qpos") -> None:
        if task.take_action_cnt < task.step_lim and not task.eval_success:
            actions.append(np.array(action, dtype=np.float64))
        take_action(action, action_type)

    task.take_action, task.test_num = noting, 0
    task.set_instruction(INSTRUCTION)
    began = time.process_time()
    with muted():
        module.reset_model(model)
        while task.take_action_cnt < task.step_lim and not task.eval_success:
            before_eval()
            module.eval(task, model, task.get_obs())
    return Played(np.array(actions), physical_state(task.scene), time.process_time() - began)


def our_loop(env: Any, kind: PolicyKind, horizon: int, latency: Any = None) -> Played:
    with kind.open(TASK) as policy:
        began = time.process_time()
        executor = Executor(FixedHorizon(horizon))
        rollout = roll_out(env, policy, executor, INSTRUCTION, seed_stream(TASK, SEED, 0), latency)
    return Played(np.array(rollout.actions), physical_state(env.task.scene), time.process_time() - began)
