"""A folder's `eval`, which steps the simulator itself, turned into a policy that returns whole chunks.

`eval` runs until its first `take_action`, where the chunk is taken from it. At the next query it goes on: as many
actions pass as really ran, each followed by the observation of that moment. It is aborted on entering the next one.
So a window of frames ends up as it would have after a chunk that short.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pace_actions import SPACES, ActionSpace
from policies.base import EVERY_STEP, Observation, PolicyError
from policies.behaviour import CannotStopError
from policies.deploy.chunks import as_numbers, chunk_starting_with, is_same
from policies.deploy.program import Program
from policies.deploy.stand_ins import Taken, watched

OWN_SCHEDULE = "To run it as RoboTwin does, with no rule, use policy.own_schedule=true rule=fixed rule.horizon=1"
MAX_IDLE_EVALS = 100


class FolderPolicy:
    """What the three ways to run a folder share."""

    cameras: tuple[str, ...] = ()
    reads_robotwin = True
    gives = ()  # a second chunk for one observation would move the model's window
    history: int | str = 0

    def __init__(self, program: Program, space: ActionSpace) -> None:
        self.program, self._space, self.actions = program, space, space.name
        self._asked_at: int | None = None
        """The actions that had run at this episode's last query."""
        self._episode_seed = 0

    def reset(self, seed: int) -> None:
        self._asked_at, self._episode_seed = None, seed
        with self.program.running(seed):
            self.program.reset()

    def predict(self, observation: Observation, seed: int) -> np.ndarray:
        done = _actions_before(observation)
        if done == self._asked_at:
            if done:
                raise PolicyError(f"{self.program.name} has a memory, so it gives only one chunk for an observation")
            self.reset(self._episode_seed)  # asynchronous latency asks twice about the start
        chunk = self._predict(observation, seed)
        self._asked_at = done
        return chunk

    def finish(self) -> None:
        """Raise PolicyError if the episode that has just ended must not be scored."""
        self.program.env.raise_any_refusal()

    def _predict(self, observation: Observation, seed: int) -> np.ndarray:
        raise NotImplementedError

    def _action(self, taken: Taken | None) -> np.ndarray:
        name, space = self.program.name, self._space
        if taken is None:
            raise PolicyError(f"{name}'s eval returned without calling take_action. {OWN_SCHEDULE}")
        if taken.action_type != space.robotwin_type:
            options = {other.robotwin_type: f"add policy.actions={other.name}" for other in SPACES.values()}
            advice = options.get(taken.action_type, f"RoboTwin has only {' and '.join(options)}")
            raise PolicyError(f"{name} calls take_action with action_type={taken.action_type!r}; {advice}")
        if taken.action is None or taken.action.shape != (space.width,):
            given = "no array of numbers" if taken.action is None else f"shape {taken.action.shape}"
            raise PolicyError(f"{name} gave take_action {given}; it takes {space.description}")
        return taken.action


class OwnSchedule(FolderPolicy):
    """Each action is a chunk of its own and `eval` is never aborted, so it may do whatever it does in RoboTwin."""

    def _predict(self, observation: Observation, seed: int) -> np.ndarray:
        program = self.program
        program.env.show(observation)
        with program.running(seed):
            taken = program.coroutine.resume() if program.coroutine.is_paused else None
            for _ in range(MAX_IDLE_EVALS):
                taken = taken or program.begin_eval(program.model)
        if taken is None:
            raise PolicyError(f"{program.name}'s eval returned {MAX_IDLE_EVALS} times without calling take_action")
        return self._action(taken)[None]


class Act(FolderPolicy):
    """RoboTwin's ACT returns one action for each `eval`, from a chunk that it predicts whenever its clock is at 0."""

    def __init__(self, program: Program, space: ActionSpace, steps: int | None) -> None:
        super().__init__(program, space)
        self._steps = steps
        if program.model.temporal_agg:
            raise PolicyError(
                f"with temporal_agg, {program.name} averages its chunks and gives none to a rule. "
                f"Use +policy.args.temporal_agg=false, and filter=ensemble to average them here. {OWN_SCHEDULE}"
            )

    @staticmethod
    def fits(model: object) -> bool:
        return all(hasattr(model, name) for name in ("t", "query_frequency", "temporal_agg", "post_process"))

    def _predict(self, observation: Observation, seed: int) -> np.ndarray:
        program, model = self.program, self.program.model
        program.env.show(observation)
        with program.running(seed):
            model.t = 0
            first = self._action(program.begin_eval(model))
            is_alone = program.coroutine.resume() is None
            raw = as_numbers(getattr(model, "all_actions", None))
            chunk = chunk_starting_with(first, [] if raw is None else [model.post_process(raw)])
        if not is_alone or len(chunk) < max(model.query_frequency, 2):
            raise PolicyError(
                f"{program.name} keeps a queue of actions, but not as RoboTwin's ACT does. {OWN_SCHEDULE}"
            )
        return chunk[: model.query_frequency][: self._steps]


class Chunked(FolderPolicy):
    """For an `eval` that predicts one chunk and runs it. Each action that it takes is checked against that chunk."""

    def __init__(
        self, program: Program, space: ActionSpace, history: int | None, steps: int | None, previews: bool
    ) -> None:
        """It reads `history` frames before a query, and runs `steps` actions of a chunk. None is all of them.

        With `previews`, a copy of the process says what `eval` will do. Without, or where the copy fails, the chunk
        must be an array that `eval` holds.
        """
        super().__init__(program, space)
        self.history, self._steps, self._previews = EVERY_STEP if history is None else history, steps, previews
        self._advice = OWN_SCHEDULE
        self._results: list[Any] = []
        self._model = watched(program.model, self._results)
        self._chunk = np.empty((0, space.width))
        self._passed = 0
        """How many of the chunk's actions `eval` has got past."""

    def finish(self) -> None:
        """Let the last `eval` end, as RoboTwin does. Only that checks its actions, and shows how many it runs."""
        with self.program.running():
            while self.program.coroutine.is_paused:
                self._pass_action()
        super().finish()

    def _predict(self, observation: Observation, seed: int) -> np.ndarray:
        program = self.program
        if self._asked_at is not None:
            with program.running():
                self._catch_up(observation, self._asked_at)
        program.env.show(observation)
        self._results.clear()
        with program.running(seed):
            taken = program.begin_eval(self._model, self._previews)
        first = self._action(taken)
        assert taken is not None
        self._chunk, self._passed = chunk_starting_with(first, self._candidates(taken)), 0
        if self._asked_at is None and len(self._chunk) == 1:
            raise PolicyError(
                f"{program.name}'s eval shows only one action at a time: it may keep a queue, or work out each as it "
                f"goes. A rule needs an eval that predicts a chunk and then runs it. {self._advice}"
            )
        return self._chunk[: self._steps]

    def _candidates(self, taken: Taken) -> list[Any]:
        """Return what may be the chunk."""
        preview, held = taken.preview, [*self._results, *taken.nearby]
        if preview is None:
            return held
        self._previews, self._advice = preview.actions is not None, OWN_SCHEDULE
        if not preview.error:
            return [preview.actions]
        self._advice = (
            f"Or the cause is that the copy which previews its actions failed ({preview.error}). {OWN_SCHEDULE}"
        )
        return [preview.actions, *held]

    def _catch_up(self, observation: Observation, asked_at: int) -> None:
        """A frame that was not rendered cannot reach the query, so the last one that was stands in for it."""
        env, done = self.program.env, _actions_before(observation)
        frames = {_actions_before(frame): frame for frame in (*observation.previous, observation)}
        for count in range(asked_at + 1, done + 1):
            is_needed = isinstance(self.history, str) or done - count <= self.history
            if not self.program.coroutine.is_paused or (is_needed and count not in frames):
                raise PolicyError(f"{self.program.name} must be asked at every query, and the sampler left one out")
            if count in frames:
                env.show(frames[count])
            env.count_actions(count)
            self._pass_action()
        if env.is_used_by(self.program.coroutine.abort):
            raise CannotStopError(
                f"{self.program.name}'s eval goes on after it is stopped at the horizon, so its frames would be wrong. "
                "Remove the bare `except:` or the `finally:` around its take_action"
            )

    def _pass_action(self) -> None:
        name, length = self.program.name, len(self._chunk)
        taken = self.program.coroutine.resume()
        self._results.clear()
        self._passed += 1
        if taken is None:
            if self._passed < len(self._chunk[: self._steps]):
                advice = f"To score it on those, add policy.steps={self._passed}" if self._passed > 1 else OWN_SCHEDULE
                raise PolicyError(f"{name}'s eval runs only {self._passed} of its chunk's {length} actions. {advice}")
        elif self._passed >= length or not is_same(self._action(taken), self._chunk[self._passed]):
            raise PolicyError(
                f"action {self._passed + 1} of {name}'s eval is not from the chunk of {length} that it began with: "
                f"it changes its actions as it goes, or predicts again. {self._advice}"
            )


def _actions_before(observation: Observation) -> int:
    """Holds for the policy are not among them."""
    return observation.robotwin["take_action_cnt"]
