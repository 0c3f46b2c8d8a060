"""Find RoboTwin's code, configs and assets: in an official checkout, or in the PyPI runtime."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml

import envs
from envs.robotwin import digests
from envs.robotwin.instructions import phrases_of, templates_of
from envs.robotwin.quiet import muted
from envs.settings import SimSettings, SimulatorError
from pace_storage import digest

INSTALL = (
    'the simulator is not installed: in the pace-bench folder, run `uv run start.py`, or `pip install -e ".[sim]"` '
    "under Python 3.10 or 3.11. It needs x86-64 Linux"
)
SYSTEM_LIBRARIES = "libgl1 libglib2.0-0 libgomp1 libx11-6"


@dataclass(frozen=True)
class Source:
    """Nothing but `module` imports the simulator."""

    kind: str  # "checkout" or "runtime"
    root: Path  # holds assets/
    code: Path  # holds envs/ and description/

    @classmethod
    def find(cls, settings: SimSettings) -> Source:
        root = Path(settings.root).expanduser().resolve()
        if not (root / "assets" / "objects").is_dir():
            raise SimulatorError(f"{root} has no assets/objects; robotwin.root is the folder that holds assets/")
        has_code = (root / "envs" / "_base_task.py").is_file()
        if settings.source == "runtime" or (settings.source == "auto" and not has_code):
            return cls("runtime", root, runtime_folder())
        if (root / "env_cfg").is_dir() and not (root / "task_config" / "_eval_step_limit.yml").is_file():
            raise SimulatorError(
                f"{root} has RoboTwin's newer layout (env_cfg/): check out its stable_2.0 branch, "
                "or use its assets alone with robotwin.source=runtime"
            )
        if not has_code or not (root / "task_config").is_dir():
            raise SimulatorError(f"{root} is not a RoboTwin stable_2.0 checkout: it lacks envs/ or task_config/")
        if importlib.util.find_spec("sapien") is None:
            raise SimulatorError("SAPIEN is not installed: install pace-bench into this checkout's environment")
        return cls("checkout", root, root)

    @property
    def descriptions(self) -> Path:
        return self.code / "description"

    def config(self, name: str) -> dict[str, Any]:
        """Load one of RoboTwin's task configs, such as `demo_clean`."""
        folder = self.code / ("task_config" if self.kind == "checkout" else "configs/task")
        if not (folder / f"{name}.yml").is_file():
            known = sorted(path.stem for path in folder.glob("[!_]*.yml"))
            raise SimulatorError(f"unknown task config {name!r}; {folder} has {', '.join(known)}")
        return yaml.safe_load((folder / f"{name}.yml").read_bytes())

    def embodiment(self, task_config: str) -> tuple[Path, dict[str, Any]]:
        """Return the robot's folder and its `config.yml`."""
        names = self.config(task_config)["embodiment"]
        if len(names) != 1:
            raise SimulatorError(f"{task_config} pairs separate arms; use one two-arm robot, such as aloha-agilex")
        folder = self.root / self.config("_embodiment_config")[names[0]]["file_path"]
        if not (folder / "config.yml").is_file():
            raise SimulatorError(f"{folder} has no config.yml: download RoboTwin's embodiments into assets/")
        return folder, yaml.safe_load((folder / "config.yml").read_bytes())

    def revision(self, task_config: str) -> str:
        """Hash the code and configs that all tasks share."""
        package = self.code / "envs"
        code = digests.code_digests(package, digests.shared_code(package))
        return digest([code, self.config(task_config), self.config("_camera_config")])

    def curobo_revision(self) -> str:
        return digest(digests.curobo_digests(self.code / "envs"))

    def task_revision(self, task: str) -> str:
        """Hash the task's own code and its step limit."""
        code = digests.code_digests(self.code / "envs", self._task_code(task))
        limits = self.config("_eval_step_limit")
        if task not in limits:
            raise SimulatorError(f"{task} has no step limit; add it to task_config/_eval_step_limit.yml in {self.code}")
        return digest([code, limits[task]])

    def objects_of(self, task: str, known: Iterable[str]) -> list[str]:
        """Return those of the `known` objects that the task may load."""
        return digests.named_objects(self._task_code(task), sorted(known))

    def prompts_revision(self, task: str, split: str) -> str:
        """Hash the `seen` or `unseen` templates and object descriptions that the task's prompts can draw on."""
        folder = self.descriptions / "objects_description"
        objects = self.objects_of(task, (path.name for path in folder.glob("[!.]*")))
        models = [f"{name}/{path.stem}" for name in objects for path in (folder / name).glob("[!.]*.json")]
        phrases = {model: phrases_of(self.descriptions, model, split) for model in models}
        return digest([templates_of(self.descriptions, task, split), phrases])

    def assets_revision(self, task_config: str, cache_dir: Path | None) -> str:
        """Hash every byte of the robot, the objects and any textures in use. `cache_dir` remembers large files."""
        folders = [self.embodiment(task_config)[0], self.root / "assets" / "objects"]
        if self.config(task_config).get("domain_randomization", {}).get("random_background"):
            folders.append(self.root / "assets" / "background_texture" / "unseen")  # evaluation uses no others
        return digest([digests.asset_digests(folder, cache_dir) for folder in folders])

    def _task_code(self, task: str) -> list[Path]:
        if not (self.code / "envs" / f"{task}.py").is_file():
            raise SimulatorError(f"{self.code / 'envs'} has no task called {task!r}")
        return digests.task_code(self.code / "envs", task)

    def module(self, name: str) -> ModuleType:
        """Import a module of RoboTwin's `envs` package. For a checkout this changes the working directory."""
        from envs.robotwin.patches.imports import loaded_on_use  # which imports SAPIEN safely, before RoboTwin does

        with loaded_on_use():
            return self._import(name)

    def _import(self, name: str) -> ModuleType:
        from envs.robotwin.patches.planners import allow_missing_curobo

        os.environ["ASSETS_PATH"] = os.environ["ROBOTWIN_ASSETS_ROOT"] = str(self.root)
        if self.kind == "runtime":
            return importlib.import_module(f"robotwin.envs.{name}")
        os.chdir(self.root)  # it opens ./assets, even at import
        ours, theirs = str(Path(__file__).parents[1]), str(self.code / "envs")
        if envs.__path__ != [ours, theirs]:
            if "envs._GLOBAL_CONFIGS" in sys.modules:
                raise SimulatorError("one process can load only one RoboTwin checkout")
            # Its modules import `envs.…` absolutely, so they have to live inside our package of that name.
            # A namespace package works its path out again whenever `sys.path` changes, unless it is a plain list.
            envs.__path__ = [ours, theirs]
            allow_missing_curobo(self.code / "envs" / "robot")
        return importlib.import_module(f"envs.{name}")


@contextmanager
def simulator_imports() -> Iterator[None]:
    """Context manager for loading the simulator, which prints a great deal and needs some system libraries."""
    try:
        with muted():
            from envs.robotwin.patches.imports import loaded_on_use

            with loaded_on_use():
                yield
    except (ImportError, OSError) as error:
        if "cannot open shared object file" not in str(error):
            raise
        raise SimulatorError(f"{error}; on Debian or Ubuntu, run `apt-get install {SYSTEM_LIBRARIES}`") from None


def runtime_folder() -> Path:
    spec = importlib.util.find_spec("robotwin")
    if spec is None or spec.origin is None or importlib.util.find_spec("sapien") is None:
        raise SimulatorError(INSTALL)
    return Path(spec.origin).parent
