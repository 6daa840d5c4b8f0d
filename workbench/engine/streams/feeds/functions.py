"""Calling a row function with just the arguments that it asks for."""

import inspect
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from workbench.engine.errors import StreamError, suggest

ARGUMENTS = ("parameters", "joins", "row", "other_row", "sequence", "first")

type Row = Mapping[str, Any]
type Values = tuple[Any, ...]


def require_function(value: object, role: str) -> None:
    if not callable(value):
        raise StreamError(f"{role} must be a function, not a {type(value).__name__}.")


def with_all_arguments(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of the six `ARGUMENTS` that passes on those which `function` names.

    One that needs six arguments of other names, or takes `*args`, gets them all in order.
    """
    require_function(function, "A row function")
    try:
        declared = list(inspect.signature(function).parameters.values())
    except ValueError:  # some built-ins have no signature
        return lambda *given: function(given[ARGUMENTS.index("row")])
    wanted = [
        each
        for each in declared
        if each.name in ARGUMENTS or (each.default is each.empty and each.kind != each.VAR_KEYWORD)
    ]
    names = [each.name for each in wanted]
    takes_all = len(wanted) == len(ARGUMENTS) and set(names) != set(ARGUMENTS)
    if takes_all or (wanted and wanted[0].kind == inspect.Parameter.VAR_POSITIONAL):
        return function
    if names and names[0] not in ARGUMENTS and "row" not in names:
        names[0] = "row"
    for name in names:
        if name not in ARGUMENTS:
            hint = suggest(name, ARGUMENTS, "arguments")
            raise StreamError(f"A row function cannot ask for `{name}`.", hint=hint)

    positions = [ARGUMENTS.index(name) for name in names]
    has_gaps = declared[: len(wanted)] != wanted
    if not wanted or has_gaps or any(each.kind == each.KEYWORD_ONLY for each in wanted):
        keywords = {each.name: at for each, at in zip(wanted, positions, strict=True)}
        return lambda *given: function(**{name: given[at] for name, at in keywords.items()})
    pick = operator.itemgetter(*positions)
    if len(positions) == 1:
        return lambda *given: function(pick(given))
    return lambda *given: function(*pick(given))


def accepted_values(answer: object, row: Row) -> Values:
    """What a row function's answer keeps of a row. Nothing, if it rejects the row."""
    if isinstance(answer, (list, tuple)):
        return tuple(answer)
    if answer is None or isinstance(answer, (bool, np.bool_)):
        return tuple(row.values()) if answer else ()
    raise StreamError(f"It must return a list of values, a bool or None, not {answer!r:.60}.")
