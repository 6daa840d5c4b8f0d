import itertools
import statistics
from collections import Counter, defaultdict
from random import Random
from xml.etree import ElementTree

import pytest

from tests.engine.process.drawing_support import HOSTILE, SVG, log_of, parts_of, random_traces
from tests.support import LOGS, needs_logs
from workbench import EventLog
from workbench.engine.process.drawing import bpmn_scene, net_scene, to_svg
from workbench.engine.process.drawing.graph import graph_of
from workbench.engine.process.drawing.maps import (
    LEGIBLE_SIZE,
    Map,
    rank_activities,
    usual_activities,
)
from workbench.engine.process.drawing.painting import ComparingPainter, Painter
from workbench.engine.process.drawing.scene import BLUE, ORANGE, RED, activity_box


def map_of(*logs, activities=None):
    cohorts = [log.events for log in logs]
    return Map(cohorts, rank_activities(cohorts)[:activities])


def scene_of(log, measure="events", percent=100):
    map = map_of(log)
    return map.scene(map.paths(percent), Painter(measure, log.events.clock))


def reached(paths):
    found = {None}
    while more := {target for source, target in paths if source in found} - found:
        found |= more
    return found - {None}


@pytest.mark.parametrize("seed", range(30))
def test_every_activity_is_between_start_and_end_wherever_the_sliders_are(seed):
    random = Random(seed)
    logs = [log_of(random_traces(random, random.randint(1, 14))) for _ in range(1 + seed % 2)]
    total = len(rank_activities([log.events for log in logs]))
    for count in {1, random.randint(1, total), total}:
        map, fewer = map_of(*logs, activities=count), set()
        assert len(map.activities) == count
        for percent in (0, random.uniform(0, 100), 100):
            paths = set(map.paths(percent))
            assert reached(paths) == reached({path[::-1] for path in paths}) == set(map.activities)
            assert paths >= fewer
            fewer = paths
        assert fewer == {path for graph in map.graphs for path in graph.paths}


@pytest.mark.parametrize("seed", range(15))
def test_figures_equal_a_plain_count_that_steps_over_hidden_activities(seed):
    random = Random(seed)
    traces = random_traces(random, 6)
    events = log_of(traces).events
    shown = random.sample(list(events.labels), random.randint(1, len(events.labels)))
    counts, cases, hours = Counter(), Counter(), defaultdict(list)
    for case, trace in enumerate(traces):
        kept = [(name, step * (case + 1)) for step, name in enumerate(trace) if name in shown]
        paths = list(itertools.pairwise([None, *(name for name, _ in kept), None]))
        counts.update(paths)
        cases.update(set(paths))
        for (source, before), (target, after) in itertools.pairwise(kept):
            hours[source, target].append(after - before)

    found, hour = graph_of(events, shown).paths, 3600 * events.clock.per_second
    assert {path: figures.events for path, figures in found.items()} == counts
    assert {path: figures.cases for path, figures in found.items()} == cases
    for path, waits in hours.items():
        expected = statistics.median(waits), statistics.mean(waits), sum(waits)
        assert [ticks / hour for ticks in found[path][2:]] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_boxes_lie_apart_and_stay_put_as_paths_are_added(seed):
    log = log_of(random_traces(Random(seed), 15))
    few, many = (scene_of(log, percent=percent).shapes for percent in (0, 100))
    assert [shape.centre for shape in few] == [shape.centre for shape in many]
    for one, other in itertools.combinations(few, 2):
        gaps = [abs(a - b) for a, b in zip(one.centre, other.centre, strict=True)]
        assert any(gaps[axis] >= (one.size[axis] + other.size[axis]) / 2 for axis in (0, 1))


def test_labels_show_the_measure():
    log = log_of(["abab", "ab", "ac"])
    labels = {"events": "3", "cases": "2", "median": "1 h", "mean": "1.3 h", "total": "4 h"}
    for measure, label in labels.items():
        assert parts_of(to_svg(scene_of(log, measure)))["a", "b"] == [label]


def test_cohorts_are_compared_by_their_shares():
    first, second = log_of(["ab", "ab", "ab", "ac"]), log_of(["ac", "ad"])
    map = map_of(first, second)
    scene = map.scene(map.paths(100), ComparingPainter("cases", first.events.clock, ("x", "y")))
    values = {shape.lines[0]: shape.value for shape in scene.shapes if shape.lines}
    assert values == {"a": "0 pt", "b": "\N{MINUS SIGN}75 pt", "c": "+25 pt", "d": "+50 pt"}


def test_deviations_are_drawn_on_both_kinds_of_model():
    model = log_of(["abc"]).discover()
    conformance = log_of(["abc", "ac", "ac", "abcc"]).align(model)
    for scene in (net_scene(model.net, conformance), bpmn_scene(model.bpmn, conformance)):
        marks = {it.lines[0]: (it.notes, it.colour) for it in scene.shapes if it.lines}
        assert marks == {
            "a": ((), BLUE),
            "b": (("skipped in 2",), RED),
            "c": (("extra in 1",), ORANGE),
        }


def test_hostile_names_stay_text():
    log = log_of([HOSTILE])
    model = log.discover()
    shapes = {"svg", "title", "g", "rect", "circle", "polygon", "path", "text"}
    for scene in (scene_of(log), net_scene(model.net), bpmn_scene(model.bpmn)):
        svg = to_svg(scene)
        assert {it.tag.removeprefix(SVG) for it in ElementTree.fromstring(svg).iter()} <= shapes
        assert {key for key in parts_of(svg) if isinstance(key, str)} == set(HOSTILE)
        assert max(shape.size[0] for shape in scene.shapes) < 400


def test_a_box_widens_before_it_cuts_a_word():
    assert activity_box("Rechnungsprüfung", widest=80).lines == ("Rechnungsprüfung",)
    assert activity_box("Check the credit", widest=80).lines == ("Check the", "credit")


def test_a_map_of_600_activities_is_connected():
    random = Random(0)
    traces = [sorted(random.sample(range(600), 40)) for _ in range(300)]
    paths = [key for key in parts_of(to_svg(scene_of(log_of(traces)))) if isinstance(key, tuple)]
    assert len(reached(paths)) == len(reached([path[::-1] for path in paths])) == 600


@needs_logs
@pytest.mark.parametrize("name", ["sepsis.csv", "receipt.csv"])
def test_a_real_map_opens_at_a_legible_size(name):
    log = EventLog(LOGS / name)
    count = usual_activities(len(log.events.labels), lambda count: map_of(log, activities=count))
    width, height = map_of(log, activities=count).size
    assert count > 10
    assert width <= LEGIBLE_SIZE[0]
    assert height <= LEGIBLE_SIZE[1]
