"""The steps of a pattern, checked."""

from typing import NamedTuple

from workbench.engine.errors import QueryError
from workbench.engine.streams.epl import clauses
from workbench.engine.streams.epl.sql_logic import SqlBinder

# Which steps an event fits is one bit a step.
MOST_STEPS = 60


class Step(NamedTuple):
    """`most` is None where there is no limit."""

    name: str
    syntax: clauses.Step
    least: int
    most: int | None

    @property
    def negated(self) -> bool:
        return self.syntax.negated


class Pattern(NamedTuple):
    kind: str
    steps: tuple[Step, ...]
    strict: bool
    overlapping: bool

    @property
    def is_absence(self) -> bool:
        return self.steps[-1].negated


def outline_pattern(rule: clauses.Rule, pattern: clauses.Pattern, binder: SqlBinder) -> Pattern:
    if len(pattern.steps) > MOST_STEPS:
        message = f"A pattern has at most {MOST_STEPS} steps."
        raise QueryError(message, pattern.steps[MOST_STEPS].span)
    steps = tuple(_step(at, step, binder) for at, step in enumerate(pattern.steps))
    for at, step in enumerate(steps):
        if any(step.name == earlier.name for earlier in steps[:at]):
            raise QueryError(f"Two steps are named `{step.name}`.", step.syntax.span)
        if step.negated:
            _check_negated(pattern, steps, at)
        if step.syntax.quantifier is not None and pattern.kind != "SEQ":
            message = f"A member of {pattern.kind} takes no quantifier."
            raise QueryError(message, step.syntax.quantifier.span)
    positive = [step for step in steps if not step.negated]
    for step, place in ((positive[0], "first"), (positive[-1], "last")):
        if step.least == 0:
            raise QueryError(f"The {place} step cannot be optional.", step.syntax.span)
    if steps[-1].negated and rule.within is None:
        message = "A pattern that ends in NOT needs WITHIN, to say how long to wait."
        raise QueryError(message, steps[-1].syntax.span, hint="Add, say, `WITHIN 5 MINUTES`.")
    overlapping = rule.skip is not None and rule.skip.name == "NEXT"
    return Pattern(pattern.kind, steps, pattern.strict, overlapping)


def _step(position: int, step: clauses.Step, binder: SqlBinder) -> Step:
    name = f"s{position + 1}" if step.name is None else step.name.name
    quantifier = step.quantifier
    if quantifier is None:
        return Step(name, step, 1, 1)
    least = binder.count(quantifier.least, "A quantifier")
    most = None if quantifier.most is None else binder.count(quantifier.most, "A quantifier")
    if most is not None and most < max(least, 1):
        message = "The upper limit of a quantifier must be at least 1, and not below the lower."
        raise QueryError(message, quantifier.span)
    return Step(name, step, least, most)


def _check_negated(pattern: clauses.Pattern, steps: tuple[Step, ...], at: int) -> None:
    neighbours = steps[max(at - 1, 0) : at + 2]
    places = {
        f"inside {pattern.kind}": pattern.kind != "SEQ",
        "first": at == 0,
        "with a quantifier": steps[at].syntax.quantifier is not None,
        "next to an optional step": any(step.least == 0 for step in neighbours),
        "under STRICT, which allows nothing between steps anyway": pattern.strict,
    }
    for place, applies in places.items():
        if applies:
            raise QueryError(f"A NOT step cannot stand {place}.", steps[at].syntax.span)
