"""The diff view's Python half. The other is widgets/diff/."""

import html
from typing import Any

import pandas as pd
import traitlets

from workbench.engine.errors import StoreError
from workbench.engine.store.diff import ColumnChange, Diff
from workbench.extension.store.grid import Grid
from workbench.extension.table.cells import one_line
from workbench.extension.views.static import describe_stretch
from workbench.extension.views.view import View, action

PAGE_ROWS = 12
MOST_COLUMNS = 40
MOST_COLUMN_CHANGES = 12


class DiffView(View):
    """A diff, one page at a time, with the changed cells marked.

    `change` keeps one kind of row, and `column` the rows in which that column changed.
    """

    module = "diff/diff.js"

    page = traitlets.Int(0, min=0).tag(sync=True)
    change = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    column = traitlets.Unicode(None, allow_none=True).tag(sync=True)

    def __init__(self, diff: Diff, **state: Any) -> None:
        if not isinstance(diff, Diff):
            raise StoreError(f"A DiffView shows what `wb.diff` gives, not a {type(diff).__name__}.")
        self._diff = self._shown = diff
        self._filters: tuple[str | None, str | None] = None, None
        super().__init__(**state)

    @property
    def result(self) -> Diff:
        """The rows that pass the filters, from all pages."""
        return self._shown

    def to_pandas(self) -> pd.DataFrame:
        return self._shown.to_pandas()

    def draw(self) -> dict[str, Any]:
        if self._filters != (self.change, self.column):
            self._shown = self._diff.filter(change=self.change, columns=self.column)
            self._filters = self.change, self.column
        total, changed = len(self._shown), self._diff.changed_cells
        self.page = min(self.page, max(0, total - 1) // PAGE_ROWS)
        # Of a wide table, the columns with changes are the ones to see.
        ranked = sorted(changed, key=lambda name: (name != self.column, not changed[name]))
        fitting = set(ranked[:MOST_COLUMNS])
        page = self._shown.page(self.page, size=PAGE_ROWS).comparison
        self._grid = Grid(page, [name for name in changed if name in fitting])
        return {
            "counts": self._diff.counts,
            "changedCells": [[name, count] for name, count in changed.items() if count],
            "rows": {"first": self.page * PAGE_ROWS, "size": PAGE_ROWS, "total": total},
            "kinds": self._grid.kinds,
            "keyCount": len(self._diff.key),
            "columns": [
                {"name": name, "right": is_right, "cells": [cell._asdict() for cell in cells]}
                for name, is_right, cells in self._grid.columns
            ],
            "note": self._note(len(changed) - len(fitting)),
        }

    def static_html(self) -> str:
        # The classes keep MathJax from reading the text between two dollar signs as a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{self._grid.html()}\n'
            f"<small>{html.escape(self._footer())}</small></div>"
        )

    def static_text(self) -> str:
        return self._grid.text(self._footer())

    def _note(self, hidden: int) -> str:
        changes = self._diff.column_changes
        parts = [_describe(change) for change in changes[:MOST_COLUMN_CHANGES]]
        if len(changes) > MOST_COLUMN_CHANGES:
            parts.append(f"{len(changes) - MOST_COLUMN_CHANGES:,} more changed")
        if hidden:
            parts.append(f"{hidden:,} not shown")
        return f"Columns: {', '.join(parts)}" if parts else ""

    def _footer(self) -> str:
        counts = ", ".join(f"{n:,} {kind.lower()}" for kind, n in self._diff.counts.items())
        parts = [describe_stretch("row", **self._screen["rows"]), counts, self._screen["note"]]
        return ". ".join(filter(None, parts))

    @action
    def _offer_export(self, format: str) -> int:
        return self.offer_export(self._shown, format)


def _describe(change: ColumnChange) -> str:
    name = one_line(change.column)
    if change.change == "RENAMED":
        return f"{one_line(str(change.before))} renamed to {name}"
    if change.change == "RETYPED":
        return f"{name} from {one_line(str(change.before))} to {one_line(str(change.after))}"
    return f"{name} {change.change.lower()}"
