"""The result table's Python half. The other is widgets/table/."""

import collections
import dataclasses
import functools
from typing import Any

import pandas as pd
import traitlets

from workbench.engine.errors import TableError, suggest
from workbench.engine.tables.result import Result
from workbench.engine.tables.sources import as_source
from workbench.extension.table import cells, charts, figures, summaries
from workbench.extension.table.selection import Selection, sort_clause
from workbench.extension.views.static import describe_stretch, html_table, text_table
from workbench.extension.views.view import View, action

# A result up to this long is shown whole.
SHORT_ROWS = 25
PAGE_ROWS = 10
PAGE_COLUMNS = 40
DETAIL_CHARACTERS = 100_000


class ResultTable(View):
    """Any table, one page at a time. The other rows stay in the kernel.

    Whatever a click can set is a trait, and a keyword here. `chart` is None for the rows, or a
    dict with any of `kind`, `x`, `y`, `color` and `aggregate`; what it leaves out is chosen.
    """

    module = "table/table.js"

    page = traitlets.Int(0, min=0).tag(sync=True)
    page_size = traitlets.Int(min=1, max=1000).tag(sync=True)
    column_page = traitlets.Int(0, min=0).tag(sync=True)
    sort_by = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    descending = traitlets.Bool(False).tag(sync=True)
    search = traitlets.Unicode("").tag(sync=True)
    chart = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)

    def __init__(self, source: Any, *, caption: str = "", **state: Any) -> None:
        source = as_source(source)
        for name, count in collections.Counter(source.names).items():
            if count > 1:
                raise TableError(f"{count} columns are named `{name}`.", hint="Rename them.")
        self._table = source.to_arrow()
        self._caption = caption
        self._selection = Selection(self._table)
        self._summaries = functools.lru_cache(maxsize=1)(_summarise)
        super().__init__(**state)

    @traitlets.default("page_size")
    def _default_page_size(self) -> int:
        return SHORT_ROWS if self._table.num_rows <= SHORT_ROWS else PAGE_ROWS

    @property
    def result(self) -> Result:
        """The rows that match the search, from all pages, in the order shown."""
        return Result(self._selection.sorted(self._sort))

    @property
    def query(self) -> str:
        """The AQL that repeats the search and the sort on a table named `result`."""
        return self._selection.query(self._sort)

    @property
    def figure(self) -> Any:
        """The chart, as a plotly figure of your own."""
        import plotly.graph_objects  # slow, and the widget does without it

        return plotly.graph_objects.Figure(self._draw_chart()["figure"])

    def to_pandas(self) -> pd.DataFrame:
        return self.result.to_pandas()

    def draw(self) -> dict[str, Any]:
        names = self._table.column_names
        if self.sort_by is not None and self.sort_by not in names:
            raise TableError(
                f"There is no column named `{self.sort_by}`.",
                hint=suggest(self.sort_by, names, "columns"),
            )
        if self._selection.search != self.search:
            self._selection = Selection(self._table, self.search)
        matches = self._selection.matches.num_rows
        self.page = min(self.page, max(0, matches - 1) // self.page_size)
        self.column_page = min(self.column_page, max(0, len(names) - 1) // PAGE_COLUMNS)

        first_row, first_column = self.page * self.page_size, self.column_page * PAGE_COLUMNS
        positions = range(len(names))[first_column : first_column + PAGE_COLUMNS]
        self._page = self._selection.page(self._sort, first_row, self.page_size).select(positions)
        self._columns = cells.static_columns(self._page)
        described = zip(self._columns, self._summaries(self._selection, positions), strict=True)
        return {
            "caption": self._caption,
            "rows": {"first": first_row, "matches": matches, "total": self._table.num_rows},
            "columnPages": {"first": first_column, "size": PAGE_COLUMNS, "total": len(names)},
            "columns": [
                {**vars(column), "key": names[at], "summary": summary}
                for at, (column, summary) in enumerate(described, first_column)
            ],
            "sampled": summaries.SAMPLE_ROWS if matches > summaries.SAMPLE_ROWS else None,
            "chart": None if self.chart is None else self._draw_chart(),
        }

    def static_html(self) -> str:
        return html_table(self._columns, self._footer())

    def static_text(self) -> str:
        return text_table(self._columns, self._footer())

    @property
    def _sort(self) -> str:
        return sort_clause(self.sort_by, self.descending)

    def _draw_chart(self) -> dict[str, Any]:
        rows = self._selection.matches
        if rows.num_rows <= summaries.SAMPLE_ROWS:  # only then can the order show in a chart
            rows = self._selection.sorted(self._sort)
        wishes = self.chart or {}
        chart = charts.choose(summaries.sample(rows), wishes)
        figure, note = figures.draw(rows, chart)
        options = charts.options(rows.schema, chart.kind, x_decides="kind" not in wishes)
        return {**dataclasses.asdict(chart), "figure": figure, "note": note, "options": options}

    def _footer(self) -> str:
        rows, columns = self._screen["rows"], self._screen["columnPages"]
        parts = [describe_stretch("row", rows["first"], self.page_size, rows["matches"])]
        if self.search:
            parts[0] += f" that match {cells.quote(self.search)}"
        if columns["total"] > PAGE_COLUMNS:
            parts.append(describe_stretch("column", **columns))
        return ". ".join(filter(None, [*parts, self._caption]))

    @action
    def _read_cell(self, row: int, column: int) -> str:
        return cells.full_text(
            cells.plain(self._page[column][row : row + 1]), limit=DETAIL_CHARACTERS
        )

    @action
    def _offer_export(self, format: str) -> int:
        return self.offer_export(self.result, format)


def _summarise(selection: Selection, positions: range) -> list[summaries.Summary]:
    sample = summaries.sample(selection.matches.select(positions))
    return [summaries.summarise(column) for column in sample.columns]
