"""Statistics, tables and figures from saved episodes. See docs/analysis.md."""

from analysis import extra  # noqa: F401
from analysis.contents import tables
from analysis.errors import InputError
from analysis.load.trials import read_trials

# Python binds a subpackage to its name only once, when it is first imported. So `load` stays the function.
from analysis.results import Results, load
from analysis.studies.real_robot import real_robot_tables

__all__ = ["InputError", "Results", "load", "read_trials", "real_robot_tables", "tables"]
