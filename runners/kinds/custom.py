"""`rule=custom`, `policy=custom` and the like: a user's class, with the code and files that it depends on."""

from __future__ import annotations

import inspect
import json
import os
import pkgutil
import sys
import uuid
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
from pydantic import Field

from envs.disturbances.base import Disturbance
from envs.settings import SimSettings
from envs.starter.tasks import TASKS
from pace.executor import can_interrupt
from pace_actions import JOINTS, SPACES, ActionSpace
from pace_actions.objects import ESTIMATES
from policies.base import CAMERAS, Policy, PolicyError, gives, named_cameras
from records import digest
from runners.errors import MismatchError, UsageError
from runners.fingerprint.files import Folders, absolute_if_path, map_texts
from runners.fingerprint.modules import import_folders, module_digest, noting_added_folders, refresh, users_modules
from runners.fingerprint.objects import ObjectFingerprint, changed_attributes, has_no_module
from runners.kinds.base import ANYTHING, Kind, PolicyKind, Self, StageKind

METHODS = {
    "rule": ("horizon",),
    "sampler": ("choose",),
    "filter": ("reset", "apply"),
    "disturbance": (),
    "policy": ("predict",),
}
DISTURBING = ("executed", "seen", "on_tick")
THIS_PROCESS = uuid.uuid4().hex


class UserClass(Kind):
    is_users = True
    group: str
    name: str
    target: str
    options: dict[str, Any]
    ignored: list[str]
    """Options that, by the user's word, cannot change an outcome."""
    task_options: dict[str, str]
    """Options that mention the task, each as it reads for any task."""
    declared: list[str]
    """A stage's `needs`, or a policy's `gives`."""
    named_cameras: list[str]
    """Those of a rule."""
    spaces: list[str]
    """The action spaces that its `actions` names."""
    roots: list[str]
    search_path: list[str]
    pickled: tuple[str, str, bytes] | None = Field(repr=False)
    """For a class with no module to import: the process that defined it, its digest, and the class."""
    attributes: dict[str, Any]
    """Those that a script has changed on the class."""
    digests: dict[str, str] = {}  # noqa: RUF012
    """Of its modules."""
    folders: Folders | None = None
    files: dict[str, str] = {}  # noqa: RUF012

    @classmethod
    def of(cls: type[Self], group: str, target: str, config: dict[str, Any], task: str) -> Self:
        """Import the class and try its options, or raise ValueError or TypeError."""
        options, module = dict(config), target.partition(":")[0]
        given_name, ignored = options.pop("name"), options.pop("_ignore_")
        default_name = options.pop("_label_", target.replace(":", ".").rpartition(".")[2])
        name = given_name or default_name
        ignored = [ignored] if isinstance(ignored, str) else ignored
        if stray := set(ignored) - set(options):
            raise ValueError(f"_ignore_ names {stray.pop()!r}, but the options are {', '.join(options) or 'none'}")
        roots, pickled = [module], None
        try:
            refresh(roots)
            factory = pkgutil.resolve_name(target)
        except (ImportError, AttributeError, SyntaxError) as error:
            raise ValueError(f"cannot import it ({error}); start in its folder, or install its package") from None
        if given_name is not None and _takes_a_name(factory):  # or its default would be scored under this label
            options["name"] = given_name
        if has_no_module(factory):
            fingerprint = ObjectFingerprint(factory)
            roots, pickled = fingerprint.modules, (THIS_PROCESS, fingerprint.digest, cloudpickle.dumps(factory))
        elif origin := getattr(factory, "__module__", None):
            roots = [origin] if target.startswith("pace.") else [module, origin]
        try:
            texts = {key: json.dumps(value, allow_nan=False) for key, value in options.items() if key not in ignored}
        except ValueError:
            raise ValueError("an option is nan or inf; give a finite number, or quote the word for Hydra") from None
        task_options = {key: text.replace(task, "TASK") for key, text in texts.items() if task in text}
        options = map_texts(absolute_if_path, options)
        declared, cameras = _try_out(group, factory, options)
        fields = {"group": group, "name": name, "target": target, "options": options, "ignored": ignored}
        fields |= {
            "declared": declared,
            "named_cameras": cameras,
            "spaces": _spaces(group, factory),
            "attributes": {} if pickled else changed_attributes(factory),
        }
        return cls(**fields, task_options=task_options, roots=roots, search_path=import_folders(roots), pickled=pickled)  # type: ignore[call-arg]

    def identity(self) -> dict[str, Any]:
        options = map_texts(lambda text: self.files.get(text, text), self._counted_options())
        options |= {f"class.{name}": repr(value) for name, value in self.attributes.items()}
        return {"name": f"custom:{self.name}", "target": self.target, "options": options}

    def per_task(self) -> list[str]:
        return [f"options.{name}" for name in self.task_options]

    def fingerprinted(self, folders: Folders) -> UserClass:
        found: dict[str, str | None] = {}
        try:
            map_texts(lambda text: found.setdefault(text, folders.digest(text)), self._counted_options())
        except (OSError, ValueError) as error:
            raise UsageError(f"{self.group} {self.name}: {error}. {self._how_to_ignore()}") from None
        files = {text: content for text, content in found.items() if content}
        digests = {name: module.digest for name, module in users_modules(self.roots).items()}
        hashed = self.updated(digests=digests, folders=folders, files=files)
        return hashed.updated(code=hashed.current_code())

    def current_code(self) -> str:
        sys.path += [folder for folder in self.search_path if folder not in sys.path]
        return digest([{name: module_digest(name) for name in self.digests}, self.pickled and self.pickled[1]])

    def verify(self) -> None:
        super().verify()
        for text, content in self.files.items():
            if self.folders and self.folders.digest(text) != content:
                raise MismatchError(f"{text} is not as it was when the sweep began. {self._how_to_ignore()}")

    def instantiate(self) -> Any:
        refresh(self.roots)
        if self.pickled and self.pickled[0] != THIS_PROCESS:
            factory = cloudpickle.loads(self.pickled[2])
        else:
            factory = pkgutil.resolve_name(self.target)
        for name, value in self.attributes.items():
            setattr(factory, name, value)
        before = Path.cwd()
        try:
            with suppress(OSError):  # for a bare word that is a file's name; another node may lack the folder
                os.chdir(self.folders.working if self.folders else before)
            with noting_added_folders():
                return factory(**self.options)
        finally:
            os.chdir(before)

    def _counted_options(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if name not in self.ignored}

    def _how_to_ignore(self) -> str:
        return f"If the class does not read it, name its option in {self.group}._ignore_=[NAME]"


class UserStage(UserClass, StageKind):
    def label(self) -> str:
        return self.name

    def needs(self) -> list[str]:
        return self.declared

    def cameras(self) -> list[str]:
        return self.named_cameras

    def for_actions(self, space: ActionSpace) -> UserStage:
        if space.name not in self.spaces:
            raise ValueError(
                f"the policy's actions are {space.name}. If the class reads those, give it actions = {space.name!r}"
            )
        return self

    def build(self, sim: SimSettings) -> Any:
        return self.instantiate()


class UserPolicy(UserClass, PolicyKind):
    def checkpoint_set(self) -> str | None:
        return ", ".join("/".join(text.strip('"').split("/")[-3:]) for text in self.task_options.values()) or None

    def action_space(self) -> ActionSpace:
        return SPACES[self.spaces[0]]

    def cameras(self) -> None:
        return None  # it may set them in `__init__`

    def gives(self, task: str) -> list[str]:
        return [*self.declared, "objects"] if task in TASKS else self.declared

    def estimates_objects(self) -> bool:
        return ESTIMATES in self.declared

    def open(self, task: str) -> AbstractContextManager[Policy]:
        policy = _last_built(self)
        own = getattr(policy, "actions", None)
        if isinstance(own, str) and own in SPACES and own != self.spaces[0]:
            raise PolicyError(f"{self.target} must say actions = {own!r} before it is built: as a class attribute")
        return nullcontext(policy)


_last_built = lru_cache(maxsize=1)(UserClass.instantiate)
forget_built_policy = _last_built.cache_clear


def _spaces(group: str, factory: Any) -> list[str]:
    """An `actions` that holds no names, such as a method or a table of numbers, is the class's own business."""
    named = getattr(factory, "actions", None)
    named = [named] if isinstance(named, str) else named
    if not isinstance(named, tuple | list) or not named or not all(isinstance(name, str) for name in named):
        return [JOINTS.name]
    if not set(named) <= set(SPACES) or (group == "policy" and len(named) > 1):
        raise ValueError(f"actions must be {' or '.join(map(repr, SPACES))}, not {factory.actions!r}")
    return list(named)


def _takes_a_name(factory: Any) -> bool:
    """A class that passes its other keywords on takes whatever its bases do."""
    for owner in getattr(factory, "__mro__", [factory]):
        if owner is object:  # nothing is left to pass them to, so it reads them itself
            break
        parameters = inspect.signature(owner).parameters
        if "name" in parameters:
            break
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            return False
    return True


def _disturbs(found: object) -> bool:
    kind = type(found)
    return issubclass(kind, Disturbance) and any(getattr(kind, x) is not getattr(Disturbance, x) for x in DISTURBING)


def _try_out(group: str, factory: Any, options: dict[str, Any]) -> tuple[list[str], list[str]]:
    """Check the options and methods. Return what the class needs or gives, and the cameras that a rule names."""
    inspect.signature(factory).bind(**options)
    if group == "policy" and not inspect.isclass(factory):
        return [ANYTHING], []  # only the policy that it builds can say
    found = factory if group == "policy" else factory(**options)  # a policy may need a worker's GPU
    if group == "disturbance" and not _disturbs(found):
        raise ValueError(
            "a disturbance is a subclass of envs.disturbances.base.Disturbance "
            f"with its own {' or '.join(DISTURBING)}; see docs/starter.md"
        )
    for method in METHODS[group]:
        if not callable(getattr(found, method, None)):
            raise ValueError(f"a {group} needs a method {method}(); see docs/rules.md")
    declared = gives(found) if group == "policy" else getattr(found, "needs", ())
    if isinstance(declared, str) or not all(isinstance(name, str) and name.isidentifier() for name in declared):
        raise ValueError(f'needs and gives are tuples of names, as in ("samples", "attention"), not {declared!r}')
    if group == "policy" and "guidance" in declared and not hasattr(found, "sample"):
        raise ValueError("a policy that gives guidance needs a method sample(); see docs/policies.md")
    if group != "rule":
        return list(declared), []
    if can_interrupt(found):
        try:
            inspect.signature(found.interrupt).bind(None)
        except TypeError:
            raise ValueError("interrupt must take one argument, the context; see docs/rules.md") from None
    cameras = [*named_cameras(found, "cameras"), *named_cameras(found, "depth")]
    if strange := [name for name in cameras if not name.endswith("_camera")]:
        raise ValueError(f"there is no camera {strange[0]!r}; choose from {', '.join(CAMERAS)}")
    return list(declared), cameras
