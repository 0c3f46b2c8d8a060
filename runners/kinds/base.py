"""What the runner needs of a rule, a filter or a policy.

A kind starts as its config's options. `prepare` returns a copy with whatever had to be looked up or made for one
task, and `fingerprinted` adds what stands for its code and files. That copy gives the job its settings, and travels
to the workers, which `verify` it and build the real thing from it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from envs.settings import SimSettings
from pace_actions import JOINTS, ActionSpace
from policies.base import CAMERAS, Policy
from runners.errors import MismatchError
from runners.fingerprint.files import Folders
from runners.fingerprint.revisions import Part
from runners.kinds.options import CalibrationOptions, Options
from runners.progress import Progress

Demonstration = tuple[np.ndarray, np.ndarray]  # (T, D) joint states and (T, F) object states
PolicyCheck = tuple[str, Callable[[], str]]
"""A name, and a function that returns what it found or raises an error that says what to do."""
TRAINING = "Training policies"
ANYTHING = "*"
"""Among what a policy gives: only the built policy can say."""
Value = TypeVar("Value")
Self = TypeVar("Self", bound="Kind")


class TaskContext(Protocol):
    """What a kind may draw on while it prepares for a task."""

    task: str
    sim: SimSettings
    cache_dir: Path
    progress: Progress
    has_own_demonstrations: bool
    """Whether the expert's demonstrations here are the ones that the policy learned from."""

    async def demonstrations(self) -> list[Demonstration]: ...

    async def calibrated(self, made_by: object, calibrate: Callable[[], Awaitable[list[Any]]]) -> list[Any]:
        """Return the JSON values that `calibrate` makes of the demonstrations, from the cache if they are there."""
        ...

    async def on_a_worker(self, function: Callable[..., Value], *arguments: Any) -> Value: ...

    async def films(self) -> list[bytes]:
        """Return the demonstrations as pickled `envs.expert.films.Film`s."""
        ...

    async def in_training(self, function: Callable[..., Value], *arguments: Any) -> Value:
        """Call it on a worker with a long deadline, as one step of the progress of `TRAINING`."""
        ...

    async def trained(self, made_by: object, train: Callable[[], Awaitable[bytes]]) -> bytes:
        """Return the .npz that `train` makes, from the cache if it is there."""
        ...


class Kind(Options):
    is_users: ClassVar[bool] = False
    """Whether it runs a user's code, which may depend on what no hash sees."""
    code: str = ""
    provenance: dict[str, Any] = {}  # noqa: RUF012

    def __hash__(self) -> int:
        return hash(repr(self))

    def updated(self: Self, **fields: Any) -> Self:
        return self.model_copy(update=fields)

    def identity(self) -> dict[str, Any]:
        """Return whatever about this kind can change an outcome, its code aside, as JSON can hold it."""
        raise NotImplementedError

    def per_task(self) -> Sequence[str]:
        """Return the dotted names, within `identity()`, of what belongs to the task alone."""
        return ()

    def modules(self) -> Sequence[str]:
        """Name the modules that do its work. They count with all that they import, and the kind's own alone."""
        return ()

    def parts(self) -> list[Part]:
        """Return the parts of our code that it runs, each of which has a revision."""
        return [self._part(self.identity()["name"])]

    def _part(self, name: str) -> Part:
        return Part(name, tuple(self.modules()), alone=(type(self).__module__,))

    def settings(self) -> dict[str, Any]:
        return self.identity() | {"code": self.code}

    def current_code(self) -> str:
        return ", ".join(part.revision() for part in self.parts())

    def fingerprinted(self: Self, folders: Folders) -> Self:
        return self.updated(code=self.current_code())

    def verify(self) -> None:
        """Raise MismatchError unless this process would run what `fingerprinted` found."""
        if self.current_code() != self.code:
            raise MismatchError(
                f"the code of {self.identity()['name']} is not as it was when the sweep began; "
                "install the same on every node, and leave it alone while a sweep runs"
            )


class StageKind(Kind):
    """A rule, sampler, filter, disturbance or latency."""

    def label(self) -> str:
        """Name it by how it departs from the defaults, as in `pace_d5_rho10`."""
        raise NotImplementedError

    def build(self, sim: SimSettings) -> Any:
        raise NotImplementedError

    def for_actions(self, space: ActionSpace) -> StageKind:
        """Return it as it runs on such chunks, or raise ValueError if it has no meaning for them."""
        if space.name not in self.action_spaces():
            raise ValueError(
                f"it is for {' or '.join(self.action_spaces())}, and the policy's actions are {space.name}"
            )
        return self

    def for_estimates(self) -> StageKind:
        """Return it as it runs with a policy that `estimates_objects`."""
        return self

    def action_spaces(self) -> Collection[str]:
        return (JOINTS.name,)

    def needs(self) -> Sequence[str]:
        """Return what the policy must be able to give."""
        return ()

    def cameras(self) -> Sequence[str]:
        """Return those that are rendered for it."""
        return ()

    def check(self, tasks: Sequence[str], sim: SimSettings, calibration: CalibrationOptions, has_own: bool) -> None:
        """Raise UsageError if `prepare` is bound to fail. `has_own` is the context's `has_own_demonstrations`."""

    async def prepare(self: Self, context: TaskContext, calibration: CalibrationOptions) -> Self:
        return self

    def rehearsal(self) -> tuple[StageKind, int] | None:
        """Return a rule and a number of episodes, if it must be `rehearsed` on the policy's chunks in those."""
        return None

    def rehearsed(self, chunks: np.ndarray) -> dict[str, Any]:
        """Return the fields that these (N, L, D) chunks settle, as JSON can hold them."""
        return {}

    def runs_whole_chunks(self) -> bool:
        """Say whether it is a rule that cuts nothing, and whose label names no horizon."""
        return False

    def leader(self) -> StageKind | None:
        """Return the rule whose job must finish first, to pass its horizons to `follow`."""
        return None

    def follow(self: Self, leader: StageKind, horizons: Counter[int]) -> Self:
        return self

    def same_as(self) -> StageKind | None:
        """Return a plainer rule that gives the very same episodes, so that the two jobs can share them."""
        return None


class PolicyKind(Kind):
    def checks(self, tasks: Sequence[str], cache_dir: Path, clustered: bool) -> Iterator[PolicyCheck]:
        """Yield what can be checked without a worker."""
        yield from ()

    async def prepare(self: Self, context: TaskContext) -> Self:
        return self

    def check_observations(self, data_types: Mapping[str, bool], has_gpu: bool) -> None:
        """Raise PolicyError if it cannot be given what it reads, under a task config with these `data_types`."""

    def located(self, robotwin_root: str) -> PolicyKind:
        """Return it with any path that may lie in `robotwin.root` made absolute, or raise PolicyError."""
        return self

    def picture_settings(self) -> dict[str, Any]:
        """Return the options of `robotwin` under which it learned to see, if it can run under no others."""
        return {}

    def action_space(self) -> ActionSpace:
        return JOINTS

    def longest_chunk(self) -> int | None:
        """Return how many actions of a chunk it runs at most, if it cuts its chunks short."""
        return None

    def checkpoint(self) -> dict[str, Any]:
        """Return the part of its identity that is always the task's own."""
        return {}

    def checkpoint_set(self) -> str | None:
        """Return a name that its checkpoints for all tasks share, so that a report can tell two sets apart."""
        return None

    def cameras(self) -> Sequence[str] | None:
        """Return those that it reads, or None if only the opened policy can say."""
        return CAMERAS

    def gives(self, task: str) -> Sequence[str]:
        """Return what rules and samplers can ask of it, and "objects" if it reads their state."""
        return ("samples",)

    def estimates_objects(self) -> bool:
        """Say whether it gives its own estimates of the objects. Unlike `gives`, this asks no server."""
        return False

    def training_demonstrations(self) -> int | None:
        """Return how many of the expert's demonstrations it learns from, if it is trained here."""
        return None

    def addresses(self) -> Sequence[str]:
        """Return its servers, if the user runs them and each can play only one episode at a time."""
        return ()

    def at(self: Self, address: str) -> Self:
        """Return it for an episode that has been lent that one of its `addresses`."""
        raise NotImplementedError

    def open(self, task: str) -> AbstractContextManager[Policy]:
        raise NotImplementedError
