"""`workbench lab`: JupyterLab, open at the tour."""

import argparse
import contextlib
import os
import shutil
from pathlib import Path
from urllib.parse import quote

from workbench.cli.arguments import Parser
from workbench.engine.errors import FileError
from workbench.extension.assets import PACKAGE, shipped_folder

FOLDER = "workbench-notebooks"
TOUR = "tour.ipynb"


def add_command(commands: argparse._SubParsersAction[Parser]) -> None:
    commands.add_parser(
        "lab",
        help="open the tour in JupyterLab",
        description="Open the tour in JupyterLab. Any arguments go to `jupyter lab`.",
    )


def run(arguments: list[str]) -> None:
    from jupyterlab.labapp import LabApp  # slow, and the other commands do without it

    defaults = [] if any(map(_chooses_the_page, arguments)) else _tour_arguments()
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in arguments:
        defaults.append("--allow-root")  # as in most containers
    LabApp.launch_instance([*defaults, *arguments])


def _chooses_the_page(argument: str) -> bool:
    """With a folder or a page of the user's own, the tour's address would lead nowhere."""
    option = argument.partition("=")[0]
    if option.startswith("-"):
        return option.endswith(("root_dir", "notebook-dir", "default_url"))
    return Path(argument).exists()


def _tour_arguments() -> list[str]:
    root, notebooks = find_notebooks()
    tour = quote((notebooks / TOUR).relative_to(root).as_posix())
    page = f"--LabApp.default_url=/lab/tree/{tour}"
    return [page] if root == Path.cwd() else [page, f"--ServerApp.root_dir={root}"]


def find_notebooks() -> tuple[Path, Path]:
    """The folder for Lab to serve, and the writable folder of example notebooks inside it."""
    shipped, here = shipped_folder("notebooks"), Path.cwd()
    if shipped.is_relative_to(here) and not shipped.is_relative_to(PACKAGE):  # a checkout
        return here, shipped
    for root in (here, Path.home()):
        with contextlib.suppress(OSError):
            _copy_missing(shipped, root / FOLDER)
            return root, root / FOLDER
    raise FileError(
        "The example notebooks cannot be copied to this folder or to the home folder.",
        hint="Run the command in a folder that you can write to.",
    )


def _copy_missing(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for notebook in source.glob("*.ipynb"):
        if not (target / notebook.name).exists():
            shutil.copyfile(notebook, target / notebook.name)
