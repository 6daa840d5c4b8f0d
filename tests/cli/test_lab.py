import os

import pytest
from jupyterlab.labapp import LabApp

from workbench.cli import lab, main
from workbench.extension.assets import shipped_folder


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """Run the command in an empty folder. Gives the arguments that reach JupyterLab."""
    launches = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(LabApp, "launch_instance", launches.append)
    monkeypatch.setattr(os, "geteuid", lambda: 1000, raising=False)

    def launch(*arguments):
        assert main(["lab", *arguments]) == 0
        return launches.pop()

    return launch


def test_it_opens_a_copy_of_the_tour_and_passes_arguments_on(launch):
    tour = "--LabApp.default_url=/lab/tree/workbench-notebooks/tour.ipynb"
    assert launch("--port", "9000", "--no-browser") == [tour, "--port", "9000", "--no-browser"]


def test_a_checkout_opens_its_own_notebooks(launch, monkeypatch):
    monkeypatch.chdir(shipped_folder("notebooks").parent)
    assert launch() == ["--LabApp.default_url=/lab/tree/notebooks/tour.ipynb"]


def test_edits_are_never_overwritten(launch, tmp_path):
    launch()
    (tmp_path / lab.FOLDER / "tour.ipynb").write_text("mine")
    (tmp_path / lab.FOLDER / "aql.ipynb").unlink()
    launch()
    assert (tmp_path / lab.FOLDER / "tour.ipynb").read_text() == "mine"
    assert (tmp_path / lab.FOLDER / "aql.ipynb").is_file()


def test_the_home_folder_serves_where_this_one_cannot(launch, tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setattr("pathlib.Path.home", lambda: home)
    (tmp_path / lab.FOLDER).write_text("a file in the way")
    assert f"--ServerApp.root_dir={home}" in launch()
    assert (home / lab.FOLDER / "tour.ipynb").is_file()


@pytest.mark.parametrize("argument", [".", "--notebook-dir=/data"])
def test_a_folder_of_the_users_own_replaces_the_tour(launch, argument, tmp_path):
    assert launch(argument) == [argument]
    assert not (tmp_path / lab.FOLDER).exists()


def test_root_is_allowed_once(launch, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert launch().count("--allow-root") == launch("--allow-root").count("--allow-root") == 1
