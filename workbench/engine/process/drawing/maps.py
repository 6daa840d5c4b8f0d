"""The process map of one log, or of two cohorts at once."""

import bisect
import dataclasses
import math
from collections import Counter
from collections.abc import Callable, Sequence

from workbench.engine.process import samples
from workbench.engine.process.drawing.graph import Path, graph_of, rank_paths
from workbench.engine.process.drawing.painting import Painter
from workbench.engine.process.drawing.placing import Placement
from workbench.engine.process.drawing.scene import (
    GREEN,
    Link,
    Scene,
    Shape,
    activity_box,
    blend,
)
from workbench.engine.process.events import Events
from workbench.engine.process.layout import Edge

USUAL_ACTIVITIES, FEWEST_USUAL_ACTIVITIES = 24, 10
LEGIBLE_SIZE = (980, 1050)  # in a notebook's cell, a larger map's text is too small
USUAL_PATHS_AN_ACTIVITY, USUAL_PATHS = 1.9, 20
# A browser stays quick up to here, and nobody can read more.
MOST_ACTIVITIES, MOST_EXTRA_PATHS = 1_000, 1_000
NAME_WIDTH, VALUE_WIDTH = 116, 46
TERMINAL = (22, 22)


def rank_activities(cohorts: Sequence[Events]) -> list[str]:
    """Those with most events a case come first, and equal ones go by name."""
    weights: Counter[str] = Counter()
    for events in cohorts:
        rates = events.measure(samples.activities).counts.events / max(events.case_count, 1)
        weights.update(dict(zip(events.labels, rates.tolist(), strict=True)))
    return sorted(weights, key=lambda name: (-weights[name], name))


def path_name(path: Path) -> str:
    source, target = path
    return f"{'Start' if source is None else source} → {'End' if target is None else target}"


class Map:
    """Some activities and all paths between them, laid out once for any number of those paths."""

    def __init__(self, cohorts: Sequence[Events], activities: Sequence[str]) -> None:
        self.activities = list(activities)
        self.graphs = [graph_of(events, set(activities)) for events in cohorts]
        self._needed, others, weights = rank_paths(self.graphs)
        self._optional = others[:MOST_EXTRA_PATHS]
        self.path_count = len(weights)

        wanted = max(USUAL_PATHS, USUAL_PATHS_AN_ACTIVITY * min(len(activities), USUAL_ACTIVITIES))
        extra = max(wanted - len(self._needed), min(len(activities) / 2, USUAL_PATHS / 4))
        self.usual_percent = min(100, math.ceil(100 * extra / max(len(self._optional), 1)))

        self._box_of = {name: box for box, name in enumerate(activities, 1)}
        self._shapes = [
            Shape("start", TERMINAL, colour=GREEN, heat=0.3, title="Start"),
            *(activity_box(name, widest=NAME_WIDTH, beside=VALUE_WIDTH) for name in activities),
            Shape("end", TERMINAL, title="End"),
        ]
        heaviest = max(weights.values(), default=1)
        edges = [
            Edge(*self._ends(path), weight=1 + round(12 * weights[path] / heaviest))
            for path in self.paths(self.usual_percent)
        ]
        self._placement = Placement([shape.size for shape in self._shapes], edges)
        self.size = self._placement.size

    def _ends(self, path: Path) -> tuple[int, int]:
        source, target = path
        return (
            0 if source is None else self._box_of[source],
            len(self._shapes) - 1 if target is None else self._box_of[target],
        )

    def paths(self, percent: float) -> list[Path]:
        """Those that keep each activity on a way from start to end, and a share of the others."""
        return self._needed + self._optional[: math.ceil(len(self._optional) * percent / 100)]

    def scene(self, paths: Sequence[Path], painter: Painter) -> Scene:
        shapes = [
            dataclasses.replace(shape, centre=centre)
            for shape, centre in zip(self._shapes, self._placement.centres, strict=True)
        ]
        boxes, lines = painter.paint(self.graphs, self.activities, paths)
        for box, (name, paint) in enumerate(zip(self.activities, boxes, strict=True), 1):
            shapes[box] = dataclasses.replace(
                shapes[box],
                value=paint.text,
                colour=blend(paint.colour, min(1, 2 * paint.heat)),
                heat=paint.heat,
                title=f"{name}\n{paint.title}",
            )
        links = [
            Link(
                self._placement.route(*self._ends(path)),
                width=1 + (2 if None in path else 5.5) * paint.weight,
                colour=blend(paint.colour, paint.heat),
                text=paint.text,
                dashed=None in path,
                title=f"{path_name(path)}\n{paint.title}",
                choice={"path": list(path)},
            )
            for path, paint in zip(paths, lines, strict=True)
        ]
        return Scene("Process map", self.size, shapes, links, painter.legend())


def usual_activities(total: int, map_of: Callable[[int], Map]) -> int:
    """How many activities a map opens with: as many as can be read without zooming."""

    def is_too_large(count: int) -> bool:
        width, height = map_of(count).size
        return width > LEGIBLE_SIZE[0] or height > LEGIBLE_SIZE[1]

    most = min(total, USUAL_ACTIVITIES)
    if most <= FEWEST_USUAL_ACTIVITIES or not is_too_large(most):
        return most
    # Each try reads the whole log, so there are few.
    return bisect.bisect(range(most), False, lo=FEWEST_USUAL_ACTIVITIES + 1, key=is_too_large) - 1
