"""Every cell of an area, the empty ones too, as the shell and the server list them."""

import itertools
import math
from collections.abc import Iterator, Sequence

from workbench.engine.cubes.palo.cube import PaloCube
from workbench.engine.errors import LimitError

MOST_LINES = 5_000_000

type Path = tuple[int, ...]


def list_area(
    cube: PaloCube, ids: Sequence[Sequence[int]], *, first_fastest: bool
) -> Iterator[tuple[Path, float | None]]:
    """The values are worked out at once, and the paths as they are asked for."""
    if (size := math.prod(map(len, ids))) > MOST_LINES:
        raise LimitError(f"the area has {size} cells, and at most {MOST_LINES} can be listed")
    *columns, values = (column.to_pylist() for column in cube.area(ids).to_arrow().columns)
    filled = dict(zip(zip(*columns, strict=True), values, strict=True))
    step = -1 if first_fastest else 1
    paths = (path[::step] for path in itertools.product(*ids[::step]))
    return ((path, filled.get(path)) for path in paths)


def spell(path: Sequence[int]) -> str:
    return ",".join(map(str, path))
