"""The ranges of ids in `getArea`, such as `6,0-2`."""

import itertools

import numpy as np

from workbench.engine.cubes.palo.records import parse_id
from workbench.engine.errors import CubeError


def select_ids(text: str, known: np.ndarray) -> list[int]:
    """The known ids that the text names, in order.

    >>> select_ids("6,0-2,1,50-999999999999", np.array([8, 6, 1, 0]))
    [0, 1, 6]
    """
    chosen = np.zeros(len(known), bool)
    for low, high in map(_bounds, text.split(",")):
        chosen |= (low <= known) & (known <= high)
    return sorted(known[chosen].tolist())


def _bounds(item: str) -> tuple[int, int]:
    ends = item.split("-")
    low, high = parse_id(ends[0]), parse_id(ends[-1])
    if len(ends) > 2:
        why = "too many separators"
    elif "" in ends:
        why = "no value before or after separator"
    elif low is None or high is None:
        why = f"'{item}' is not a number"
    elif low > high:
        why = "low > high"
    else:
        return low, high
    raise CubeError(f"wrong range formatting ({why})")


def spell_ranges(ids: list[int]) -> str:
    """
    >>> spell_ranges([0, 1, 6])
    '0-1,6'
    """
    items = []
    for _, run in itertools.groupby(enumerate(ids), key=lambda pair: pair[1] - pair[0]):
        first, *others = (id for _, id in run)
        items.append(f"{first}-{others[-1]}" if others else str(first))
    return ",".join(items)
