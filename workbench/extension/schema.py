"""A schema in a notebook: a plain table of fields for each of its tables."""

import html
import itertools
from typing import TYPE_CHECKING

from workbench.extension.views.static import StaticColumn, describe_stretch, html_table, text_table

if TYPE_CHECKING:
    from workbench.engine.schemas.model import Field, Table
    from workbench.engine.schemas.schema import Schema

TABLES_SHOWN = 20
FIELDS_SHOWN = 100


def bundle(schema: Schema) -> dict[str, str]:
    pages, texts = [], []
    for table in itertools.islice(schema.tables.values(), TABLES_SHOWN):
        title = f"{table.name}, version {table.version}"
        columns = _columns(table)
        footer = describe_stretch("field", 0, FIELDS_SHOWN, len(table.fields))
        pages.append(_heading(title) + html_table(columns, footer))
        texts.append(f"{title}\n{text_table(columns, footer)}")
    summary = (
        f"Schema {schema.name}: {describe_stretch('table', 0, TABLES_SHOWN, len(schema.tables))}"
    )
    return {
        "text/html": _heading(summary) + "".join(pages),
        "text/plain": "\n\n".join([summary, *texts]),
    }


def _heading(text: str) -> str:
    # A name may hold dollar signs, which MathJax would read.
    style = 'class="tex2jax_ignore mathjax_ignore" style="margin: 0.8em 0 0.2em"'
    return f"<div {style}><b>{html.escape(text)}</b></div>"


def _columns(table: Table) -> list[StaticColumn]:
    fields = table.fields[:FIELDS_SHOWN]
    return [
        StaticColumn("id", [str(field.id or "") for field in fields], right_aligned=True),
        StaticColumn("field", [_printable(field.column) for field in fields]),
        StaticColumn("type", [field.type for field in fields]),
        StaticColumn("default", [_printable(field.default or "") for field in fields]),
        StaticColumn("notes", list(map(_notes, fields))),
    ]


def _printable(text: str) -> str:
    return text[:100] if text.isprintable() else f"{text!r:.100}"


def _notes(field: Field) -> str:
    notes = {
        "required": field.required,
        "nullable": field.nullable,
        f"{field.sort_order} sort key": field.sort_order,
        "derived": field.derived,
        "frequently used": field.frequently_used,
        "large list": field.large_list,
    }
    return ", ".join(note for note, applies in notes.items() if applies)
