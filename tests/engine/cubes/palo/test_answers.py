"""Every answer that StOAP gave for the example databases."""

import json

import pytest

from tests.engine.cubes.palo.samples import EXAMPLES, needs_examples
from workbench.engine.cubes.palo import load_cube

pytestmark = needs_examples


def close_to(expected):
    return None if expected is None else pytest.approx(expected, rel=1e-9, abs=1e-6)


@pytest.fixture(scope="module", params=["expected.json", "expected-ledger.json"])
def example(request):
    answers = json.loads((EXAMPLES / request.param).read_text())
    return load_cube(EXAMPLES / answers["database"], answers["cube"]), answers


def test_cells_together_and_one_by_one(example):
    cube, answers = example
    paths = [cell["path"] for cell in answers["cells"]]
    expected = [close_to(cell["value"]) for cell in answers["cells"]]
    assert cube.cells(paths) == expected
    assert [cube.cells([path])[0] for path in paths] == expected


def test_areas(example):
    cube, answers = example
    for area in answers["areas"]:
        values = cube.area(area["area"]).to_arrow()["value"].to_numpy()
        assert (len(values), values.sum()) == (area["non_empty"], close_to(area["sum"]))


def test_a_cell_takes_sixteen_bytes(example):
    cube, _ = example
    assert cube.store.nbytes == 16 * len(cube)
