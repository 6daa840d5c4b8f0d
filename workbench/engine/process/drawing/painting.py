"""From the figures of activities and paths to their labels, colours and weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from workbench.engine.process.clock import Clock
from workbench.engine.process.drawing.graph import Figures, Graph, Path
from workbench.engine.process.drawing.scene import BLUE, GREY, ORANGE, RED, Key
from workbench.engine.process.drawing.text import brief_count, brief_duration

COUNTS = ("events", "cases")
TIMES = ("median", "mean", "total")
ABSENT = Figures()


class Paint(NamedTuple):
    """`heat` is the colour's strength and `weight` the line's, from 0 to 1."""

    text: str
    colour: str
    heat: float
    weight: float
    title: str


def _scaled(values: Sequence[float]) -> list[float]:
    """From -1 to 1. What is unknown is 0."""
    known = [0 if math.isnan(value) else value for value in values]
    largest = max(map(abs, known), default=0) or 1
    return [value / largest for value in known]


@dataclass(frozen=True)
class Painter:
    """Paints one log by a field of `Figures`."""

    measure: str
    clock: Clock

    def paint(
        self, graphs: Sequence[Graph], names: Sequence[str], paths: Sequence[Path]
    ) -> tuple[list[Paint], list[Paint]]:
        boxes = [[graph.activities.get(name, ABSENT) for graph in graphs] for name in names]
        lines = [[graph.paths.get(path, ABSENT) for graph in graphs] for path in paths]
        if self.measure in COUNTS:
            return self._paint(graphs, boxes), self._paint(graphs, lines)
        # Service and waiting share a scale, so that the reddest thing is the slowest.
        paints = self._paint(graphs, boxes + lines)
        return paints[: len(boxes)], paints[len(boxes) :]

    def legend(self) -> list[Key]:
        if self.measure in COUNTS:
            return [Key(f"Number of {self.measure}", BLUE)]
        return [Key(f"{self.measure.capitalize()} {self._times}", RED)]

    @property
    def _times(self) -> str:
        kind = "" if self.clock.calendar is None else " (working time)"
        return f"waiting on paths, service in activities{kind}"

    def _spell(self, value: float) -> str:
        if self.measure in COUNTS:
            return brief_count(value)
        return "" if math.isnan(value) else brief_duration(value, self.clock)

    def _describe(self, figures: Figures) -> str:
        text = f"Events: {figures.events:,}, cases: {figures.cases:,}"
        if math.isnan(figures.median):
            return text
        return f"{text}, median: {self.clock.describe(figures.median)}"

    def _paint(self, graphs: Sequence[Graph], rows: list[list[Figures]]) -> list[Paint]:
        values = [getattr(figures, self.measure) for (figures,) in rows]
        # Counts are spread out so that the main flow shows, and times so that the worst does.
        colour, power = (BLUE, 0.6) if self.measure in COUNTS else (RED, 0.8)
        return [
            Paint(self._spell(value), colour, share**power, share**power, self._describe(row[0]))
            for row, value, share in zip(rows, values, _scaled(values), strict=True)
        ]


@dataclass(frozen=True)
class ComparingPainter(Painter):
    """Paints the second cohort's figure less the first's. Sums are taken per case."""

    names: Sequence[str]

    def legend(self) -> list[Key]:
        what = {"events": "Events per case", "cases": "Share of cases, in points"}.get(
            self.measure, f"{self.measure.capitalize()} {self._times}"
        )
        first, second = self.names
        per_case = ", per case" if self.measure == "total" else ""
        return [
            Key(f"{what}{per_case}: {second} less {first}"),
            Key(f"More in {first}", BLUE),
            Key("Alike", GREY),
            Key(f"More in {second}", ORANGE),
        ]

    def _value(self, figures: Figures, graph: Graph) -> float:
        value = getattr(figures, self.measure)
        if self.measure in ("median", "mean"):
            return value
        return value / max(graph.cases, 1) if figures.events else 0

    def _spell(self, value: float) -> str:
        if math.isnan(value):
            return ""
        size = abs(value)
        amount = {"events": f"{size:.2f}", "cases": f"{100 * size:.0f} pt"}.get(self.measure)
        amount = amount or brief_duration(size, self.clock)
        if amount.split()[0] in ("0", "0.00"):
            return amount
        return ("+" if value > 0 else "\N{MINUS SIGN}") + amount

    def _paint(self, graphs: Sequence[Graph], rows: list[list[Figures]]) -> list[Paint]:
        changes = [self._value(row[1], graphs[1]) - self._value(row[0], graphs[0]) for row in rows]
        paints = []
        for row, change, share in zip(rows, changes, _scaled(changes), strict=True):
            lines = [
                f"{name}: {self._describe(it)}" for name, it in zip(self.names, row, strict=True)
            ]
            colour, heat = ORANGE if share > 0 else BLUE, abs(share) ** 0.6
            paints.append(Paint(self._spell(change), colour, heat, abs(share), "\n".join(lines)))
        return paints
