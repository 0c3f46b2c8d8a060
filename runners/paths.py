"""Where pace-bench itself lies."""

from pathlib import Path

HOME = Path(__file__).resolve().parent.parent
"""The folder that holds our packages."""
CONFIGS = HOME / "configs"  # by path, because `pkg://configs` can be shadowed
PACKAGES = ("analysis", "envs", "pace", "pace_actions", "pace_storage", "policies", "records", "runners")
