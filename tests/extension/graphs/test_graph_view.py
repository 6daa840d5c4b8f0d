import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import workbench as wb
from tests.engine.graphs.test_graph import IDS
from workbench.extension.graphs import study
from workbench.extension.graphs.widget import GraphView, show_graph, show_picture


@pytest.fixture(scope="module")
def office():
    return wb.Graph(wb.datasets.messages(), weight="messages", vertices=wb.datasets.staff())


def parts(view, tag):
    json.dumps(view._screen, allow_nan=False)
    return ElementTree.fromstring(view._screen["svg"]).findall(f".//{{*}}{tag}")


def labels(view):
    return {text.text for text in parts(view, "text")}


def listed(view):
    return [row["label"] for row in view._screen["panel"]["rows"]]


def test_a_small_graph_is_shown_whole_and_always_alike(office):
    view = show_graph(office)
    assert (len(parts(view, "circle")), len(parts(view, "path"))) == (80, office.edge_count)
    assert view._screen["note"] == ""
    assert view.static_html() == show_graph(office).static_html()


def test_a_large_graph_shows_a_stated_part(office, monkeypatch):
    view = show_picture(office.picture(limit=10))
    assert labels(view) == set(office.pagerank().to_pandas().vertex[:10])
    assert "The 10 vertices with the highest pagerank" in view.static_html()
    monkeypatch.setattr(study, "MOST_LINKS", 100)
    view.limit = 80
    assert f"100 of the {office.edge_count} links" in view.static_text()
    assert len({end for it in parts(view, "path") for end in it.get("data-ends").split()}) == 80


def test_every_size_and_colour_on_offer_can_be_drawn(office):
    view = show_graph(office)
    for name in view._screen["colors"]:
        view.update(color=name, size=name if name in view._screen["sizes"] else None)
        assert len(parts(view, "circle")) == 80
    view.color = "team"
    assert [name for name, _ in view._screen["legend"]] == sorted(set(wb.datasets.staff().team))


def test_search_and_choice_lead_to_a_vertex_that_is_not_on_show(office):
    view = GraphView(office, limit=20)
    last = office.pagerank().to_list()[-1]["vertex"]
    view.search = last.upper()
    assert listed(view) == [last]
    view.choose(view._screen["panel"]["rows"][0]["vertex"])
    assert (view.selected, view.around, view.search) == (last, last, "")
    near = office.distances(last, direction="any", weighted=False).to_pandas()
    assert set(listed(view)) == set(near.vertex[near.distance == 1]) <= labels(view)
    view.choose(None, centre=True)
    assert view.around is None


@pytest.mark.parametrize("ids", IDS)
def test_any_id_can_be_chosen_and_colour_vertices(ids):
    vertices = pa.table({"id": ids[:2], "copy": ids[:2], "tags": [[1], [2]]})
    graph = wb.Graph(pa.table({"from": ids[:2], "to": ids[1:]}), vertices=vertices)
    view = GraphView(graph, color="copy", label="copy", search="1")
    view.choose(1)
    assert view.selected == ids[1].as_py()
    assert len(listed(view)) == 2
    assert len(parts(view, "circle")) == 3


def test_text_stays_text():
    markup = '<b x="1">&\x00\uffff'
    edges = pd.DataFrame({"source": [markup], "target": ["b"], markup: [1]})
    graph = wb.Graph(edges, weight=markup, vertices=[{"id": "b", "kind": markup}])
    view = GraphView(graph, color="kind")
    assert any(label.startswith('<b x="1">&') for label in labels(view))
    assert "<b x" not in view.static_html()


@pytest.mark.parametrize("rows", [0, 1])
def test_graphs_with_next_to_nothing(rows):
    edges = pa.table({"source": [1], "target": [1]})[:rows]
    vertices = pa.table({"id": [1], "gap": [np.nan]})[:rows]
    view = show_graph(wb.Graph(edges, vertices=vertices))
    view.update(size="gap", color="gap", search="1")
    assert len(parts(view, "circle")) == rows


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"color": "teem"}, "Did you mean `team`"),
        ({"size": "team"}, "does not hold numbers"),
        ({"around": "Nobody"}, "no vertex"),
        ({"limit": 10_000}, "at most"),
    ],
)
def test_errors(office, state, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        GraphView(office, **state)
