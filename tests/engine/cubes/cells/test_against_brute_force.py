"""Random hierarchies with diamonds and weights of any sign, with writes between the queries."""

import itertools
import math
import random

import numpy as np
import pytest

from workbench.engine.columns import threads
from workbench.engine.cubes.cells import aggregation, scan, store
from workbench.engine.cubes.cells.store import Cells, CellStore
from workbench.engine.cubes.hierarchy import Hierarchy
from workbench.engine.errors import LimitError
from workbench.engine.jobs import Job

# Sums of these are exact, in any order.
WEIGHTS = [1, 1, 1, -1, 0, 0.5, 2]


def random_edges(chance, size):
    """Members are their own places. A child's place may be above or below its parent's."""
    order = chance.sample(range(size), size)
    edges = {member: {} for member in range(size)}
    for at in range(max(1, size // 2), size):
        children = chance.sample(order[:at], chance.randint(1, min(at, 5)))
        edges[order[at]] = {child: chance.choice(WEIGHTS) for child in children}
    return edges


def ways_down(edges, member, weight=1):
    if not edges[member]:
        yield member, weight
    for child, factor in edges[member].items():
        yield from ways_down(edges, child, weight * factor)


class Model:
    """A store beside a dict of the same cells."""

    def __init__(self, chance, sizes, count):
        self.chance = chance
        self.edges = [random_edges(chance, size) for size in sizes]
        self.graphs = [Hierarchy(edges).graph for edges in self.edges]
        pairs = [(self.base_path(), float(chance.randint(-9, 9))) for _ in range(count)]
        self.filled = dict(pairs)
        paths = np.array([self.codes(path) for path, _ in pairs]).reshape(-1, len(sizes)).T
        cells = Cells(paths, np.array([value for _, value in pairs]))
        self.store = CellStore([len(graph.leaves) for graph in self.graphs], cells)

    def base_path(self):
        return tuple(int(self.chance.choice(graph.leaves)) for graph in self.graphs)

    def codes(self, path):
        return tuple(int(graph.codes[at]) for graph, at in zip(self.graphs, path, strict=True))

    def write(self):
        path = self.chance.choice([self.base_path(), next(iter(self.filled), self.base_path())])
        value = self.chance.choice([math.nan, 0, self.chance.randint(-9, 9)])
        self.store.write(self.codes(path), value)
        self.filled.pop(path, None)
        if not math.isnan(value):
            self.filled[path] = value

    def brute_force(self, area):
        above = [{} for _ in area]
        for edges, members, leaves in zip(self.edges, area, above, strict=True):
            for member in members:
                for leaf, weight in ways_down(edges, member):
                    weights = leaves.setdefault(leaf, {})
                    weights[member] = weights.get(member, 0) + weight
        sums = {}
        for path, value in self.filled.items():
            targets = [up.get(leaf, {}).items() for up, leaf in zip(above, path, strict=True)]
            for combination in itertools.product(*targets):
                target, weights = zip(*combination, strict=True)
                sums[target] = sums.get(target, 0) + value * math.prod(weights)
        return sums

    def check(self, area):
        expected = self.brute_force(area)
        paths = [*itertools.islice(self.filled, 3), self.base_path()]
        values = [self.filled.get(path, math.nan) for path in paths]
        paths += [tuple(map(self.chance.choice, area)) for _ in range(10)] + list(expected)[:10]
        values += [expected.get(path, math.nan) for path in paths[len(values) :]]
        found = aggregation.look_up(self.store, self.graphs, np.array(paths).T)
        np.testing.assert_array_equal(found, values)
        assert len(self.store) == len(self.filled)

        cells = aggregation.area(self.store, self.graphs, list(map(np.array, area)))
        positions = cells.paths.T.tolist()
        assert positions == sorted(positions)
        paths = [tuple(map(list.__getitem__, area, path, strict=True)) for path in positions]
        assert (dict(zip(paths, cells.values, strict=True)), len(paths)) == (
            expected,
            len(expected),
        )


@pytest.mark.parametrize("seed", range(60))
def test_areas_and_cells_between_writes(seed, monkeypatch):
    if seed % 2:  # the ways that only large cubes take otherwise
        monkeypatch.setattr(threads, "MORSEL_ROWS", 64)
        monkeypatch.setattr(scan, "FEW_SLOTS", 0)
        monkeypatch.setattr(store, "SMALLEST_BUFFER", 5)
        monkeypatch.setattr(aggregation, "SHARED_AREA", 4)
    chance = random.Random(seed)
    sizes = [chance.randint(1, 14) for _ in range(chance.randint(1, 4))]
    model = Model(chance, sizes, chance.choice([0, 5, 50, 500]))
    with Job(threads=3).running():
        for _ in range(5):
            model.check([chance.sample(range(size), chance.randint(1, size)) for size in sizes])
            for _ in range(chance.randint(1, 20)):
                model.write()


@pytest.mark.parametrize("seed", range(4))
def test_blocks_outside_the_area_are_skipped_rightly(seed):
    chance = random.Random(seed)
    sizes = [4, 8, 60, 100]
    model = Model(chance, sizes, 12_000)
    for _ in range(8):
        model.check([chance.sample(range(size), 2) for size in sizes])


@pytest.mark.parametrize("seed", range(4))
def test_keys_of_several_words(seed):
    chance = random.Random(seed)
    model = Model(chance, [24] * 50, 40)
    for at, path in enumerate(list(model.filled)):  # these differ in one dimension only
        twin = (*path[:at], model.base_path()[at], *path[at + 1 :])
        model.store.write(model.codes(twin), 1)
        model.filled[twin] = 1
    assert len(model.store.packed()[0]) == 4
    for _ in range(3):
        area = [graph.leaves.tolist() for graph in model.graphs]
        for at in chance.sample(range(50), 2):
            area[at] = list(range(24))
        model.check(area)
        for _ in range(10):
            model.write()


def test_an_area_that_would_fill_billions_of_cells_is_refused():
    graphs = [Hierarchy({"all": ["one"]}).graph] * 40
    cells = CellStore([1] * 40, Cells(np.zeros((40, 1)), np.ones(1)))
    with pytest.raises(LimitError, match="1,099,511,627,776 cells"):
        aggregation.area(cells, graphs, [np.arange(2)] * 40)


def test_elements_with_too_much_below_them_are_refused():
    graph = Hierarchy({at: [at + 1, f"leaf {at}"] for at in range(2000)}).graph
    cells = CellStore([len(graph.leaves)], Cells(np.zeros((1, 1)), np.ones(1)))
    with Job(memory_limit=10**7).running(), pytest.raises(LimitError, match="fits in memory"):
        aggregation.area(cells, [graph], [np.arange(4000)])
