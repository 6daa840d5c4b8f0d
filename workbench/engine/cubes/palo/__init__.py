"""Cubes from the text files of the Palo (Jedox 5.1) OLAP server."""

import os
from pathlib import Path

from workbench.engine.cubes.palo.cube import PaloCube
from workbench.engine.cubes.palo.database import Database


def load_cube(folder: str | os.PathLike[str], name: str | int | None = None) -> PaloCube:
    """The cube with this name or id, which may be left out where there is only one."""
    if Path(folder).name == "database.csv":
        folder = Path(folder).parent
    return PaloCube(Database(folder).cube(name))
