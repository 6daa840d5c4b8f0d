"""A picture of a graph. Its other half is widgets/graph/graph.js."""

import functools
import html
from typing import Any

import numpy as np
import traitlets

from workbench.engine.errors import LimitError
from workbench.engine.graphs.graph import Graph
from workbench.engine.graphs.ids import find
from workbench.engine.graphs.results import Picture, counted
from workbench.engine.tables import types
from workbench.extension.graphs import styles
from workbench.extension.graphs.drawing import Drawing
from workbench.extension.graphs.layout import HEIGHT, WIDTH
from workbench.extension.graphs.study import Study
from workbench.extension.table.cells import one_line
from workbench.extension.views.view import View, action

MOST_LISTED, MOST_VERTICES = 100, 2_000
LIMITS = (50, 100, 200, 500, 1_000, MOST_VERTICES)
MOST_EDGES_FOR_COLOURS_UNASKED = 1_000_000


class GraphView(View):
    """`size`, `color` and `label` name measures or attributes. `around` and `selected` are ids.

    The browser knows vertices by number, as JSON cannot hold every id.
    """

    module = "graph/graph.js"
    size = traitlets.Unicode("pagerank", allow_none=True).tag(sync=True)
    color = traitlets.Unicode("community", allow_none=True).tag(sync=True)
    label = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    limit = traitlets.Int(200, min=1).tag(sync=True)
    search = traitlets.Unicode().tag(sync=True)
    around = traitlets.Any(None).tag(state=True)
    selected = traitlets.Any(None).tag(state=True)

    def __init__(self, graph: Graph, **state: Any) -> None:
        self._graph, self._ids, self._study = graph, graph.network.ids, Study(graph)
        self._part_of = functools.lru_cache(maxsize=4)(self._study.part)
        super().__init__(**state)

    def draw(self) -> dict[str, Any]:
        if self.limit > MOST_VERTICES:
            raise LimitError(
                f"A picture has {MOST_VERTICES:,} vertices at most, not {self.limit:,}."
            )
        study, around = self._study, self._number(self.around)
        part = self._part_of(self._ranking, around, self.limit)
        vertices, selected = part.vertices, self._number(self.selected)
        sizes = study.numbers(self.size)[vertices] if self.size else np.zeros(len(vertices))
        radii = styles.radii_of(sizes) + (0 if self.size else 2)
        colours, legend = self._colours(vertices)
        self._drawing = Drawing(part, radii, colours, self._labels(vertices), self._graph.directed)
        shown = [name for name in dict.fromkeys((self.size, self.color)) if name]
        tips = zip(self._drawing.labels, *(self._facts(it, vertices) for it in shown), strict=True)
        lead = "" if around is None else f"Around {self._labels([around])[0]}: "
        return {
            "title": self._graph.summary(),
            "note": lead + part.note[:1].lower() + part.note[1:] if lead else part.note,
            "sizes": [None, *study.names(numbers_only=True)],
            "colors": [None, *study.names()],
            "limits": sorted({*LIMITS, self.limit}) if len(self._ids) > LIMITS[0] else [],
            "svg": self._drawing.svg(),
            "frame": [WIDTH, HEIGHT],
            "legend": legend,
            "tip_names": shown,
            "tips": dict(zip(map(str, vertices), tips, strict=True)),
            "around": around,
            "selected": selected,
            "panel": self._panel(selected, vertices),
        }

    @action
    def choose(self, vertex: int | None, centre: bool = False) -> None:
        """Select a vertex. The picture goes to it if asked, or if it is not on show."""
        chosen = None if vertex is None else self._ids[vertex].as_py()
        goes = centre or (vertex is not None and vertex not in self._drawing.part.vertices)
        self.update(selected=chosen, search="", around=chosen if goes else self.around)

    def static_html(self) -> str:
        screen = self._screen
        keys = (
            f'<span style="color: {colour}">●</span>&nbsp;{html.escape(text)}'
            for text, colour in screen["legend"]
        )
        lines = [html.escape(line) for line in self.static_text().splitlines()]
        caption = "<br>".join([*lines, " &nbsp; ".join(keys)])
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{self._drawing.image(screen["title"])}'
            f"<br><small>{caption}</small></div>"
        )

    def static_text(self) -> str:
        looks = {"Size": self.size, "Colour": self.color}
        styled = ". ".join(f"{look}: {name}" for look, name in looks.items() if name)
        return "\n".join(filter(None, [self._screen["title"], self._screen["note"], styled]))

    @property
    def _ranking(self) -> str:
        return self.size or "degree"

    def _number(self, vertex: Any) -> int | None:
        return None if vertex is None else int(find(self._ids, [vertex])[0])

    def _labels(self, vertices: Any) -> list[str]:
        ids = styles.texts_of(self._ids, vertices)
        if not self.label:
            return ids
        column = self._study.column(self.label)
        pairs = zip(vertices, styles.texts_of(column, vertices), ids, strict=True)
        return [label if column[vertex].is_valid else id for vertex, label, id in pairs]

    def _facts(self, name: str, vertices: Any) -> list[str]:
        column = self._study.column(name)
        if types.is_float(column.type):
            return [styles.number_text(it) for it in self._study.numbers(name)[vertices]]
        return styles.texts_of(column, vertices)

    def _colours(self, vertices: np.ndarray) -> tuple[list[str], styles.Legend]:
        if not self.color:
            return [styles.NAMED_COLOURS[0]] * len(vertices), []
        column = self._study.column(self.color)
        is_class = types.is_integer(column.type) and len(column.unique()) <= styles.MOST_CLASSES
        if self._study.is_number(self.color) and not is_class:
            return styles.ramp_colours(self._study.numbers(self.color)[vertices])
        return styles.class_colours(column.take(vertices))

    def _panel(self, selected: int | None, shown: np.ndarray) -> dict[str, Any]:
        """The matches of a search, else the selected vertex, else the highest on show."""
        study = self._study
        if text := self.search.strip():
            found = study.matches(text, self.label)
            return self._listing(f"{counted(len(found), 'vertex')} found", found)
        if selected is None:
            return self._listing(f"Highest {self._ranking}", study.ranked(shown, self._ranking))
        after, before = study.neighbours(selected)
        near = study.ranked(np.union1d(after, before), self._ranking)
        panel = self._listing(counted(len(near), "neighbour"), near)
        if self._graph.directed:
            for row in panel["rows"]:
                row["arrow"] = " →←↔"[(row["vertex"] in after) + 2 * (row["vertex"] in before)]
        facts = [[one_line(name), *self._facts(name, [selected])] for name in study.columns]
        if self.label:
            facts.insert(0, ["vertex", *styles.texts_of(self._ids, [selected])])
        return {**panel, "name": self._labels([selected])[0], "facts": facts}

    def _listing(self, heading: str, vertices: np.ndarray) -> dict[str, Any]:
        listed = vertices[:MOST_LISTED]
        rows = zip(listed, self._labels(listed), self._facts(self._ranking, listed), strict=True)
        return {
            "heading": heading,
            "rows": [
                {"vertex": int(it), "label": label, "value": value} for it, label, value in rows
            ],
            "more": len(vertices) - len(listed),
        }


def show_graph(graph: Graph) -> GraphView:
    """Communities of a very large graph take seconds, so there they wait to be chosen."""
    is_large = graph.edge_count > MOST_EDGES_FOR_COLOURS_UNASKED
    return GraphView(graph, color=None if is_large else "community")


def show_picture(picture: Picture) -> GraphView:
    return GraphView(picture.graph, selected=picture.options["around"], **picture.options)
