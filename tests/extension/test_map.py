import base64
import datetime
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.extension.spatial.widget import Map

ISLANDS = [
    {"name": "<Suva>", "lat": -18.14, "lon": 178.44},
    {"name": "Apia", "lat": -13.83, "lon": -171.76},
    {"name": None, "lat": None, "lon": None},
]


def test_points_on_both_sides_of_the_date_line_are_shown_together():
    view = Map(ISLANDS)
    screen = view.draw()
    assert screen["view"]["span"] < 15
    assert screen["note"] == "2 in view, 1 without a position"
    across = dict(zip(screen["dots"]["row"], screen["dots"]["x"], strict=True))
    assert across[0] < across[1]
    view.update(center=(-18, 178), span=2)
    assert view.result.to_list() == ISLANDS[:1]


def test_many_points_are_counted_into_few_dots():
    dots = Map(wb.datasets.deliveries(200_000)).draw()["dots"]
    assert sum(dots["count"]) == 200_000
    assert len(dots["x"]) < 3000


def test_the_scale_bar_measures_the_distance_between_dots():
    places = wb.Places([{"lat": 60, "lon": 10}, {"lat": 60, "lon": 10.1}])
    screen = Map(places).draw()
    metres = places.nearest().to_list()[0]["distance"]
    assert screen["scale"]["label"] == "500 m"
    assert np.ptp(screen["dots"]["x"]) * 500 / screen["scale"]["pixels"] == pytest.approx(
        metres, 0.02
    )


def test_a_dot_has_the_colour_of_its_majority_or_its_mean():
    frame = pd.DataFrame({"lat": 1, "lon": 1, "kind": list("abb"), "size": [0, 8, 1]})
    assert Map(frame, color="kind").draw()["legend"]["items"][0][1] == "b"
    assert Map(frame, color="size").draw()["dots"]["shade"] == [3]


@pytest.mark.parametrize(
    "values",
    [
        [True, False, None],
        [1.5, np.inf, None],
        [None] * 3,
        [datetime.date(2025, 1, 1)] * 3,
        pd.date_range("2025-01-01", periods=3, tz="Europe/Berlin"),
        pd.to_timedelta([1, 2, None], "h"),
        pd.Categorical(["a", None, "a"]),
    ],
)
def test_any_flat_column_gives_colours(values):
    screen = Map(pd.DataFrame(ISLANDS).assign(value=values), color="value").draw()
    assert len(screen["dots"]["shade"]) == 2
    json.dumps(screen, allow_nan=False)


def test_every_result_leaves_a_picture():
    places = wb.Places(ISLANDS)
    results = [
        places.map(color="name"),
        places.map(center=(90, 0), span=0.001),
        places.nearby((-90, 0), 3e7),
        places.nearby((0, 180), 0.5),
        places.nearest(ISLANDS),
        places.dbscan(10),
        places.dbscan(10).summary(),
        places.within(box=(170, -5, -170, 5)),
        places.locate([]),
        places.locate([None, "POLYGON((170 -20, -170 -20, 180 0, 170 -20))"]),
    ]
    for result in results:
        page = Map(result).static_html()
        assert "<Suva>" not in page
        picture = ElementTree.fromstring(base64.b64decode(re.search('base64,(.*?)"', page)[1]))
        assert "nan" not in "".join(path.get("d", "") for path in picture)


def test_any_view_can_be_drawn():
    view, random = Map(ISLANDS), np.random.default_rng(0)
    for lat, lon, power in random.uniform([-90, -180, -1], [90, 180, 3], (25, 3)):
        view.update(center=(lat, lon), span=10**power)
        assert view._screen["scale"]["pixels"] > 0


@pytest.mark.parametrize("state", [{"color": "nam"}, {"span": 0}, {"center": (100, 0)}])
def test_wrong_state(state):
    with pytest.raises(wb.PlaceError):
        Map(ISLANDS, **state)
