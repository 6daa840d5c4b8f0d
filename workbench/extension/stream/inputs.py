"""What a name in a rule's cell stands for: a table, a stream, or a rule on a stream."""

import os
import sys
from collections.abc import Mapping
from typing import Any

from workbench.engine.errors import QueryError
from workbench.engine.tables.sources import is_table

_LIVE = "workbench.engine.streams.live"


def is_stream(value: object) -> bool:
    return _is_a(value, f"{_LIVE}.stream", "Stream")


def is_rule(value: object) -> bool:
    return _is_a(value, f"{_LIVE}.rule", "Rule")


def _is_a(value: object, module: str, name: str) -> bool:
    """Without the import, which may compile the kernels."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_input(value: object) -> bool:
    return is_table(value) or isinstance(value, os.PathLike) or is_stream(value) or is_rule(value)


def streams_in(variables: Mapping[str, Any]) -> dict[Any, str]:
    """Each stream once, with a variable that holds it."""
    return {value: name for name, value in variables.items() if is_stream(value)}


def input_names(variables: Mapping[str, Any]) -> list[str]:
    names = [name for name, value in variables.items() if is_input(value)]
    for stream in streams_in(variables):
        names += [stream.name, *stream.rules]
    return list(dict.fromkeys(names))


def find_input(name: str, variables: Mapping[str, Any]) -> Any:
    """The variable, else the stream with that name, else the rule with it, else None."""
    if is_input(variables.get(name)):
        return variables[name]
    streams = streams_in(variables)
    found = {stream: stream for stream in streams if stream.name == name}
    found = found or {stream: stream[name] for stream in streams if name in stream.rules}
    candidates = [stream for stream in found if not stream.is_ended] or list(found)
    if len(candidates) > 1:
        holders = [streams[stream] for stream in candidates]
        raise QueryError(
            f"`{name}` could mean any of the streams {', '.join(f'`{it}`' for it in holders)}.",
            hint=f"Choose one on the first line, as in `%%epl {holders[0]}`.",
        )
    return found[candidates[0]] if candidates else None
