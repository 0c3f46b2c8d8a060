"""Find RoboTwin's code, configs and assets: in an official checkout, or in the PyPI runtime."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml

import envs
from envs.quiet import muted
from envs.settings import SimSettings, SimulatorError

INSTALL = (
    'the simulator is not installed: run `pip install -e ".[sim]"` in the pace-bench folder '
    "(Python 3.10 or 3.11, x86-64 Linux, about 9 GB)"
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
        """Hash the code, configs and instructions that decide outcomes, so that an edit makes new jobs."""
        files = [*(self.code / "envs").rglob("*.py"), *self.descriptions.glob("task_instruction/*.json")]
        configs = [self.config(name) for name in (task_config, "_camera_config", "_eval_step_limit")]
        return _hash([*(path.read_bytes() for path in sorted(files)), yaml.safe_dump(configs).encode()])

    def assets_revision(self, task_config: str) -> str:
        """Hash the robot's description, the objects' annotations and the sizes of their meshes."""
        folder, config = self.embodiment(task_config)
        parts = [(folder / name).read_bytes() for name in ("config.yml", config["urdf_path"])]
        objects = self.root / "assets" / "objects"
        parts += [path.read_bytes() for path in sorted(objects.glob("[0-9]*/model_data*.json"))]
        return _hash([*parts, *(b"%d" % path.stat().st_size for path in sorted(objects.glob("[0-9]*/*/*.glb")))])

    def module(self, name: str) -> ModuleType:
        """Import a module of RoboTwin's `envs` package. For a checkout this changes the working directory."""
        os.environ["ASSETS_PATH"] = os.environ["ROBOTWIN_ASSETS_ROOT"] = str(self.root)
        if self.kind == "runtime":
            return importlib.import_module(f"robotwin.envs.{name}")
        os.chdir(self.root)  # it opens ./assets, even at import
        if str(self.code / "envs") not in envs.__path__:
            if len(envs.__path__) > 1:
                raise SimulatorError("one process can load only one RoboTwin checkout")
            from envs.patches.planners import allow_missing_curobo

            # Its modules import `envs.…` absolutely, so they have to live inside our package of that name.
            envs.__path__.append(str(self.code / "envs"))
            allow_missing_curobo(self.code / "envs" / "robot")
        return importlib.import_module(f"envs.{name}")


@contextmanager
def simulator_imports() -> Iterator[None]:
    """Hold while the simulator loads: it prints a great deal, and needs system libraries that pip cannot bring."""
    try:
        with muted():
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


def _hash(parts: list[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]
