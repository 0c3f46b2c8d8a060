"""Run a rule on a robot: chunks in, one action per call out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pace.background import Background
from pace.calibration import Calibration
from pace.context import Draw, PlanError, Prediction, own_copy
from pace.executor import Executor, Filter, Sampler
from pace.profiles import Kinematics, as_actions, as_array
from pace.robots import Robot
from pace.rules import Rule
from pace.selection import Pace
from pace.timing import ControlLoop
from pace.units import UnitsCheck


class ChunkBroker:
    """Stands where openpi's `ActionChunkBroker` does, with a rule in place of its fixed horizon.

    `policy` is a callable, or has `infer`. Given an observation it returns (L, D) absolute targets, bare or
    under `"actions"`. With a `robot`, a chunk of another width is refused.

    Without `background`, `infer` blocks for as long as the policy takes whenever it replans. With it, only an
    episode's first call does: the policy then runs in a thread while the old plan carries on. Call `infer` once
    per control tick, since that is how the broker measures the delay. A query in the background that takes more
    than `timeout` seconds (10) raises TimeoutError. The policy's very first answer may take `startup_timeout` (300).
    """

    held: int
    """Ticks since the last reset at which there was no action left to give."""

    def __init__(
        self,
        policy: Any,
        rule: Rule,
        action_filter: Filter | None = None,
        robot: Robot | None = None,
        *,
        sampler: Sampler | None = None,
        background: bool = False,
        timeout: float | None = None,
        startup_timeout: float | None = None,
    ) -> None:
        if not callable(getattr(rule, "horizon", None)):
            raise ValueError(f"the rule must be one such as FixedHorizon(25) or Pace(threshold), not {rule!r}")
        for stage in rule, sampler:
            if lacking := {*getattr(stage, "needs", ())} - {"samples", *getattr(policy, "gives", ())}:
                raise ValueError(f"{type(stage).__name__} needs {lacking.pop()}, which is not in the policy's `gives`")
        self._policy, self._robot = policy, robot
        self._executor = Executor(rule, action_filter, sampler)
        deadlines = {"timeout": timeout, "startup_timeout": startup_timeout}
        given = {name: seconds for name, seconds in deadlines.items() if seconds is not None}
        if given and not background:
            raise ValueError(f"{min(given)} needs background=True, since a call in this thread cannot be stopped")
        self._background = Background(**given) if background else None
        self._episodes = 0
        self._check_units: UnitsCheck | None = None
        self._reset_is_due = False
        self._precision = "float64"
        self._begin()

    @classmethod
    def calibrated(
        cls,
        policy: Any,
        calibration: Calibration | str | Path,
        robot: Robot,
        *,
        smoothing: bool = True,
        min_distance: int = 10,
        max_horizon: int | None = None,
        kinematics: Kinematics | None = None,
        action_filter: Filter | None = None,
        sampler: Sampler | None = None,
        background: bool = False,
        timeout: float | None = None,
        startup_timeout: float | None = None,
    ) -> ChunkBroker:
        """Run PACE, having checked that the calibration, or its file, was made for these settings.

        A chunk in other units than the calibration's is refused when it arrives.
        """
        if not isinstance(calibration, Calibration):
            calibration = Calibration.load(calibration)
        profile: dict[str, Any] = {"smoothing": smoothing, "min_distance": min_distance}
        calibration.check(robot, space="joint" if kinematics is None else "cartesian", **profile)
        rule = Pace(
            calibration.threshold,
            arms=robot.arms,
            fps=robot.fps,
            max_horizon=max_horizon,
            kinematics=kinematics,
            **profile,
        )
        timing: dict[str, Any] = {"background": background, "timeout": timeout, "startup_timeout": startup_timeout}
        broker = cls(policy, rule, action_filter, robot, sampler=sampler, **timing)
        broker._check_units = calibration.units_check(robot)
        return broker

    @property
    def horizons(self) -> list[int]:
        """Those that have run since the last reset."""
        return self._loop.horizons

    @property
    def delay(self) -> int:
        """The ticks that a query is expected to take in the background."""
        return self._background.delay if self._background else 0

    @property
    def busy(self) -> bool:
        """Whether the policy is running in the background."""
        return self._background is not None and self._background.busy

    def infer(self, obs: Any) -> dict[str, Any]:
        """Return the next action under `"actions"`. If the plan has run out, that is the last action again.

        An error of the policy is raised here, also when it arose in the background. The arm may be anywhere after an
        error, so the plan is dropped: the next call waits for a chunk that is predicted from its own observation.
        """
        try:
            return self._next_reply(obs)
        except BaseException:
            self._loop.restart()
            raise

    def reset(self) -> None:
        """Drop what is left of the plan, and any query under way. Call it between episodes."""
        if self._background:
            self._background.wait()
        self._reset_is_due = self.busy
        if self._reset_is_due:  # a query past its deadline still holds the policy and the rule
            return
        self._episodes += 1
        self._begin()
        if hasattr(self._policy, "reset"):
            self._policy.reset()

    def _next_reply(self, obs: Any) -> dict[str, Any]:
        def look() -> tuple[Any, Draw]:
            # Copies, since the caller may reuse its buffers, and a rule must not change what the policy sees.
            return own_copy(obs), partial(self._draw, own_copy(obs), len(self._executor.executed))

        if self._background and (self._reset_is_due or self._loop.source is None):
            self._background.wait()  # for a query whose result is no longer wanted
            self._background.raise_if_busy()
        if self._reset_is_due:
            self.reset()
        if (action := self._loop.tick(look)) is None:
            action, self.held = self._executor.executed[-1], self.held + 1
        assert self._loop.source is not None
        prediction, step = self._loop.source
        return _at(prediction.reply, step, len(prediction.chunk)) | {"actions": self._checked(action)}

    def _checked(self, action: np.ndarray) -> np.ndarray:
        """Return the action as it leaves, in the policy's own type of float."""
        with np.errstate(over="ignore"):
            leaving = action.astype(self._precision)
        if not np.isfinite(leaving).all() or (self._robot and leaving.shape != (self._robot.columns,)):
            raise PlanError(f"a sampler or a filter made an action that this robot cannot take: {leaving.tolist()}")
        if self._check_units:  # again, since a filter may have rescaled the plan
            self._check_units.refuse_if_too_large(action)
        return leaving

    def _begin(self) -> None:
        self._executor.reset(self._episodes)
        self._loop = ControlLoop(self._executor, self._background)
        self.held = 0

    def _draw(
        self, obs: Any, step: int, indices: Sequence[int], needed: Sequence[str], guidance: Any
    ) -> list[Prediction]:
        """Each call of the policy is one sample. It is passed `trace` or `guidance` only when they are needed.

        Each gets its own copy of the observation, since policies often convert it in place.
        """
        ask = getattr(self._policy, "infer", self._policy)
        extras = {name: value for name, value in (("trace", "trace" in needed), ("guidance", guidance)) if value}
        return [self._prediction(ask(own_copy(obs), **extras), needed, step) for _ in indices]

    def _prediction(self, reply: Any, needed: Sequence[str], step: int) -> Prediction:
        reply = reply if isinstance(reply, Mapping) else {"actions": reply}
        for name in "actions", *needed:
            if name not in reply:
                raise ValueError(f"the policy's reply has no {name!r}, only {', '.join(map(repr, reply))}")
        chunk = as_array(reply["actions"])
        width = self._robot.columns if self._robot else self._executor.executed.shape[1]
        if width and chunk.shape[1:] != (width,):
            raise ValueError(f"the chunk has shape {chunk.shape}, and this robot takes (steps, {width})")
        if self._check_units:
            self._check_units(chunk, step)
        self._precision = _precision(reply["actions"])
        return Prediction(as_actions(chunk), reply)


def _precision(chunk: Any) -> str:
    """Return the policy's own type of float where NumPy has it."""
    name = str(getattr(chunk, "dtype", "")).removeprefix("torch.")
    return name if name in ("float16", "float32") else "float64"


def _at(value: Any, step: int, length: int) -> Any:
    """Take one step of whatever in a reply runs along the chunk."""
    if isinstance(value, Mapping):
        return {name: _at(part, step, length) for name, part in value.items()}
    return value[step] if isinstance(value, np.ndarray) and value.shape[:1] == (length,) else value
