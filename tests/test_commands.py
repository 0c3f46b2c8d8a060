"""Habits of a shell and of Python that every command and package must allow."""

import importlib
import os
import pkgutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

JOB = next((ROOT / "results/test").glob("*click_bell*"))


@pytest.mark.parametrize(
    "command", [f"analysis.report {JOB} --no-figures", f"analysis.jobs {JOB}", "runners.sweep --cfg job"]
)
def test_a_reader_that_stops_early_causes_no_error(tmp_path, command):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [sys.executable, "-m", *command.split()], cwd=tmp_path, stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert done.stderr == b""


def test_the_function_load_hides_no_module_of_the_package_load():
    for module in pkgutil.iter_modules(importlib.import_module("analysis.load").__path__):
        names = {}
        exec(f"import analysis.load.{module.name} as found", names)
        assert names["found"].__name__ == f"analysis.load.{module.name}"
