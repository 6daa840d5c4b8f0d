"""Tab completion in the magics: finds the query or rule in a cell, for `suggestions` to read."""

import re
from collections.abc import Callable
from typing import Any

from IPython.core.completer import CompletionContext, SimpleCompletion, context_matcher
from IPython.core.interactiveshell import InteractiveShell

from workbench.extension import warmup
from workbench.extension.magics import OPTIONS
from workbench.extension.namespace import Namespace

_CELL_MAGIC = re.compile(r"\s*%%(?P<language>aql|epl)(?=\s)")
_LINE_MAGIC = re.compile(r"\s*(?:[^#=]+=\s*)?%aql(?=\s)")
_OPTION = re.compile(r"(?: +(?:-o +\w+|--\w+))* +(?P<typed>-[-\w]*)")


def matcher(shell: InteractiveShell) -> Callable[[CompletionContext], Any]:
    @context_matcher(priority=100, identifier="workbench.aql")
    def match(context: CompletionContext) -> Any:
        query = _query_around(context)
        if query is None:
            return {"completions": []}
        language, before, after = query
        if language == "epl":
            suggestions = warmup.load("workbench.extension.stream.suggestions")
            typed, found = suggestions.suggest(before, after, Namespace(shell))
        elif option := _OPTION.fullmatch(before):
            typed = option["typed"]
            found = [(name, "param") for name in OPTIONS if name.startswith(typed)]
        else:
            suggestions = warmup.load("workbench.extension.suggestions")
            typed, found = suggestions.suggest(before, after, Namespace(shell))
        completions = [SimpleCompletion(text, type=kind) for text, kind in found]
        return {
            "completions": completions,
            "matched_fragment": typed,
            "ordered": True,
            "suppress": True,
        }

    return match


def _query_around(context: CompletionContext) -> tuple[str, str, str] | None:
    """The query's language and its text before and after the cursor, or None outside a query."""
    lines = context.full_text.split("\n")
    line = lines[context.cursor_line]
    before, after = line[: context.cursor_position], line[context.cursor_position :]
    cell_before = "\n".join([*lines[: context.cursor_line], before])
    if magic := _CELL_MAGIC.match(cell_before):
        cell_after = "\n".join([after, *lines[context.cursor_line + 1 :]])
        return magic["language"], cell_before[magic.end() :], cell_after
    if magic := _LINE_MAGIC.match(before):
        return "aql", before[magic.end() :], after
    return None
