from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from workbench.engine.process.layout import Edge, lay_out


def graph(boxes, edges):
    random = Random(boxes)
    sizes = [(random.randint(20, 120), 30) for _ in range(boxes)]
    ends = [(random.randrange(boxes), random.randrange(boxes)) for _ in range(edges)]
    return sizes, [Edge(*pair, label=random.choice([None, (30, 12)])) for pair in ends]


@pytest.mark.parametrize("direction", ["down", "right"])
@pytest.mark.parametrize(("boxes", "edges"), [(0, 0), (1, 2), (12, 25), (600, 5000)])
def test_routes_join_their_boxes(boxes, edges, direction, capfd):
    sizes, links = graph(boxes, edges)
    layout = lay_out(sizes, links, direction=direction)
    assert len(set(layout.centres)) == boxes
    assert all(0 < x < layout.width and 0 < y < layout.height for x, y in layout.centres)
    for edge, route in zip(links, layout.routes, strict=True):
        assert len(route.points) % 3 == 1
        assert (route.label is None) == (edge.label is None)
        for box, point in ((edge.source, route.points[0]), (edge.target, route.points[-1])):
            for axis in (0, 1):
                assert abs(point[axis] - layout.centres[box][axis]) <= sizes[box][axis] / 2 + 2
    assert capfd.readouterr() == ("", "")


def test_threads_get_the_same_layout():
    sizes, links = graph(10, 20)
    with ThreadPoolExecutor(4) as pool:
        layouts = list(pool.map(lambda _: lay_out(sizes, links), range(8)))
    assert layouts == [lay_out(sizes, links)] * 8
