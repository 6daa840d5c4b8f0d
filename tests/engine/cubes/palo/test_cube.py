import math

import numpy as np
import pytest

from tests.engine.cubes.palo.samples import DATABASE, write_database
from workbench.engine.cubes.cube import Cube
from workbench.engine.errors import CubeError

COLOGNE = 'Köln; "Süd"'


@pytest.fixture
def cube(tmp_path):
    return Cube.from_palo(write_database(tmp_path))


def test_cells_by_id_or_name(cube):
    paths = [[2, 2], ["All", "Revenue"], (COLOGNE, 2), np.array([7, 1]), [0, "Notes"]]
    assert cube.cells(paths) == [20, 120, 0, None, None]
    assert cube.cells([]) == []


def test_an_area_has_its_filled_cells_once_in_the_order_asked(cube):
    assert cube.area([["Oslo", 2, 7], range(3)]).to_arrow().to_pydict() == {
        "Shop": [7, 7, 2, 2, 2],
        "Account": [0, 2, 0, 1, 2],
        "value": [40, 40, 120, 100, 20],
    }
    assert cube.area(["All", 2]).to_list() == [{"Shop": 2, "Account": 2, "value": 20}]
    assert cube.area([[], [0]]).to_list() == []


def test_writes_reach_cells_items_and_pivots(cube):
    profit = {"Shop": ["All"], "Account": ["Profit"]}
    assert cube.value("value", profit) == 20
    cube.set(["Oslo", "Cost"], 10)
    cube.set([0, 0], 0)
    cube.delete([0, 1])
    cube.delete([0, 1])
    assert len(cube) == 3
    assert cube.cells([[2, 2], [0, 1], [0, 0]]) == [15, None, 0]
    assert dict(cube.items()) == {(0, 0): 0, (7, 0): 40, (7, 1): 10}
    assert cube.value("value", profit) == 15


def test_cells_can_be_deleted_while_they_are_listed(cube):
    for path, _ in cube.items():
        cube.delete(path)
    assert (len(cube), cube.cells([[2, 2]]), len(cube.area([[0, 2], [0, 2]]))) == (0, [None], 0)


def test_a_dimension_may_be_named_value(tmp_path):
    cube = Cube.from_palo(write_database(tmp_path, DATABASE.replace('"Shop"', '"value"')))
    assert cube.area([2, 2]).to_list() == [{"value_": 2, "Account": 2, "value": 20}]


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("cells", [[[0, 9]]], "`Account` has no element with the id 9"),
        ("cells", [[[0, "Note"]]], "no element named `Note`"),
        ("cells", [[[0, True]]], "no element with the id True"),
        ("cells", [[["Olso", 0]]], "Did you mean `Oslo`"),
        ("cells", [[[0, 0, 0]]], "needs 2 parts, not 3"),
        ("cells", [[0, 0]], "needs 2 parts, not 1"),
        ("area", [[[0]]], "needs 2 parts, not 1"),
        ("area", [[range(10**12), [0]]], "`Shop` has no element with the id 1"),
        ("set", [[2, 0], 1], "`All` of `Shop` is consolidated"),
        ("set", [[0, 4], 1], "`Notes` of `Account` is consolidated"),
        ("set", [[0, 0], math.nan], "finite number"),
        ("set", [[0, 0], "1"], "finite number"),
    ],
)
def test_mistakes_are_named(cube, method, arguments, message):
    with pytest.raises(CubeError, match=message):
        getattr(cube, method)(*arguments)


def test_choosing_among_cubes(tmp_path):
    write_database(tmp_path, DATABASE + '4;"Plan";2,1;7;1;1;\n5;"Users";0,1;2;1;1;\n')
    assert Cube.from_palo(tmp_path, "Sales").id == Cube.from_palo(tmp_path, 3).id == 3
    with pytest.raises(CubeError, match=r"(?s)several cubes.*Sales, Plan\."):
        Cube.from_palo(tmp_path)
    with pytest.raises(CubeError, match="no cube `Users`"):
        Cube.from_palo(tmp_path, "Users")
