"""Loading and summing 1.3M generated cells, beside a plain SciPy sparse computation.

    python benchmarks/palo.py FOLDER

FOLDER has the `database.csv` of StOAP's example. Times are CPU seconds on one thread.
"""

import argparse
import functools
import itertools
import math
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from timing import print_table

from workbench.engine.cubes.palo import load_cube
from workbench.engine.cubes.palo.database import CubeEntry, Database
from workbench.engine.cubes.palo.dimension import Dimension
from workbench.engine.jobs import Job

TOP = [[14], [12], [50], [1000], [10], [2065]]
AREAS = {
    "top cell": TOP,
    "all 2,066 machine elements": [*TOP[:5], range(2066)],
    "years by months": [range(15), range(13), *TOP[2:]],
    "regions by clients": [[14], [12], range(51), range(1001), [10], [64]],
    "years by channels by 200 machines": [range(15), *TOP[1:4], range(11), range(65, 265)],
    "150,000 base cells": [[3], [5], range(50), range(100), range(10), [0, 7, 63]],
    "a few of each": [
        *([13, 14], [0, 12], [7, 50], [0, 999, 1000], [2, 10]),
        [0, 1, 64, 65, 361, 1084, 2065],
    ],
    "20 base cells": [[0], [0], [0], range(990, 1000), [0], [1, 2]],
    "months by regions by channels": [[14], range(12), range(50), [1000], range(10), [2065]],
}
HEAD_LINES = 3
WRITES = 50_000


def generate(entry: CubeEntry, count: int) -> None:
    """Distinct base cells in random order: skewed over clients, log-normal, 3% negative."""
    random = np.random.default_rng(1)
    columns = {}
    for dimension in entry.dimensions:
        ids = dimension.ids[dimension.is_base]
        odds = 1 / (np.arange(len(ids)) + 20) if dimension.name == "Clients" else np.ones(len(ids))
        columns[dimension.name] = random.choice(ids, 2 * count, p=odds / odds.sum())
    paths = pd.DataFrame(columns).drop_duplicates()[:count].to_numpy().tolist()
    values = random.lognormal(4, 1.2, count) * random.choice([1, -1], count, p=[0.97, 0.03])
    with entry.path.open("w") as file:
        sizes = ",".join(str(len(dimension.ids)) for dimension in entry.dimensions)
        file.write(f"[CUBE]\n0.0;{sizes};\n[NUMERIC]\n")
        for path, value in zip(paths, values.tolist(), strict=True):
            file.write(f"{','.join(map(str, path))};{value:.2f};\n")


class Baseline:
    """pandas reads the cells. Each dimension is a sparse matrix of weights, applied in turn."""

    def __init__(self, entry: CubeEntry) -> None:
        text = pd.read_csv(entry.path, sep=";", header=None, skiprows=HEAD_LINES, usecols=[0, 1])
        paths = np.loadtxt(text[0].tolist(), np.int32, delimiter=",")
        shape = [dimension.ids.max() + 1 for dimension in entry.dimensions]
        self.cells = sparse.coo_array((text[1].to_numpy(), tuple(paths.T)), shape=shape)
        self._dimensions = entry.dimensions

    @functools.cached_property
    def weights(self) -> list[sparse.csr_array]:
        return [_weight_matrix(dimension) for dimension in self._dimensions]

    def area(self, ids: list[list[int]]) -> np.ndarray:
        matrices = [weights[:, listed] for weights, listed in zip(self.weights, ids, strict=True)]
        inside = np.ones(self.cells.nnz, bool)
        for matrix, codes in zip(matrices, self.cells.coords, strict=True):
            inside &= (np.diff(matrix.indptr) > 0)[codes]
        paths = [codes[inside] for codes in self.cells.coords]
        values, shape = self.cells.data[inside], list(self.cells.shape)
        for at in sorted(range(len(ids)), key=lambda at: len(ids[at]) / shape[at]):
            others, rest = paths[:at] + paths[at + 1 :], shape[:at] + shape[at + 1 :]
            rows, lines = pd.factorize(np.ravel_multi_index(others, rest))
            table = sparse.csr_array((values, (rows, paths[at])), shape=(len(lines), shape[at]))
            product = (table @ matrices[at]).tocoo()
            paths = list(np.unravel_index(lines[product.row], rest))
            paths.insert(at, product.col)
            values, shape[at] = product.data, len(ids[at])
        return values


def _weight_matrix(dimension: Dimension) -> sparse.csr_array:
    matrix = sparse.dok_array((dimension.ids.max() + 1,) * 2)
    for id, name in zip(dimension.ids, dimension.names, strict=True):
        for below, weight in dimension.hierarchy.weights(name).items():
            if dimension.is_base[place := dimension.place(below)]:
                matrix[dimension.ids[place], id] = weight
    return matrix.tocsr()


def cpu_seconds(run: Callable[..., object], *arguments: object, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        started = time.process_time()
        run(*arguments)
        times.append(time.process_time() - started)
    return min(times)


def measure(folder: Path, count: int) -> None:
    entry = Database(folder).cube(None)
    generate(entry, count)
    cube, baseline = load_cube(folder), Baseline(entry)
    times = [("load", count, cpu_seconds(load_cube, folder), cpu_seconds(Baseline, entry))]
    for name, area in AREAS.items():
        ids = [list(listed) for listed in area]
        values = cube.area(ids).to_arrow()["value"].to_numpy()
        assert math.isclose(values.sum(), baseline.area(ids).sum(), rel_tol=1e-9), name
        ours, theirs = cpu_seconds(cube.area, ids, repeats=5), cpu_seconds(baseline.area, ids)
        times.append((name, len(values), ours, theirs))
    print_table(
        ["", "filled cells", "Workbench, ms", "SciPy, ms"],
        [[name, f"{cells:,}", *(f"{s * 1e3:,.1f}" for s in pair)] for name, cells, *pair in times],
    )
    print(f"{cube.store.nbytes / len(cube):.0f} bytes a cell")

    def rewrite() -> None:
        for path, value in cells:
            cube.set(path, value)

    cells = list(itertools.islice(cube.items(), WRITES))
    print(f"{cpu_seconds(rewrite, repeats=1) / len(cells) * 1e6:.0f} µs a write, merges included")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cells", type=int, default=1_300_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Job(threads=1).running():
        shutil.copy(options.folder / "database.csv", scratch)
        measure(Path(scratch), options.cells)


if __name__ == "__main__":
    main()
