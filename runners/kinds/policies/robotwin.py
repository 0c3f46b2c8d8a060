"""`policy=robotwin`: a folder with RoboTwin's `deploy_policy.py`."""

from __future__ import annotations

import importlib.util
import json
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictBool

from pace_actions import JOINTS, SPACES, ActionSpace
from policies.base import Policy, PolicyError
from policies.deploy.bundled import recognise
from policies.deploy.folder import Folder, Hashed
from policies.deploy.policy import Act, Chunked, FolderPolicy, OwnSchedule
from policies.deploy.program import Package, Program
from records import digest
from runners.errors import MismatchError
from runners.fingerprint.files import Folders
from runners.fingerprint.revisions import Part
from runners.kinds.base import PolicyCheck, PolicyKind, TaskContext
from runners.kinds.options import absolute
from runners.paths import HOME

ENTRIES = ("deploy_policy.py", "__init__.py")
"""RoboTwin imports the folder as a package, and some give their adapter another name."""
SET_ELSEWHERE = {"task_name": "task", "task_config": "robotwin.task_config"}


class RoboTwinKind(PolicyKind):
    is_users = True
    folder: str | None
    args: dict[str, Any]
    named_files: Annotated[list[str] | None, BeforeValidator(lambda x: [x] if isinstance(x, str) else x)] = Field(
        alias="checkpoint"
    )
    name: str | None
    actions: Literal["joints", "ee"]
    history: Annotated[int, Field(strict=True, ge=0, le=100)] | None
    steps: Annotated[int, Field(strict=True, ge=2)] | None
    own_schedule: StrictBool
    started_in: Path = Field(default_factory=Path.cwd)
    task: str = ""
    arguments: dict[str, Any] = {}  # noqa: RUF012
    """All that `get_model` is given."""
    session: str = ""
    """No two sweeps share a loaded model, since a file that no hash sees may have changed between them."""
    folders: Folders | None = None
    hashed: Hashed | None = Field(None, repr=False)

    def model_post_init(self, _: object) -> None:
        if not self.folder:
            raise ValueError("folder is needed: the folder that holds deploy_policy.py, such as policy/DP")
        for name, option in SET_ELSEWHERE.items():
            if name in self.args:
                raise ValueError(f"args.{name} is set by {option}=...; use that")
        if self.own_schedule and (self.steps or self.history is not None):
            raise ValueError("own_schedule gives it every frame and cuts nothing; leave out policy.steps and history")

    def located(self, robotwin_root: str) -> RoboTwinKind:
        typed = str(self.folder)
        places = [absolute(typed), *([Path(robotwin_root, typed)] if robotwin_root else [])]
        found = {place.resolve(): place for place in places if any((place / name).is_file() for name in ENTRIES)}
        if not found:
            raise PolicyError(f"policy.folder needs a folder with deploy_policy.py; {places[-1]} has none")
        if len(found) > 1:
            raise PolicyError(f"policy.folder could be {places[0]} or {places[1]}; give its whole path")
        if HOME.is_relative_to(*found):
            raise PolicyError("policy.folder holds pace-bench itself; give the policy a folder of its own")
        return self.updated(folder=str(*found.values()))

    def checks(self, tasks: Sequence[str], cache_dir: Path, clustered: bool) -> Iterator[PolicyCheck]:
        def has_files() -> str:
            folder = self._folder()
            for task in tasks:
                folder.checkpoint_paths(self._arguments(task), self._named_paths())
            known = recognise(folder.path)
            return f"{folder.path}, which is RoboTwin's {known.name}" if known else str(folder.path)

        yield "policy folder", has_files

    async def prepare(self, context: TaskContext) -> RoboTwinKind:
        folder, wanted = self._folder(), context.sim.instruction_type
        arguments = {"instruction_type": wanted} | self._arguments(context.task)
        arguments["task_config"] = context.sim.task_config
        if arguments["instruction_type"] not in (wanted, None):
            raise PolicyError(
                f"{folder.path.name} asks for {arguments['instruction_type']} instructions. Add "
                f"robotwin.instruction_type={arguments['instruction_type']}, or +policy.args.instruction_type={wanted}"
            )
        arguments["instruction_type"] = wanted
        for name in folder.unmentioned(self.args):
            context.progress.warn(f"nothing in {folder.path} mentions {name}; is policy.args.{name} spelled rightly?")
        if steps := self.longest_chunk():
            how = "predicts when it chooses" if self.own_schedule else f"runs at most {steps} actions of each chunk"
            context.progress.warn(f"{folder.path.name} {how}, so its jobs name it {self.identity()['name']}")
        return self.updated(task=context.task, arguments=arguments, session=uuid.uuid4().hex)

    def check_observations(self, data_types: Mapping[str, bool], has_gpu: bool) -> None:
        folder = self._folder().path
        known = recognise(folder)
        if not data_types.get("pointcloud"):
            if known and known.needs_point_clouds:
                raise PolicyError(
                    f"{folder.name} reads point clouds, and this task config makes none. Choose a "
                    "robotwin.task_config that has `pointcloud: true` under data_type"
                )
        elif not (has_gpu and importlib.util.find_spec("pytorch3d")):
            raise PolicyError(
                "this task config makes point clouds, for which RoboTwin needs a CUDA GPU and pytorch3d. "
                "If the policy reads none, set `pointcloud: false` under its data_type"
            )

    def action_space(self) -> ActionSpace:
        return SPACES[self.actions]

    def longest_chunk(self) -> int | None:
        if self.own_schedule:
            return 1
        known = recognise(self._folder().path)
        own = known.steps(self._arguments(self.task)) if known else None
        return min((steps for steps in (self.steps, own) if steps), default=None)

    def gives(self, task: str) -> tuple[str, ...]:
        return ()

    def identity(self) -> dict[str, Any]:
        steps = self.longest_chunk()
        remark = "_own_schedule" if self.own_schedule else f"_first{steps}" if steps else ""
        return {
            "name": f"robotwin:{self.name or self._folder().path.name}{remark}",
            "folder": self.hashed and digest(self.hashed.code),
            "args": self._plain_arguments(),
            "history": self.history,
        }

    def per_task(self) -> list[str]:
        return [f"args.{name}" for name, value in self._plain_arguments().items() if self.task in json.dumps(value)]

    def checkpoint(self) -> dict[str, Any]:
        return {"files": self.hashed and digest(list(self.hashed.checkpoint.values()))}

    def checkpoint_set(self) -> str | None:
        paths = self._folder().checkpoint_paths(self.arguments, self._named_paths())
        return "/".join(paths[0].parts[-3:]).replace(self.task, "TASK") if paths else None

    def modules(self) -> list[str]:
        return [FolderPolicy.__module__, Folder.__module__]

    def parts(self) -> list[Part]:
        return [self._part("robotwin")]

    def fingerprinted(self, folders: Folders) -> RoboTwinKind:
        hashed = self._folder().hashed(self.arguments, self._named_paths(), folders.cache, (folders.results,))
        return self.updated(code=self.current_code(), folders=folders, hashed=hashed)

    def verify(self) -> None:
        super().verify()
        changed = self.hashed and self.folders and self._folder().changed_file(self.hashed, self.folders.cache)
        if changed:
            raise MismatchError(
                f"{changed} is not as it was when the sweep began. If the policy only writes it, "
                "name what it loads with policy.checkpoint=PATH, or policy.checkpoint=[] for nothing"
            )

    @contextmanager
    def open(self, task: str) -> Iterator[Policy]:
        key = repr(self)
        if key not in _loaded:
            _unload()  # first, since a GPU may not hold two
            _loaded[key] = self._load()
        try:
            yield _loaded[key]
            _loaded[key].finish()
        except BaseException:  # its `eval` may be anywhere
            _unload()
            raise

    def _load(self) -> FolderPolicy:
        folder, space = self._folder(), self.action_space()
        program = Program(Package(folder.path, folder.root, self.identity()["folder"]), self.arguments)
        try:
            is_act = Act.fits(program.model)
            if is_act and getattr(program.model, "stats", "") is None:
                raise PolicyError(f"{program.name} loaded no checkpoint; set +policy.args.ckpt_dir to its folder")
            if self.own_schedule:
                return OwnSchedule(program, space)
            if is_act:
                return Act(program, space, self.steps)
        except PolicyError:
            program.coroutine.close()
            raise
        known, history = recognise(folder.path), self.history
        if known:
            history = max(known.history(program.model), history or 0)
        return Chunked(program, space, history, self.longest_chunk(), previews=not known)

    def _folder(self) -> Folder:
        return Folder.at(Path(str(self.folder)), self.started_in)

    def _named_paths(self) -> list[Path] | None:
        if self.named_files is None:
            return None
        return [self._folder().find(text, self.started_in) for text in self.named_files]

    def _arguments(self, task: str) -> dict[str, Any]:
        folder = self._folder()
        arguments = folder.defaults() | self.args
        for name, value in ("policy_name", folder.path.name), ("seed", 0):
            if arguments.get(name) is None:
                arguments[name] = value
        left, right = map(len, JOINTS.arms)
        return {"ckpt_setting": None} | arguments | {"task_name": task, "left_arm_dim": left, "right_arm_dim": right}

    def _plain_arguments(self) -> dict[str, Any]:
        """Return them as JSON can hold them, less those that the job's other settings give."""
        given = (*SET_ELSEWHERE, "instruction_type", "left_arm_dim", "right_arm_dim")
        counted = {name: value for name, value in self.arguments.items() if name not in given}
        return json.loads(json.dumps(counted, default=str), parse_constant=str)


_loaded: dict[str, FolderPolicy] = {}  # at most one


def _unload() -> None:
    while _loaded:
        _loaded.popitem()[1].program.coroutine.close()
