"""A page of a diff as text: one cell for each column, with the old value where it changed."""

import html
from typing import NamedTuple

import pyarrow as pa

from workbench.engine.store.comparing import DELETED, KINDS, Comparison
from workbench.extension.table import cells
from workbench.extension.views.static import NULL, StaticColumn, text_table

LONGEST_COMPARED = 100_000
# Translucent, so that they suit light and dark pages.
TINTS = {"ADDED": "#2ea04333", "MODIFIED": "#e3a00840", "DELETED": "#f8514933"}


class Cell(NamedTuple):
    """`was` counts only if the cell `changed`. None is a missing value."""

    text: str | None
    was: str | None = None
    changed: bool = False


class Column(NamedTuple):
    name: str
    right_aligned: bool
    cells: list[Cell]


class Grid:
    def __init__(self, page: Comparison, names: list[str]) -> None:
        self.kinds = [KINDS[kind] for kind in page.kinds]
        self.columns = [
            Column(column.name, column.right_aligned, [Cell(text) for text in column.cells])
            for column in cells.static_columns(page.keys)
        ]
        self.columns += [_column(page, name) for name in names]

    def html(self) -> str:
        """Needs no script and no style sheet."""
        head = _tag("th", "change", False)
        head += "".join(_tag("th", html.escape(c.name), c.right_aligned) for c in self.columns)
        rows = []
        for at, kind in enumerate(self.kinds):
            parts = [_tag("td", kind, False, TINTS[kind])]
            for column in self.columns:
                cell = column.cells[at]
                content = _escaped(cell.text)
                if cell.changed:
                    content = f"<del>{_escaped(cell.was)}</del> → <b>{content}</b>"
                tint = TINTS[kind] if cell.changed or kind != "MODIFIED" else ""
                parts.append(_tag("td", content, column.right_aligned, tint))
            rows.append(f"<tr>{''.join(parts)}</tr>\n")
        body = f"<tbody>\n{''.join(rows)}</tbody>"
        return f'<table style="margin: 0">\n<thead><tr>{head}</tr></thead>\n{body}</table>'

    def text(self, footer: str) -> str:
        columns = [StaticColumn("change", self.kinds)]
        for name, right_aligned, own in self.columns:
            texts = [f"{_word(c.was)} → {_word(c.text)}" if c.changed else c.text for c in own]
            columns.append(StaticColumn(name, texts, right_aligned=right_aligned))
        return text_table(columns, footer)


def _column(page: Comparison, name: str) -> Column:
    before, after = page.before[name], page.after[name]
    if before.type == after.type:  # together, both sides get the same precision
        shown = _shown(name, pa.chunked_array(before.chunks + after.chunks, after.type))
        old, new = shown.cells[: len(before)], shown.cells[len(before) :]
    else:
        shown = _shown(name, before if after.null_count == len(after) else after)
        old, new = _shown(name, before).cells, _shown(name, after).cells
    own = []
    for at, (was, now) in enumerate(zip(old, new, strict=True)):
        if not page.changed[name][at]:
            own.append(Cell(was if page.kinds[at] == DELETED else now))
            continue
        if was == now:  # rounding or shortening hid the change
            was, now = _telling_apart(*(_in_full(side[at : at + 1]) for side in (before, after)))
        own.append(Cell(now, was, changed=True))
    return Column(shown.name, shown.right_aligned, own)


def _shown(name: str, values: pa.ChunkedArray) -> StaticColumn:
    return cells.static_columns(pa.table({name: values}))[0]


def _in_full(value: pa.ChunkedArray) -> str:
    return cells.full_text(cells.plain(value), limit=LONGEST_COMPARED)


def _telling_apart(first: str, second: str) -> tuple[str, str]:
    """Two texts from shortly before where they part.

    >>> _telling_apart("x" * 200 + "a", "x" * 200 + "b")[1][-3:]
    'xxb'
    """
    pairs = enumerate(zip(first, second, strict=False))
    shared = next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))
    start = max(0, shared - cells.CELL_CHARACTERS // 3)
    lead = "…" if start else ""
    return cells.one_line(lead + first[start:]), cells.one_line(lead + second[start:])


def _word(text: str | None) -> str:
    return NULL if text is None else text


def _escaped(text: str | None) -> str:
    return f"<i>{NULL}</i>" if text is None else html.escape(text)


def _tag(tag: str, content: str, right_aligned: bool, tint: str = "") -> str:
    style = f"text-align: {'right' if right_aligned else 'left'}; white-space: pre"
    return f'<{tag} style="{style}{tint and f"; background: {tint}"}">{content}</{tag}>'
