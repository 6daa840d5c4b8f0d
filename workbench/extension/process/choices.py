"""What a click can choose, and the filter that each choice stands for.

A choice is a dict with one of the keys of `SHAPES`. A filter is a choice, perhaps with `exclude`.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.engine.errors import ProcessError, suggest
from workbench.engine.process.drawing.maps import path_name
from workbench.engine.process.drawing.models import DEVIATIONS
from workbench.engine.process.drawing.scene import Choice
from workbench.engine.process.log.log import EventLog

if TYPE_CHECKING:
    from workbench.engine.process.conformance.result import Conformance

SHAPES = {
    "activity": '{"activity": "Pay"}',
    "path": '{"path": ["Order", "Pay"]}',
    "variant": '{"variant": ["Order", "Ship", "Pay"]}',
    "case": '{"case": 17}',
    "deviation": '{"deviation": ["Pay", "skipped"]}',
}
_OPTIONS = {"activity": {"keep"}, "path": {"among"}}


def kind_of(choice: Choice) -> str:
    return next((kind for kind in SHAPES if kind in choice), "")


def checked(choice: Choice) -> Choice:
    """The choice with its activities and cases as text, which is how the browser knows them.

    >>> checked({"path": (None, 7), "exclude": True})
    {'path': [None, '7'], 'exclude': True}
    """
    kind = kind_of(choice)
    is_valid = kind and choice.keys() <= {kind, "exclude", *_OPTIONS.get(kind, ())}
    lists = choice.keys() & {"path", "variant", "deviation", "among"}
    is_valid = is_valid and all(isinstance(choice[key], list | tuple) for key in lists)
    if not is_valid or (kind in ("path", "deviation") and len(choice[kind]) != 2):
        hint = f"Write one of: {', '.join(SHAPES.values())}."
        raise ProcessError(f"{choice!r} is not something to choose or filter by.", hint=hint)
    if kind == "deviation" and (how := choice[kind][1]) not in (None, *DEVIATIONS):
        hint = suggest(str(how), list(DEVIATIONS), "kinds")
        raise ProcessError(f"There is no kind of deviation `{how}`.", hint=hint)
    if None in choice.get("variant", ()):
        raise ProcessError(f"A step of the variant {choice[kind]!r} has no activity.")
    names = {key: [None if it is None else str(it) for it in choice[key]] for key in lists}
    return choice | (names if kind in lists else {kind: str(choice[kind])})


def describe(choice: Choice) -> str:
    match choice:
        case {"activity": name, "keep": "events"}:
            return f"events of {name}"
        case {"path": path}:
            return path_name(path)
        case {"variant": steps}:
            return f"variant of {len(steps):,}: {' → '.join(steps)}"
        case {"case": case}:
            return f"case {case}"
        case {"deviation": [None, kind]}:
            return "any deviation" if kind is None else f"anything {DEVIATIONS[kind]}"
        case {"deviation": [name, kind]}:
            return f"{name} {DEVIATIONS.get(kind, 'deviating')}"
    return choice["activity"]


class Call(NamedTuple):
    """A call of a log's method, which can be both made and written down."""

    method: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]

    def on(self, log: EventLog) -> EventLog:
        return getattr(log, self.method)(*self.arguments, **self.options)

    def __str__(self) -> str:
        options = (f"{name}={value!r}" for name, value in self.options.items())
        return f".{self.method}({', '.join([*map(repr, self.arguments), *options])})"


def _call(choice: Choice, options: dict[str, Any]) -> Call:
    match choice:
        case {"path": [None, None]}:
            others = {"keep": "cases", "exclude": not options}
            return Call("filter_activities", (choice.get("among", []),), others)
        case {"path": [None, first]}:
            return Call("filter_start", (first,), options)
        case {"path": [last, None]}:
            return Call("filter_end", (last,), options)
        case {"path": path}:
            return Call("filter_follows", tuple(path), {"directly": True, **options})
        case {"variant": steps}:
            return Call("filter_variants", ([steps],), options)
        case {"case": case}:
            return Call("filter_cases", ([case],), options)
    keep = choice.get("keep", "cases")
    return Call("filter_activities", (choice["activity"],), {"keep": keep, **options})


class Filtered(NamedTuple):
    """`code` gives `log` from the log before, for which it has the placeholder `SUBJECT`."""

    log: EventLog
    code: str


# `repr` never writes these characters, so users' text cannot hold them.
SUBJECT, CHECK = "\0", "\1"


def apply(log: EventLog, choice: Choice, conformance: Conformance | None) -> Filtered:
    """A deviation comes with the log's conformance, which its code has as `CHECK`."""
    options = {"exclude": True} if choice.get("exclude") else {}
    cases: Any
    if conformance is not None:
        activity, kind = choice["deviation"]
        cases = conformance.deviating(activity, kind)
        arguments = f"{activity!r}, {kind!r}" if any(choice["deviation"]) else ""
        code = f"{CHECK}.deviating({arguments})"
    elif "among" in choice and any(it is not None for it in choice["path"]):
        # The path is one of a map that hides activities. Its cases keep all their events.
        hide, follow = Call("filter_activities", (choice["among"],), {}), _call(choice, {})
        cases, code = follow.on(hide.on(log)), f"{hide}{follow}"
    else:
        call = _call(choice, options)
        return Filtered(call.on(log), f"{SUBJECT}{call}")
    ending = ", exclude=True" if options else ""
    code = f"{SUBJECT}.filter_cases({SUBJECT}{code}{ending})"
    return Filtered(log.filter_cases(cases, **options), code)
