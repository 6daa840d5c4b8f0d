"""Tables for saved notebooks and terminals. They need no script and no style sheet."""

import html
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from workbench.engine.errors import count_of

NULL = "null"


@dataclass(frozen=True)
class StaticColumn:
    """A column of text. None is a missing value."""

    name: str
    cells: Sequence[str | None]
    type: str = ""
    right_aligned: bool = False


def html_table(columns: Sequence[StaticColumn], footer: str) -> str:
    head = [_html_cell("th", _html_heading(column), column) for column in columns]
    body = [
        [_html_cell("td", _html_text(cell), column) for cell in column.cells] for column in columns
    ]
    rows = "".join(f"<tr>{''.join(row)}</tr>\n" for row in zip(*body, strict=True))
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f'<table style="margin: 0">\n<thead><tr>{"".join(head)}</tr></thead>\n'
        f"<tbody>\n{rows}</tbody></table>\n<small>{html.escape(footer)}</small></div>"
    )


def _html_heading(column: StaticColumn) -> str:
    type = f'<br><small style="font-weight: normal">{html.escape(column.type)}</small>'
    return html.escape(column.name) + (type if column.type else "")


def _html_text(cell: str | None) -> str:
    return f"<i>{NULL}</i>" if cell is None else html.escape(cell)


def _html_cell(tag: str, content: str, column: StaticColumn) -> str:
    # Notebooks align cells to the right by default.
    alignment = "" if column.right_aligned else ' style="text-align: left; white-space: pre"'
    return f"<{tag}{alignment}>{content}</{tag}>"


def text_table(columns: Sequence[StaticColumn], footer: str) -> str:
    """
    >>> print(text_table([StaticColumn("n", ["7", None], right_aligned=True)], "2 rows"))
       n
    ----
       7
    null
    <BLANKLINE>
    2 rows
    """
    rows = zip(*map(_text_column, columns), strict=True)
    return "\n".join([*("  ".join(row).rstrip() for row in rows), "", footer]).lstrip("\n")


def _text_column(column: StaticColumn) -> list[str]:
    texts = [column.name, *(NULL if cell is None else cell for cell in column.cells)]
    widths = [_width(text) for text in texts]
    widest = max(widths)
    gaps = (" " * (widest - width) for width in widths)
    name, *cells = (
        gap + text if column.right_aligned else text + gap
        for gap, text in zip(gaps, texts, strict=True)
    )
    return [name, "-" * widest, *cells]


def _width(text: str) -> int:
    """The cells that a text takes in a terminal."""
    if text.isascii():
        return len(text)
    visible = (character for character in text if not unicodedata.combining(character))
    return sum(
        2 if unicodedata.east_asian_width(character) in ("W", "F") else 1 for character in visible
    )


def describe_stretch(noun: str, first: int, size: int, total: int) -> str:
    """
    >>> describe_stretch("row", 0, 1, 1), describe_stretch("row", 10, 10, 5000)
    ('1 row', 'Rows 11 to 20 of 5,000')
    """
    if total <= size:
        return count_of(total, noun)
    return f"{noun.capitalize()}s {first + 1:,} to {min(first + size, total):,} of {total:,}"
