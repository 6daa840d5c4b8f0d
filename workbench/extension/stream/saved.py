"""The live view's screen as a saved notebook or a terminal shows it: no rates and no wall clock."""

import html
from typing import Any

from workbench.extension.stream.panels import RECORDS
from workbench.extension.views.static import StaticColumn, html_table, text_table

type Screen = dict[str, Any]


def heading(screen: Screen) -> str:
    if screen["kind"] == "stream":
        return f"Stream {screen['name']}"
    return f"Rule {screen['name']} on the stream {screen['stream']}"


def as_html(screen: Screen) -> str:
    lines = "".join(
        f'<div style="white-space: pre-wrap">{html.escape(line)}</div>' for line in _lines(screen)
    )
    tables = "".join(html_table(*table) for table in _tables(screen))
    return f'<div class="wb-live-saved tex2jax_ignore mathjax_ignore">{lines}{tables}</div>'


def as_text(screen: Screen) -> str:
    return "\n\n".join(["\n".join(_lines(screen)), *(text_table(*it) for it in _tables(screen))])


def _lines(screen: Screen) -> list[str]:
    counts = screen["counts"]
    shown = ["events", "rows", *(kind for kind in RECORDS if counts[kind])]
    line = f"{screen['state'].capitalize()}. " + ", ".join(f"{it}: {counts[it]:,}" for it in shown)
    if screen["watermark"]:
        line += f", watermark: {screen['watermark']}"
    return [line, *(problem["text"] for problem in screen["problems"])]


def _tables(screen: Screen) -> list[tuple[list[StaticColumn], str]]:
    tables = []
    if rules := screen["rules"]:
        columns = [StaticColumn("rule", [rule["name"] for rule in rules])]
        columns.append(StaticColumn("state", [rule["state"] for rule in rules]))
        for name in ("events", "rows", "late"):
            counts = [f"{rule[name]:,}" for rule in rules]
            columns.append(StaticColumn(name, counts, right_aligned=True))
        tables.append((columns, "The stream's rules"))
    if (matches := screen["matches"]) and matches["total"]:
        columns = [StaticColumn(**column) for column in matches["columns"]]
        tables.append((columns, f"The latest rows of {screen['rule']}, newest first"))
    return tables
