"""Statistics, tables and figures from saved episodes. See docs/analysis.md."""

import sys
from inspect import getmembers, ismodule

from analysis import extra  # noqa: F401
from analysis.contents import tables
from analysis.errors import InputError
from analysis.load.trials import read_trials
from analysis.results import Results, load
from analysis.studies.real_robot import real_robot_tables

# `load` is this function, and also a subpackage. `import analysis.load.runs as runs` looks on the function.
vars(load).update(getmembers(sys.modules["analysis.load"], ismodule))

__all__ = ["InputError", "Results", "load", "read_trials", "real_robot_tables", "tables"]
