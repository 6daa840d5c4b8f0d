"""Errors between a server and its clients, without the server's paths and names."""

import json
import logging
import re
from contextlib import suppress

from pyarrow import flight

from workbench.engine.errors import (
    Cancelled,
    LimitError,
    MissingExtra,
    QueryError,
    RemoteError,
    Span,
    TimedOut,
    WorkbenchError,
)
from workbench.engine.tables.files.reading.columnar import MisfitError

# An error travels in gRPC's metadata, three times over, and a client drops more than 8 kB of that.
LONGEST_TEXT = 500

log = logging.getLogger("workbench.flight")
log.addHandler(logging.NullHandler())


class Refused(RemoteError):
    """The server's own answer to a request that it does not allow or understand."""


_KINDS: dict[str, type[WorkbenchError]] = {
    kind.__name__: kind for kind in (QueryError, LimitError, TimedOut, Cancelled, Refused)
}


def public(error: Exception) -> WorkbenchError:
    """What a client may know. Any other error could name a file, a database or a table."""
    if isinstance(error.__cause__, MissingExtra):
        return Refused("The server lacks a library that this query needs.")
    if isinstance(error, WorkbenchError) and isinstance(error, tuple(_KINDS.values())):
        return error
    log.error("A request failed.", exc_info=error)
    message = "The server cannot read a table that this needs, or failed in another way."
    if isinstance(error, MisfitError):
        message = f"In some of the table's rows, {error.problem}"
    return Refused(message, hint="The server's log `workbench.flight` has the cause.")


def to_flight(error: Exception) -> flight.FlightError:
    """The text is for any client, and `extra_info` lets ours raise the error itself."""
    error = public(error)
    details = {
        "kind": next(name for name, kind in _KINDS.items() if isinstance(error, kind)),
        "message": _shortened(error.message),
        "hint": _shortened(error.hint),
        "span": getattr(error, "span", None),
    }
    kind = flight.FlightTimedOutError if isinstance(error, TimedOut) else flight.FlightServerError
    return kind(_shortened(str(error)), json.dumps(details, ensure_ascii=False).encode())


def _shortened(text: str) -> str:
    content = text.encode(errors="replace")
    return content[:LONGEST_TEXT].decode(errors="ignore") + "..." * (len(content) > LONGEST_TEXT)


def from_flight(error: Exception, address: str) -> WorkbenchError:
    with suppress(ValueError, LookupError, TypeError):
        details = json.loads(getattr(error, "extra_info", b""))
        kind = RemoteError if details["kind"] == "Refused" else _KINDS[details["kind"]]
        rebuilt = kind(str(details["message"]), hint=str(details["hint"]))
        if isinstance(rebuilt, QueryError) and details["span"]:
            rebuilt.span = Span(*map(int, details["span"]))
        return rebuilt
    if isinstance(error, flight.FlightUnauthenticatedError):
        hint = "A server makes a new token each time that it starts, unless it is given one."
        return RemoteError(f"The server at {address} refused the token.", hint=hint)
    reason = re.split(r"\. (?:gRPC client debug context|Client context|Detail)", str(error))[0]
    reason = reason.rpartition("with message: ")[2].rstrip(".")
    if isinstance(error, (flight.FlightUnavailableError, flight.FlightTimedOutError)):
        return RemoteError(f"The server at {address} cannot be reached.", hint=f"gRPC: {reason}.")
    return RemoteError(f"The call to the server at {address} failed: {reason}.")
