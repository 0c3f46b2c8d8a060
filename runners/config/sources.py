"""The configs to choose from: ours, and a user's under `--config-dir`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from runners.errors import UsageError
from runners.paths import CONFIGS, PACKAGES

GROUPS = ("task", "rule", "sampler", "filter", "disturbance", "setup", "policy", "experiment", "until", "cluster")
CLASS_GROUPS = ("rule", "sampler", "filter", "disturbance", "policy")
TASK_MARK = "<task.name>"
OCTAL_OR_BASE_60 = re.compile(r"[-+]?(0[0-7_]+|[1-9][\d_]*(:[0-5]?\d)+)")
PARSER = OverridesParser.create()


class Sources:
    def __init__(self, own_folder: str | None = None) -> None:
        self._folders = [CONFIGS, *([Path(own_folder).expanduser().absolute()] if own_folder else [])]
        if not self._folders[-1].is_dir():
            raise UsageError(f"--config-dir needs a folder, which {own_folder} is not")
        self._files: dict[str, dict[str, Path]] = {group: {} for group in GROUPS}
        for group, files in self._files.items():
            for path in (path for folder in self._folders for path in sorted(folder.glob(f"{group}/*.yaml"))):
                if files.setdefault(path.stem, path) != path:
                    raise UsageError(f"pace-bench has its own {group}={path.stem}, so {path} needs another name")
        self._read = cache(read_yaml)
        self._with_choices = cache(self._compose_choices)

    def choices(self, group: str) -> list[str]:
        return sorted(self._files[group])

    def config(self, group: str, name: str) -> dict[str, Any]:
        """Return one file's content, without its defaults."""
        return self._read(self._files[group][name])

    @contextmanager
    def hydra(self) -> Iterator[None]:
        """Context manager for `compose`. A caller's own Hydra is set aside meanwhile."""
        callers = GlobalHydra.instance().hydra
        GlobalHydra.instance().clear()
        try:
            with initialize_config_dir(str(CONFIGS), version_base="1.3"):
                yield
        except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
            raise UsageError(str(error.__cause__ or error).strip().partition("\n")[0]) from None
        finally:
            GlobalHydra.instance().hydra = callers

    def compose(self, values: dict[str, str]) -> dict[str, Any]:
        """Hydra is slow to compose, so it does that once for each choice of configs, and the options are set here."""
        config = deepcopy(self._with_choices(*(f"{key}={value}" for key, value in values.items() if key in GROUPS)))
        for key, value in values.items():
            if key not in GROUPS:
                OmegaConf.update(config, key, PARSER.parse_override(f"{key}={value}").value(), force_add=True)
        config.task = {"name": TASK_MARK}
        plain: Any = OmegaConf.to_container(config, resolve=True)
        for group in CLASS_GROUPS:
            if _names_a_users_class(plain[group]):
                plain[group] = {"_ignore_": [], "name": None} | plain[group]
                if values.get(group, "custom") != "custom":
                    plain[group]["_label_"] = values[group]
        return plain

    def _compose_choices(self, *choices: str) -> DictConfig:
        for group, _, name in (choice.partition("=") for choice in choices):
            self.config(group, name)  # which refuses what Hydra would misread
        own_folders = [f"hydra.searchpath=['file://{folder}']" for folder in self._folders[1:]]
        return compose("config", [*choices, *own_folders])


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a file as Hydra does. Unlike in plain YAML, `1e-3` is a number and a key given twice is an error."""
    try:
        content: Any = OmegaConf.to_container(OmegaConf.load(path))
        words: list[Any] = [token for token in yaml.scan(path.read_bytes()) if isinstance(token, yaml.ScalarToken)]
    except (OSError, UnicodeError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise UsageError(f"cannot read {path}: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise UsageError(f"{path} must hold a mapping of options; see docs/sweeps.md")
    for word in words:
        if word.plain and OCTAL_OR_BASE_60.fullmatch(word.value):
            raise UsageError(
                f"YAML reads {word.value} in line {word.start_mark.line + 1} of {path} as "
                f"{yaml.safe_load(word.value)}; write a number in plain digits, or quote a text"
            )
    return content


def _names_a_users_class(config: dict[str, Any]) -> bool:
    """A config that builds on one of ours inherits its `_label_`, so that alone does not make the class ours."""
    target = str(config.get("_target_"))
    is_labelled_stage = "_label_" in config and target.partition(".")[0] in PACKAGES
    return bool(config) and not is_labelled_stage and not target.startswith("runners.kinds.")
