"""`database.csv`: the dimensions and the cubes of a Palo database."""

import os
from pathlib import Path
from typing import NamedTuple

from workbench.engine.cubes.palo.dimension import Dimension
from workbench.engine.cubes.palo.records import Heading, PaloFile, Record
from workbench.engine.errors import CubeError, suggest

NORMAL_DIMENSION = 1
DATA_CUBES = (2, 7)


class CubeEntry(NamedTuple):
    id: int
    name: str
    dimensions: list[Dimension]
    path: Path


class Database:
    """The normal dimensions, and the data cubes that have no others, both by ascending id."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        self._file = PaloFile(self.folder / "database.csv")
        self._sections = _read_sections(self._file)
        bounds = self._first("DATABASE")
        listed = self._listed("DIMENSIONS", "dimension", bounds.integer(0, "dimension id bound"))
        dimensions = {
            id: self._dimension(id, record.text(1))
            for id, record in listed.items()
            if record.integer(2, "dimension type") == NORMAL_DIMENSION
        }
        self.dimensions = list(dimensions.values())
        self.cubes: list[CubeEntry] = []
        for id, record in self._listed("CUBES", "cube", bounds.integer(1, "cube id bound")).items():
            if record.integer(3, "cube type") not in DATA_CUBES:
                continue
            name, used = record.text(1), record.integers(2, "dimension id")
            if unknown := set(used) - listed.keys():
                raise record.error(f"the dimension {min(unknown)} of `{name}` does not exist")
            if used and set(used) <= dimensions.keys():
                path = self.folder / f"database_CUBE_{id}.csv"
                self.cubes.append(CubeEntry(id, name, [dimensions[key] for key in used], path))

    def cube(self, name: str | int | None) -> CubeEntry:
        """The cube with this name or id or, for None, the only one."""
        if not self.cubes:
            raise CubeError(f"`{self._file.path}` has no data cube over normal dimensions.")
        if name is None and len(self.cubes) == 1:
            return self.cubes[0]
        for cube in self.cubes:
            if name in (cube.name, cube.id):
                return cube
        problem = "several cubes: name one" if name is None else f"no cube `{name}`"
        hint = suggest(str(name or ""), (cube.name for cube in self.cubes), "cubes")
        raise CubeError(f"`{self._file.path}` has {problem}.", hint=hint)

    def _dimension(self, id: int, name: str) -> Dimension:
        heading = self._first(f"DIMENSION {id}")
        return Dimension(id, name, heading, self._records(f"ELEMENTS DIMENSION {id}"))

    def _listed(self, section: str, what: str, bound: int) -> dict[int, Record]:
        by_id: dict[int, Record] = {}
        names = set()
        for record in self._records(section):
            id, name = record.integer(0, f"{what} id"), record.text(1)
            if id >= bound:
                raise record.error(f"the {what} id {id} is not below {bound}")
            if id in by_id or name in names:
                repeated = f"id {id}" if id in by_id else f"name `{name}`"
                raise record.error(f"the {what} {repeated} is repeated")
            by_id[id] = record
            names.add(name)
        return dict(sorted(by_id.items()))

    def _records(self, section: str) -> list[Record]:
        if section not in self._sections:
            raise self._file.lacks(section)
        return self._sections[section][1]

    def _first(self, section: str) -> Record:
        if records := self._records(section):
            return records[0]
        heading, _ = self._sections[section]
        raise self._file.error(heading.offset, f"the section [{section}] is empty")


def _read_sections(file: PaloFile) -> dict[str, tuple[Heading, list[Record]]]:
    sections: dict[str, tuple[Heading, list[Record]]] = {}
    records: list[Record] | None = None
    for entry in file.entries():
        if isinstance(entry, Heading):
            if entry.name in sections:
                raise file.error(entry.offset, f"the section [{entry.name}] is repeated")
            records = []
            sections[entry.name] = entry, records
        elif records is None:
            raise entry.error("there is a record before the first section")
        else:
            records.append(entry)
    return sections
