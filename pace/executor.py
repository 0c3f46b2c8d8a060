"""From an observation to the actions to execute: a sampler picks the chunk, a rule how much of it runs, and a filter
reshapes it. `pace.timing` says when each of these happens, in a sweep and on a robot alike."""

from __future__ import annotations

import inspect
import numbers
from dataclasses import dataclass
from typing import Any, Protocol, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from pace.context import Context, Draw, PlanError, Prediction, outputs_among
from pace.profiles import as_actions
from pace.rules import FixedHorizon, Rule


class Sampler(Protocol):
    """Decides which chunk is drawn. Like a rule, it may have `reset(seed)` and `needs`."""

    def choose(self, context: Context) -> Prediction:
        """Return one of the results of `context.predict`."""
        ...


class Filter(Protocol):
    """Reshapes each new chunk in the light of the earlier ones."""

    def reset(self) -> None: ...

    def apply(self, chunk: np.ndarray, executed: int) -> np.ndarray:
        """Return the (L, D) actions to follow, and leave `chunk` as it is.

        `executed` actions of the last result ran. It is 0 at the first chunk after `reset`, and at no other.
        """
        ...


@dataclass(frozen=True)
class Decision:
    """One query's result."""

    prediction: Prediction
    horizon: int
    """As the rule chose it."""
    step: int
    """How many actions had been executed when the observation was made."""
    notes: dict[str, float]


class Executor:
    """Holds one episode's plan. The rule sees the chunk as drawn, so a filter changes what runs and not how much.

    Stages are handed copies, and only what they return is used.
    """

    _log: np.ndarray
    """Its first `_steps` rows are the actions that have run."""
    _steps: int
    _used: int
    """How many of the plan's actions have run."""

    def __init__(self, rule: Rule, action_filter: Filter | None = None, sampler: Sampler | None = None) -> None:
        self.rule, self.filter, self.sampler = rule, action_filter, sampler
        self._takes_context = _takes_context(rule)
        self.watches = can_interrupt(rule)
        self._clear()

    def reset(self, seed: int = 0) -> None:
        self._clear()
        for stage in self.rule, self.sampler:
            reset_with_seed(stage, seed)
        if self.filter is not None:
            self.filter.reset()

    @property
    def remaining(self) -> np.ndarray:
        return self._plan[self._used :]

    @property
    def executed(self) -> np.ndarray:
        """(t, D): this episode's actions so far, read-only."""
        actions = self._log[: self._steps]
        actions.flags.writeable = False
        return actions

    def context(self, observation: Any, draw: Draw, delay: int = 0) -> Context:
        needed = outputs_among([*getattr(self.rule, "needs", ()), *getattr(self.sampler, "needs", ())])
        fixed = self.rule.length if _is_fixed(self.rule) else None
        return Context(observation, self.remaining.copy(), delay, self.executed, draw, needed, fixed)

    def decide(self, context: Context) -> Decision:
        """Run the sampler and the rule. It leaves the plan alone, so it may run in another thread meanwhile."""
        step, has_no_plan = context.step, not len(context.remaining)
        chosen = _sampled(self.sampler, context) if self.sampler else context.predict()[0]
        context.chosen = chosen.copy()
        if has_no_plan:  # only now is its width known
            context.remaining = np.empty((0, chosen.chunk.shape[1]))
            vars(context).pop("executed", None)
        horizon = self._horizon(chosen.chunk, context, is_first=not step)
        return Decision(chosen, horizon, step, dict(context.notes))

    def interrupts(self, context: Context, decision: Decision) -> bool:
        """Ask a rule that `watches` whether to leave that decision's chunk now. Its notes join the decision's."""
        context.chosen = decision.prediction.copy()
        context.index = context.step - decision.step
        answer = self.rule.interrupt(context)  # type: ignore[attr-defined]
        if hasattr(answer, "item") and getattr(answer, "ndim", None) == 0:  # NumPy's and Torch's scalars
            answer = answer.item()
        if answer is not None and not isinstance(answer, bool):
            raise PlanError(f"{type(self.rule).__name__}.interrupt must return True or False, not {answer!r}")
        decision.notes.update(context.notes)
        return bool(answer)

    def follow(self, actions: np.ndarray) -> None:
        """Replace the plan. The first of `actions` is the next to run."""
        if self._steps and actions.shape[1] != self._log.shape[1]:
            raise PlanError(f"the chunk has {actions.shape[1]} columns, and the earlier ones {self._log.shape[1]}")
        self._plan = actions if self.filter is None else self._through(self.filter, actions)
        self._used = 0

    def drop_plan(self) -> None:
        """Forget what was to come. The next plan is not joined to this one, by a sampler or by a filter."""
        self._plan, self._used = self._plan[:0], 0

    def next_action(self) -> np.ndarray:
        action = self._plan[self._used].copy()
        if self._steps == len(self._log):
            self._log = np.resize(self._log, (2 * self._steps + 64, len(action)))
        self._log[self._steps] = action
        self._steps, self._used = self._steps + 1, self._used + 1
        return action

    def plan(self, chunk: ArrayLike) -> np.ndarray:
        """Take a chunk that is already drawn, and return the (horizon, D) actions to execute before looking again."""
        actions = as_actions(chunk)
        if self.watches:
            raise PlanError(f"{type(self.rule).__name__} watches while a chunk runs, and there is only the chunk")

        def draw(indices: Any, needed: Any, guidance: Any) -> list[Prediction]:
            if list(indices) != [0] or needed or guidance:
                raise PlanError(f"{type(self.rule).__name__} needs the policy itself, and there is only its chunk")
            return [Prediction(actions)]

        horizon = self.decide(self.context(None, draw)).horizon
        self.follow(actions)
        return np.array([self.next_action() for _ in range(horizon)])

    def _clear(self) -> None:
        self._log, self._steps = np.empty((0, 0)), 0
        self._plan, self._used = np.empty((0, 0)), 0
        self._filter_is_new = True

    def _through(self, action_filter: Filter, actions: np.ndarray) -> np.ndarray:
        executed = 0 if self._filter_is_new else self._used
        if not self._filter_is_new and not executed:  # the last plan was dropped, or none of it has run
            action_filter.reset()
        try:
            plan = _filtered(action_filter, actions, executed)
        except Exception:
            action_filter.reset()  # or it could mix the refused chunk into the next plan
            self._filter_is_new = True
            raise
        self._filter_is_new = False
        return plan

    def _horizon(self, chunk: np.ndarray, context: Context, is_first: bool) -> int:
        name = type(self.rule).__name__
        if is_first and hasattr(self.rule, "check_first_chunk"):
            try:
                self.rule.check_first_chunk(chunk.copy())
            except ValueError as error:
                raise PlanError(f"{name} cannot run on this policy's chunks: {error}") from None
        horizon = self.rule.horizon(chunk.copy(), context) if self._takes_context else self.rule.horizon(chunk.copy())
        if isinstance(horizon, bool) or not isinstance(horizon, numbers.Integral) or not 1 <= horizon <= len(chunk):
            raise PlanError(f"{name} chose {horizon!r}; a horizon is a whole number from 1 to {len(chunk)}")
        return int(horizon)


def reset_with_seed(target: object, seed: int) -> None:
    """Call `target.reset`, if it has one. It is given the seed if it takes `seed`, or requires an argument."""
    reset = getattr(target, "reset", None)
    if reset is None:
        return
    parameters = list(inspect.signature(reset).parameters.values())
    named = [p for p in parameters if "seed" in p.name.lower().split("_")]
    required = [p for p in parameters if p.kind <= p.VAR_POSITIONAL and p.default is p.empty]
    if named and named[0].kind in (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY):
        reset(**{named[0].name: seed})
    elif named or required:
        reset(seed)
    elif any(p.kind is p.VAR_KEYWORD for p in parameters):
        reset(seed=seed)
    else:  # as openpi's and LeRobot's, or one whose optional parameters mean something else
        reset()


def can_interrupt(rule: object) -> bool:
    return callable(getattr(rule, "interrupt", None))


def _is_fixed(rule: object) -> TypeGuard[FixedHorizon]:
    return isinstance(rule, FixedHorizon) and type(rule).horizon is FixedHorizon.horizon


def _takes_context(rule: Rule) -> bool:
    """A second parameter with a default is the rule's own business, unless it is called `context`."""
    parameters = [*inspect.signature(rule.horizon).parameters.values()][1:2]
    return any(p.kind <= p.POSITIONAL_OR_KEYWORD and (p.name == "context" or p.default is p.empty) for p in parameters)


def _sampled(sampler: Sampler, context: Context) -> Prediction:
    """Return the sampler's choice as the policy drew it. A sampler may also make a chunk, as from the old plan."""
    name, draw = type(sampler).__name__, context.draw
    handed_out: list[tuple[Prediction, Prediction]] = []

    def draw_copies(*arguments: Any) -> list[Prediction]:
        pairs = [(original.copy(), original) for original in draw(*arguments)]
        handed_out.extend(pairs)
        return [copy for copy, _ in pairs]

    context.draw = draw_copies
    chosen = sampler.choose(context)
    context.draw = draw
    if not isinstance(chosen, Prediction):
        raise PlanError(f"{name} must return one of the results of context.predict()")
    for copy, original in handed_out:
        if chosen is copy:
            if not np.array_equal(copy.chunk, original.chunk):
                raise PlanError(f"the sampler {name} edited the chunk that it chose; work on chunk.copy()")
            return original
    try:
        return Prediction(as_actions(chosen.chunk, f"chunk from the sampler {name}"), chosen.reply).copy()
    except ValueError as error:
        raise PlanError(str(error)) from None


def _filtered(action_filter: Filter, chunk: np.ndarray, executed: int) -> np.ndarray:
    name, given = type(action_filter).__name__, chunk.copy()
    result = action_filter.apply(given, executed)
    if not np.array_equal(given, chunk):
        raise PlanError(f"the filter {name} edited the chunk that it was given; work on chunk.copy()")
    try:
        plan = as_actions(result, f"plan from the filter {name}")
    except ValueError as error:
        raise PlanError(str(error)) from None
    if plan.shape != chunk.shape:
        raise PlanError(f"the plan from the filter {name} has shape {plan.shape}, not the chunk's {chunk.shape}")
    return plan
