"""The package as users install it: from a wheel made of the sdist, and from a git URL."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
UV = os.environ.get("UV") or shutil.which("uv") or "uv"
SOURCES = ["workbench", "widgets", "notebooks", "pyproject.toml", "README.md", ".gitignore"]

USE_IT = """
import sys
from pathlib import Path
import workbench as wb
from workbench.cli.lab import find_notebooks
from workbench.extension.views import sources

assert Path(wb.__file__).is_relative_to(sys.prefix)
assert sources.WIDGETS.is_relative_to(sys.prefix)
table = wb.ResultTable(wb.aql("FOR n IN 1..3 RETURN n * 2"))
assert (sources.WIDGETS / table.module).is_file()
assert table.result.to_list() == [{"value": 2}, {"value": 4}, {"value": 6}]
assert Path(sys.prefix, "share/jupyter/labextensions/workbench/entry.js").is_file()
print(*sorted(path.name for path in find_notebooks()[1].iterdir()))
"""


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def project(tmp_path):
    """A copy of the working tree, so that uncommitted changes are tested too."""
    copy = tmp_path / "project"
    copy.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, copy)
    return copy


def wheel_from_sdist(project):
    run(UV, "build", "--python", sys.executable, cwd=project)
    (wheel,) = project.glob("dist/*.whl")
    return str(wheel)


def git_url(project):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *command, cwd=project)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("package", [wheel_from_sdist, git_url])
def test_it_works_outside_the_checkout(package, project, tmp_path):
    environment, elsewhere = tmp_path / "environment", tmp_path / "elsewhere"
    elsewhere.mkdir()
    run(UV, "venv", "--python", sys.executable, environment, cwd=tmp_path)
    run(UV, "pip", "install", "--no-deps", "--python", environment, package(project), cwd=tmp_path)
    shutil.rmtree(project, ignore_errors=True)
    # The dependencies are borrowed. That brings in no `.pth` file, so not the checkout either.
    paths = sysconfig.get_paths("venv", vars={"base": environment, "platbase": environment})
    Path(paths["purelib"], "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    scripts = Path(paths["scripts"])

    copied = run(scripts / "python", "-c", USE_IT, cwd=elsewhere).split()

    assert copied == sorted(path.name for path in ROOT.glob("notebooks/*.ipynb"))
    assert (elsewhere / "workbench-notebooks/tour.ipynb").is_file()
    assert "JupyterLab" in run(scripts / "workbench", "--help", cwd=elsewhere)


def test_binder_pins_every_dependency():
    """To mend it, run the command at the top of binder/requirements.txt."""
    lines = (ROOT / "binder/requirements.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if "==" in line)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert "." in lines
    for requirement in map(Requirement, project["dependencies"]):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier
