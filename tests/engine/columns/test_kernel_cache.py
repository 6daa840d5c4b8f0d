"""The disk cache of compiled kernels, seen from fresh processes on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import workbench

CALLEE = """
from workbench.engine.columns.kernels import part_of_kernel

@part_of_kernel
def answer():
    return {}
"""
CALLER = """
from workbench.engine.columns.callee import answer
from workbench.engine.columns.kernels import kernel

@kernel("int64()")
def ask():
    return answer()
"""
SCRIPT = """
from workbench.engine.jobs import Job
stages = []
with Job(on_progress=lambda stage, _: stages.append(stage)).running():
    from workbench.engine.columns.caller import ask
print(ask(), "compiled" if stages else "loaded")
"""


@pytest.fixture
def columns(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(workbench.__file__).parent, tmp_path / "workbench", ignore=ignored)
    folder = tmp_path / "workbench" / "engine" / "columns"
    (folder / "callee.py").write_text(CALLEE.format(1))
    (folder / "caller.py").write_text(CALLER)
    return folder


def run(columns, home):
    variables = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "PYTHONDONTWRITEBYTECODE": "1"}
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-c", SCRIPT]
    return subprocess.check_output(
        command, cwd=columns.parents[2], env=environment | variables, text=True
    ).strip()


def test_a_change_in_another_file_rebuilds_the_kernel(columns, tmp_path):
    assert [run(columns, tmp_path), run(columns, tmp_path)] == ["1 compiled", "1 loaded"]
    (columns / "callee.py").write_text(CALLEE.format(2))
    assert run(columns, tmp_path) == "2 compiled"


def test_an_install_that_cannot_be_written_to(columns, tmp_path):
    # A file in the way stops even root, whom permissions do not.
    blocked = columns / "__pycache__"
    blocked.touch()
    assert [run(columns, tmp_path), run(columns, tmp_path)] == ["1 compiled", "1 loaded"]
    assert run(columns, home=blocked) == "1 compiled"
