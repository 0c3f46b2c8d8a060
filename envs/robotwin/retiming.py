"""Time one arm's move to its next target, as RoboTwin does: at most 1 rad/s and 1 rad/s², from rest to rest.

Each function returns (ticks, joints) positions and velocities. No ticks means that there is no plan.
"""

from __future__ import annotations

import math
from functools import cache
from types import SimpleNamespace

import numpy as np
import toppra
from mplib import Planner
from toppra.solverwrapper.cy_seidel_solverwrapper import seidelWrapper

TICK = 1 / 250
Move = tuple[np.ndarray, np.ndarray]

# The grid that toppra arrives at, by repeated halving, for any straight path.
_STAGES = 128
_GRID = np.linspace(0, 1, _STAGES + 1)


def upstream(start: np.ndarray, end: np.ndarray) -> Move:
    """The call that `take_action` makes."""
    limits = SimpleNamespace(joint_vel_limits=np.ones(len(start)), joint_acc_limits=np.ones(len(start)))
    try:
        return Planner.TOPP(limits, np.array([start, end]), TICK)[1:3]
    except Exception:  # as upstream, which then leaves the arm uncommanded
        return np.empty((0, len(start))), np.empty((0, len(start)))


def exact(start: np.ndarray, end: np.ndarray) -> Move:
    """Return `upstream`'s result to the bit, without toppra's bookkeeping.

    The same solver gets the same problems in the same order, and each formula keeps its order of operations.
    """
    return _direct(start, end) if can_call_solver() else upstream(start, end)


@cache
def can_call_solver() -> bool:
    """Say whether this toppra gives upstream's bits when called directly. RoboTwin's installer takes any version."""
    rng = np.random.default_rng(0)
    moves = [rng.normal(0, scale, (2, 6)) for scale in (1e-3, 0.05, 1.0)]
    try:
        return all(np.array_equal(_direct(*move), upstream(*move)) for move in moves)
    except (TypeError, AttributeError):  # its solver has another interface
        return False


def _direct(start: np.ndarray, end: np.ndarray) -> Move:
    path = toppra.SplineInterpolator([0.0, 1.0], np.array([start, end]))
    squared = _squared_path_speeds(path)
    if squared is None:
        return upstream(start, end)
    speed = np.sqrt(squared)
    acceleration = 0.5 * np.diff(speed**2) / np.diff(_GRID)
    reached = np.concatenate([[0], np.cumsum(2 * np.diff(_GRID) / (speed[:-1] + speed[1:]))])
    times = np.linspace(0, reached[-1], int(reached[-1] / TICK))
    stage = np.minimum(np.searchsorted(reached, times, side="right") - 1, _STAGES - 1)
    since = times - reached[stage]
    since_squared = np.array([value**2 for value in since.tolist()])  # pow, which may round unlike x * x
    progress = _GRID[stage] + since * speed[stage] + 0.5 * since_squared * acceleration[stage]
    return path(progress), path(progress, 1) * (speed[stage] + since * acceleration[stage])[:, None]


def _squared_path_speeds(path: toppra.SplineInterpolator) -> list[float] | None:
    """Run TOPP-RA's backward and forward passes. Return None wherever toppra's own recovery would start."""
    solve = seidelWrapper(_limits(path.dof), path, _GRID, solve_lp1d=True).solve_stagewise_optim
    fastest, slowest, onward = np.array([1e-9, -1.0]), np.array([-1e-9, 1.0]), np.array([-2 / _STAGES, -1.0])
    low = high = 0.0
    reachable = []
    for stage in reversed(range(_STAGES)):
        reachable.append((low, high))
        upper = solve(stage, None, fastest, math.nan, math.nan, low, high)[1]
        lower = solve(stage, None, slowest, math.nan, math.nan, low, high)[1]
        if math.isnan(lower + upper):
            return None
        low, high = max(lower, 0.0), upper
    if low > 0 or high < 0:
        return None
    squared = [0.0]
    for stage, (low, high) in enumerate(reversed(reachable)):
        now = squared[-1]
        following = now + 2 / _STAGES * solve(stage, None, onward, now, now, low, high)[0]
        if math.isnan(following):
            return None
        squared.append(min(high, max(low, following - 1e-8, 0.9999 * following)))
    return squared if min(squared[1:-1]) > 0 else None


@cache
def _limits(joints: int) -> list[toppra.constraint.Constraint]:
    """Built once, because their constructors spend milliseconds on formatting text."""
    kinds = toppra.constraint.JointVelocityConstraint, toppra.constraint.JointAccelerationConstraint
    return [kind(np.ones(joints)) for kind in kinds]
