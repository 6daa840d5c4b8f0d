"""One SVG picture, for the widget and for the saved notebook."""

import base64
import html
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.extension.graphs.layout import HEIGHT, WIDTH, without_overlaps
from workbench.extension.graphs.study import Part

MOST_LABELS, LETTER_WIDTH, LINE_HEIGHT = 30, 7, 14
ARROW = 5
_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


@dataclass
class Drawing:
    part: Part
    radii: np.ndarray
    colours: Sequence[str]
    labels: Sequence[str]
    directed: bool

    def __post_init__(self) -> None:
        self.places = without_overlaps(self.part.places, self.radii)

    def svg(self) -> str:
        """Labels that have no room are hidden until their vertex is pointed at."""
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
            'font-family="sans-serif">'
            f'<g class="wb-graph-links" stroke="#8a929c" fill="none">{"".join(self._links())}</g>'
            f'<g class="wb-graph-dots">{"".join(self._dots())}</g>'
            '<g class="wb-graph-labels" font-size="11" text-anchor="middle" fill="#777">'
            f"{''.join(self._labels())}</g></svg>"
        )

    def image(self, description: str) -> str:
        """An `img` element, which unlike inline SVG also shows in an untrusted notebook."""
        data = base64.b64encode(re.sub(r' data-\w+="[\d ]*"', "", self.svg()).encode()).decode()
        return f'<img alt="{html.escape(description)}" src="data:image/svg+xml;base64,{data}">'

    def _links(self) -> Iterator[str]:
        links, strengths, vertices = self.part.links, self.part.strengths, self.part.vertices
        opacity = min(0.7, max(0.2, 9 / math.sqrt(len(links) + 1)))
        widths = np.ones(len(links))
        if len(links) and strengths.min() < strengths.max():
            widths = 0.4 + 2 * np.sqrt(strengths / strengths.max())
        yield f'<g stroke-opacity="{opacity:.2f}">'
        for (one, other), width in zip(links, widths, strict=True):
            path = self._loop(one) if one == other else self._line(one, other)
            ends = f"{vertices[one]} {vertices[other]}"
            yield f'<path data-ends="{ends}" stroke-width="{width:.1f}" d="{path}"/>'
        yield "</g>"

    def _loop(self, at: int) -> str:
        x, y = self.places[at]
        return f"M{x + self.radii[at] - 1:.0f} {y + 1:.0f}a4 4 0 1 0 0-2"

    def _line(self, one: int, other: int) -> str:
        (x, y), (dx, dy) = self.places[one], self.places[other] - self.places[one]
        length = math.sqrt(dx * dx + dy * dy) or 1
        dx, dy, length = dx / length, dy / length, length - self.radii[other]
        path = f"M{x:.0f} {y:.0f}L{x + dx * length:.0f} {y + dy * length:.0f}"
        if not self.directed:
            return path
        left, right = (ARROW * np.array([-dx - it * dy, it * dx - dy]) for it in (0.5, -0.5))
        strokes = (*left, *-left, *right)
        return path + "m{:.1f} {:.1f}l{:.1f} {:.1f} {:.1f} {:.1f}".format(*strokes)

    def _dots(self) -> Iterator[str]:
        for at, (x, y) in enumerate(self.places):
            yield (
                f'<circle data-vertex="{self.part.vertices[at]}" cx="{x:.0f}" cy="{y:.0f}" '
                f'r="{self.radii[at]:.1f}" fill="{self.colours[at]}"/>'
            )

    def _labels(self) -> Iterator[str]:
        taken: list[tuple[float, float, float]] = []
        for at in np.argsort(-self.radii, kind="stable"):
            half = LETTER_WIDTH * len(self.labels[at]) / 2
            x = min(max(self.places[at, 0], half), WIDTH - half)
            y = max(self.places[at, 1] - self.radii[at] - 3, LINE_HEIGHT)
            fits = len(taken) < MOST_LABELS and all(
                abs(x - other_x) > half + other_half or abs(y - other_y) > LINE_HEIGHT
                for other_x, other_y, other_half in taken
            )
            if fits:
                taken.append((x, y, half))
            hidden = "" if fits else ' visibility="hidden"'
            text = html.escape(_NOT_IN_XML.sub("\ufffd", self.labels[at]))
            place = f'x="{x:.0f}" y="{y:.0f}"'
            yield f'<text data-vertex="{self.part.vertices[at]}" {place}{hidden}>{text}</text>'
