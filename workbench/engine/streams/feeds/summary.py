"""What a feed says about its windows and its failures."""

import html
import reprlib
import traceback
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from workbench.engine.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.engine.streams.feeds.window import Window

TEXT_LENGTH = 500
COUNTS = ("rows", "accepted", "held", "fired", "failures")
_brief = reprlib.Repr(maxdict=20, maxlist=20, maxstring=80, maxother=80).repr


class Failure(NamedTuple):
    window: str
    stage: str
    error: str
    input: str


def failure(window: str, stage: str, error: Exception, given: object) -> Failure:
    if isinstance(error, WorkbenchError):
        text = " ".join(str(error).split())
    else:
        text = traceback.format_exception_only(error)[0].strip()
        *_, (frame, line) = traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith("workbench."):
            text += f" (in {frame.f_code.co_name}, line {line})"
    text = text.encode(errors="replace").decode()
    return Failure(window, stage, text[:TEXT_LENGTH], _brief(given)[:TEXT_LENGTH])


def html_table(caption: str, windows: Iterable[Window]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    heading = line("th", ["window", "options", *COUNTS, "latest result"])
    lines = []
    for window in windows:
        counts = (f"{window.counts[name]:,}" for name in COUNTS)
        latest = "".join(_brief(result)[:80] for result in window.results()[-1:])
        lines.append(line("td", [window.name, str(window.options), *counts, latest]))
    return (
        f"<table><caption>{html.escape(caption)}</caption>"
        f"<thead>{heading}</thead><tbody>{''.join(lines)}</tbody></table>"
    )
