"""All of a rule that does not depend on its stream's columns, checked."""

from dataclasses import dataclass
from typing import NamedTuple

from workbench.engine.errors import QueryError, StreamError, suggest
from workbench.engine.expressions import syntax
from workbench.engine.expressions.syntax import Node
from workbench.engine.streams.actions import Action, Argument, check_action
from workbench.engine.streams.epl import clauses
from workbench.engine.streams.epl.keywords import MICROSECONDS, WINDOWS
from workbench.engine.streams.epl.parser import parse_duration
from workbench.engine.streams.epl.sql_logic import SqlBinder
from workbench.engine.streams.epl.steps import Pattern, outline_pattern
from workbench.engine.streams.epl.syntax_errors import UNITS_HINT
from workbench.engine.tables import types

LONGEST_DAYS = 36_500
MOST_OVERLAPS = 1_000_000

_FORMS = {
    "TUMBLING": ((1,), "TUMBLING(5m)"),
    "SLIDING": ((1, 2), "SLIDING(5m)` or `SLIDING(5m, 1m)"),
    "HOPPING": ((2,), "HOPPING(5m, 1m)"),
    "SESSION": ((1,), "SESSION(30m)"),
    "COUNT": ((1, 2), "COUNT(100)` or `COUNT(100, 10)"),
}


class Window(NamedTuple):
    """`kind` is "fixed", "sliding", "session" or "count". Times are in microseconds."""

    kind: str
    size: int
    slide: int


@dataclass(frozen=True)
class Outline:
    """`delay` is None without a WATERMARK clause. `text` is what the syntax's spans refer to."""

    text: str
    syntax: clauses.Rule
    binder: SqlBinder
    window: Window | None
    pattern: Pattern | None
    within: int | None
    delay: int | None
    actions: tuple[Action, ...]

    @property
    def name(self) -> str | None:
        return self.syntax.name.name if self.syntax.name else None

    @property
    def stream(self) -> str | None:
        return self.syntax.stream.name if self.syntax.stream else None

    @property
    def own_text(self) -> str:
        """The rule's part of a text that may have several."""
        return self.text[self.syntax.span.start : self.syntax.span.end].strip()

    @property
    def bounds(self) -> tuple[str, ...]:
        """The names of the columns that place a row in time, unless it is a plain event."""
        if self.pattern is not None:
            return "match_start", "match_end"
        return () if self.window is None else ("window_start", "window_end")


def outline_rule(text: str, rule: clauses.Rule, binder: SqlBinder) -> Outline:
    if rule.window is not None and rule.pattern is not None:
        hint = "Bound a pattern with WITHIN, or let one rule feed another."
        raise QueryError("A rule has a WINDOW or a PATTERN, not both.", rule.window.span, hint=hint)
    for clause, words in ((rule.within, "WITHIN"), (rule.skip, "AFTER MATCH SKIP")):
        if clause is not None and rule.pattern is None:
            raise QueryError(f"{words} needs a PATTERN.", clause.span)
    return Outline(
        text,
        rule,
        binder,
        window=_window(rule.window, binder) if rule.window else None,
        pattern=outline_pattern(rule, rule.pattern, binder) if rule.pattern else None,
        within=_positive(rule.within, _duration(rule.within, binder), "WITHIN")
        if rule.within
        else None,
        delay=_duration(rule.watermark, binder) if rule.watermark else None,
        actions=tuple(_action(action, binder) for action in rule.actions),
    )


def _window(window: clauses.Window, binder: SqlBinder) -> Window:
    name = window.kind.name.upper()
    if name not in WINDOWS:
        message = f"There is no window kind named `{window.kind.name}`."
        raise QueryError(message, window.kind.span, hint=suggest(name, WINDOWS, "kinds"))
    counts, example = _FORMS[name]
    if len(window.sizes) not in counts:
        message = f"{name} cannot take {len(window.sizes)} sizes."
        raise QueryError(message, window.span, hint=f"Write `{example}`.")
    sizes = [
        _positive(
            node, binder.count(node, name) if name == "COUNT" else _duration(node, binder), name
        )
        for node in window.sizes
    ]
    if name in ("COUNT", "SESSION"):
        return Window(name.lower(), sizes[0], sizes[-1])
    if sizes[0] > MOST_OVERLAPS * sizes[-1]:
        message = f"Each event would be in more than {MOST_OVERLAPS:,} windows."
        raise QueryError(message, window.span, hint="`SLIDING(size)` gives one row an event.")
    per_event = name == "SLIDING" and len(sizes) == 1
    return Window("sliding" if per_event else "fixed", sizes[0], sizes[-1])


def _positive(node: Node, size: int, user: str) -> int:
    if size <= 0:
        raise QueryError(f"The size of {user} must be positive.", node.span)
    return size


def _duration(node: Node, binder: SqlBinder) -> int:
    value = binder.bind(node)
    size = getattr(value, "value", None)
    if isinstance(size, str):
        size = parse_duration(size)
    elif not types.is_duration(value.type):
        size = None
    elif size is not None and value.type.unit == "ns":
        size //= 1000
    if size is None:
        raise QueryError("This must be a duration, like `5 MINUTES`.", node.span, hint=UNITS_HINT)
    if not 0 <= size <= LONGEST_DAYS * MICROSECONDS["d"]:
        raise QueryError(
            f"A duration must be positive, and at most {LONGEST_DAYS:,} days.", node.span
        )
    return size


def _action(node: clauses.Action, binder: SqlBinder) -> Action:
    arguments = []
    for argument in node.arguments:
        value = binder.constant(argument, "An action's argument")
        if not isinstance(value, str):
            raise QueryError("An action's argument must be text.", argument.span)
        is_secret = any(isinstance(part, syntax.Bind) for part in argument.walk())
        arguments.append(Argument(value, is_secret))
    action = Action(node.name.name.lower(), tuple(arguments))
    try:
        check_action(action)
    except StreamError as error:
        raise QueryError(error.message, node.span, hint=error.hint) from None
    return action
