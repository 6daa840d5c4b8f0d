"""A Palo dimension: a hierarchy whose elements have ids as well as names."""

import graphlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from workbench.engine.cubes.hierarchy import Hierarchy
from workbench.engine.cubes.palo.records import Record
from workbench.engine.errors import CubeError, suggest

type Element = int | str

NUMERIC, STRING, CONSOLIDATED = 1, 2, 4


class _Definition(NamedTuple):
    id: int
    name: str
    position: int
    type: int
    children: list[int]
    weights: list[float]
    record: Record


class Dimension:
    """The elements but for string ones. Arrays and places follow the display order."""

    def __init__(self, id: int, name: str, heading: Record, records: Sequence[Record]) -> None:
        self.id = id
        self.name = name
        by_id = _read_elements(records, heading.integer(5, "bound of the element ids"))
        numeric = (element for element in by_id.values() if element.type != STRING)
        elements = sorted(numeric, key=lambda element: element.position)
        self._children = {element.name: _children(element, by_id) for element in elements}
        try:
            self.hierarchy = Hierarchy(self._children)
        except CubeError as error:
            problem = error.message.removeprefix("The hierarchy").removesuffix(".")
            raise heading.error(f"the dimension `{name}`{problem}") from None
        self.names = list(self._children)
        self.ids = np.array([element.id for element in elements], np.int64)
        self.is_base = np.array([not element.children for element in elements], bool)
        self._places: dict[Element, int] = {}
        for place, element in enumerate(elements):
            self._places[element.id] = self._places[element.name] = place

    def __contains__(self, element: object) -> bool:
        is_key = isinstance(element, (str, int, np.integer)) and not isinstance(element, bool)
        return is_key and element in self._places

    def place(self, element: Element) -> int:
        """Text is a name, and an integer an id."""
        if element in self:
            return self._places[element]
        raise CubeError(
            f"The dimension `{self.name}` has no element"
            + (f" named `{element}`." if isinstance(element, str) else f" with the id {element}."),
            hint=suggest(str(element), self.names),
        )

    def places(self, elements: Iterable[Element]) -> np.ndarray:
        return np.fromiter(map(self.place, elements), np.int64)

    def depth(self) -> int:
        """The number of edges on the longest way down."""
        levels: dict[str, int] = {}
        for name in graphlib.TopologicalSorter(self._children).static_order():
            levels[name] = max((levels[child] + 1 for child in self._children[name]), default=0)
        return max(levels.values(), default=0)


def _read_elements(records: Sequence[Record], bound: int) -> dict[int, _Definition]:
    by_id: dict[int, _Definition] = {}
    names = set()
    for record in records:
        element = _read_element(record, bound)
        if element.id in by_id:
            raise record.error(f"the element id {element.id} is repeated")
        if element.name in names:
            raise record.error(f"the element name `{element.name}` is repeated")
        by_id[element.id] = element
        names.add(element.name)
    return by_id


def _read_element(record: Record, bound: int) -> _Definition:
    id, name = record.integer(0, "element id"), record.text(1)
    position, type = record.integer(2, "position"), record.integer(3, "element type")
    if type not in (NUMERIC, STRING, CONSOLIDATED):
        raise record.error(f"`{name}` has the unknown element type {type}")
    parents, children = record.integers(8, "parent id"), record.integers(9, "child id")
    weights = record.numbers(10, "weight")
    for role, ids in (("element", [id]), ("parent", parents), ("child", children)):
        if ids and max(ids) >= bound:
            raise record.error(f"the {role} id {max(ids)} of `{name}` is not below {bound}")
    if len(children) != len(weights):
        raise record.error(f"`{name}` has {len(children)} children but {len(weights)} weights")
    return _Definition(id, name, position, type, children, weights, record)


def _children(parent: _Definition, by_id: dict[int, _Definition]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for id, weight in zip(parent.children, parent.weights, strict=True):
        if (child := by_id.get(id)) is None:
            raise parent.record.error(f"the child {id} of `{parent.name}` does not exist")
        if child.type != STRING:
            weights[child.name] = weights.get(child.name, 0.0) + weight
    return weights
