"""StOAP's commands, with its wording, for the scripts that read it."""

import math
import os
import sys
import time
from collections.abc import Iterable, Iterator

from workbench.cli.cube.listing import Path, list_area, spell
from workbench.cli.cube.ranges import select_ids, spell_ranges
from workbench.engine.cubes.palo.cube import PaloCube
from workbench.engine.cubes.palo.database import Database
from workbench.engine.cubes.palo.dimension import Dimension
from workbench.engine.cubes.palo.records import parse_id
from workbench.engine.errors import CubeError, WorkbenchError

RULE = "=" * 68
HEADINGS = "Type:\tPath:\tValue:"
BRACKETS = str.maketrans("", "", "(){}")
HELP = """Available commands:
\thelp
\tgetCell <path>
\t\tOne element id for each dimension. Example: getCell 0,0,4
\tgetArea <ids>x<ids>x...
\t\tIds and ranges for each dimension. Example: getArea 6,0-2x1,0x4
\tinfo cube
\tinfo dimensions
\tinfo storage
\texit"""


class Shell:
    def __init__(self, database: Database, cube: PaloCube) -> None:
        self._database = database
        self._cube = cube
        self._base_ids = [set(axis.ids[axis.is_base].tolist()) for axis in cube.axes]

    def run(self) -> None:
        """Answer until `exit` or the end of the input."""
        print("Enter 'help' for a list of commands.\n")
        while (words := _ask())[:1] != ["exit"]:
            try:
                sys.stdout.writelines(f"{line}\n" for line in self._answer(words))
            except WorkbenchError as error:
                print(f"Error: {error.message}")
            except MemoryError:
                print("Error: out of memory")
            except KeyboardInterrupt:
                print("\nInterrupted.")
            print()
        print("\nGood bye!")

    def _answer(self, words: list[str]) -> Iterable[str]:
        with_argument = {"getCell": self._get_cell, "getArea": self._get_area, "info": self._info}
        match words:
            case []:
                return []
            case ["help", *_]:
                return [HELP]
            case [command, *_] if command not in with_argument:
                return [f"{command}: unknown command"]
            case [command]:
                return [f"Error: please provide an argument for {command}"]
            case [command, argument]:
                return with_argument[command](argument)
        return [f"Error: too many arguments for {words[0]}"]

    def _get_cell(self, text: str) -> Iterator[str]:
        yield RULE
        ids = [parse_id(item) for item in text.split(",")]
        path = tuple(id for id in ids if id is not None)
        if len(path) < len(ids):
            yield f"Error in cell path '{text}'"
            return
        if len(path) != len(self._cube.axes):
            raise CubeError(
                f"number of dimensions does not match number of identifiers: {spell(path)}"
            )
        for axis, id in zip(self._cube.axes, path, strict=True):
            if id not in axis:
                raise CubeError(f"Element {id} was not found in dimension {axis.name}")
        (value,) = self._cube.cells([path])
        yield from (f"CellPath is: {spell(path)}", HEADINGS, self._cell_line(path, value), RULE)

    def _get_area(self, text: str) -> Iterator[str]:
        lists, axes = text.translate(BRACKETS).split("x"), self._cube.axes
        try:
            if len(lists) != len(axes):
                raise CubeError("wrong number of area elements")
            ids = [select_ids(items, axis.ids) for items, axis in zip(lists, axes, strict=True)]
        except CubeError as error:
            yield f"Error in cell path:\n\t{error.message}"
            return
        started, before = time.perf_counter(), os.times()
        cells = list_area(self._cube, ids, first_fastest=False)
        wall, after = time.perf_counter() - started, os.times()
        user, system = after.user - before.user, after.system - before.system
        area = "x".join(f"({spell_ranges(listed)})" for listed in ids)
        yield from (RULE, f"Printing values for area {{{area}}}")
        yield from (f"Size: {math.prod(map(len, ids))}", RULE, HEADINGS)
        yield from (self._cell_line(path, value) for path, value in cells)
        yield (
            f"Aggregation time: {wall:.6f}s wall, {user:.6f}s user + {system:.6f}s system"
            f" = {user + system:.6f}s CPU ({(user + system) / wall:.1%})"
        )

    def _cell_line(self, path: Path, value: float | None) -> str:
        is_base = all(map(set.__contains__, self._base_ids, path, strict=True))
        kind, storage = ("Base", "cubeStorage") if is_base else ("Cons.", "resultStorage")
        shown = f"error ({storage} empty)" if value is None else f"{value:.15g}"
        return f"{kind}\t{spell(path)}:\t{shown}"

    def _info(self, topic: str) -> Iterable[str]:
        topics = {
            "cube": self._about_cube,
            "dimensions": self._dimensions,
            "storage": self._storage,
        }
        if topic not in topics:
            return [f"error: unkown option {topic} for info"]  # so spelt in StOAP
        return [RULE, *topics[topic](), RULE]

    def _about_cube(self) -> Iterator[str]:
        yield f"Name:\t\t{self._cube.name}"
        yield f"Filled cells:\t{len(self._cube)}"
        yield f"Max cells:\t{self._cube.potential_cells}"
        yield "Used dimensions (ordered by position in key):\n"
        for dimension in self._cube.axes:
            yield f"{_describe(dimension)}\n"

    def _dimensions(self) -> Iterator[str]:
        yield f"There are {len(self._database.dimensions)} dimensions:"
        for dimension in self._database.dimensions:
            yield f"{_describe(dimension)}\n\t\tMax-Depth: {dimension.depth()}\n"

    def _storage(self) -> Iterator[str]:
        store = self._cube.store
        yield f"Size:\t\t\t{len(store)}"
        yield f"Key words (64 bits):\t{len(store.packed()[0])}"
        yield f"Bytes:\t\t\t{store.nbytes}"
        yield f"Bytes per cell:\t\t{store.nbytes // max(len(store), 1)}"


def _ask() -> list[str]:
    try:
        return input("Please enter your query: \n> ").split()
    except EOFError:
        return ["exit"]


def _describe(dimension: Dimension) -> str:
    total, base = len(dimension.ids), dimension.is_base.sum()
    return (
        f"\tDimension '{dimension.name}' with Id {dimension.id}:\n"
        f"\t\tElements: {total} ({base} base, {total - base} consolidated)"
    )
