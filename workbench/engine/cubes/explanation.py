"""Which members account for the difference between two cells."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from workbench.engine.cubes.fields import Field, Member, find, label_of
from workbench.engine.cubes.measures import COUNT_ROWS, Measure
from workbench.engine.cubes.queries import Key, Question
from workbench.engine.cubes.selection import Cell
from workbench.engine.cubes.snapshot import Snapshot
from workbench.engine.errors import CubeError

MOST_STEPS = 6
# A field with fewer rows a member than this names rows rather than causes.
ROWS_A_MEMBER = 4
# A member must account for this share of the difference, or of the largest step if that is more.
SMALLEST_SHARE = 0.03


@dataclass(frozen=True)
class Explanation:
    """`steps` are (label, contribution). They share no rows, and add up to `after - before`."""

    measure: str
    before: float
    after: float
    steps: list[tuple[str, float]]

    def to_pandas(self) -> pd.DataFrame:
        return pd.DataFrame(self.steps, columns=["member", "contribution"])


class _Figure(NamedTuple):
    value: float = 0.0
    rows: int = 0


def explain(snapshot: Snapshot, name: str, before: Cell, after: Cell) -> Explanation:
    """Take the most surprising member's rows out of both cells, and repeat.

    A step is how much the difference shrinks, so steps add up for ratios and medians too.
    """
    measure = find(name, snapshot.measures, "measure")
    cells = before, after
    fields = [field for field in snapshot.fields.values() if _may_explain(snapshot, field, *cells)]
    first, last = totals = _totals(snapshot, measure, cells)
    steps: list[tuple[str, float]] = []
    while len(steps) < MOST_STEPS:
        scores = [
            score
            for field in fields
            for score in _surprises(snapshot, measure, field, cells, totals)
        ]
        if not scores:
            break
        _, field, member = max(scores, key=lambda score: score[0])
        cells = cells[0].without(field.name, [member]), cells[1].without(field.name, [member])
        rest = _totals(snapshot, measure, cells)
        contribution = _difference(totals) - _difference(rest)
        scale = max([abs(last.value - first.value), *(abs(size) for _, size in steps)])
        if abs(contribution) <= SMALLEST_SHARE * scale:
            break
        steps.append((f"{field.name} = {label_of(member)}", contribution))
        totals = rest
    return Explanation(
        name, first.value, last.value, [*steps, ("everything else", _difference(totals))]
    )


def _difference(figures: tuple[_Figure, ...]) -> float:
    return figures[1].value - figures[0].value


def _may_explain(snapshot: Snapshot, field: Field, before: Cell, after: Cell) -> bool:
    """The dimensions that tell the two cells apart cannot also explain their difference."""
    for name in (*before.filters, *before.exclude, *after.filters, *after.exclude):
        choices = {(cell.filters.get(name), cell.exclude.get(name)) for cell in (before, after)}
        if len(choices) > 1 and snapshot.fields[name].dimension == field.dimension:
            return False
    return snapshot.has_members(field.name, max(snapshot.size // ROWS_A_MEMBER, 50))


def _figures(
    snapshot: Snapshot, measure: Measure, keys: list[Key], cell: Cell
) -> dict[Member, _Figure]:
    question = Question(keys, [tuple(range(len(keys)))], [measure, COUNT_ROWS], cell)
    members, values, rows = (
        column.to_pylist() for column in snapshot.answer(question).columns[-3:]
    )
    try:
        figures = [
            _Figure(float(value or 0), count) for value, count in zip(values, rows, strict=True)
        ]
    except TypeError, ValueError:
        raise CubeError("Only a change in a number can be explained.") from None
    return dict(zip(members, figures, strict=True))


def _totals(snapshot: Snapshot, measure: Measure, cells: tuple[Cell, Cell]) -> tuple[_Figure, ...]:
    return tuple(next(iter(_figures(snapshot, measure, [], cell).values())) for cell in cells)


def _surprises(
    snapshot: Snapshot,
    measure: Measure,
    field: Field,
    cells: tuple[Cell, Cell],
    totals: tuple[_Figure, ...],
) -> list[tuple[float, Field, Member]]:
    """How far each member moved beyond what its size would explain."""
    leaves = None if field.hierarchy is None else _leaves(snapshot, field)
    before, after = (_figures(snapshot, measure, [Key(field, leaves)], cell) for cell in cells)
    if before and after and before.keys().isdisjoint(after):
        return []  # like the shops of two regions, the members only restate which cell is which
    members = list(dict.fromkeys([*before, *after]))
    all_rows = totals[0].rows + totals[1].rows
    scores = []
    for member in members:
        old, new = before.get(member, _Figure()), after.get(member, _Figure())
        share = (old.rows + new.rows) / all_rows
        if share == 1 or (leaves is not None and member < 0):
            continue
        if measure.is_additive:
            expected = _difference(totals) * (old.rows / totals[0].rows if totals[0].rows else 0)
            moved = new.value - old.value
            # A cause is both large and out of the ordinary.
            surprise = math.copysign(math.sqrt(max(moved * (moved - expected), 0)), moved)
        else:  # the member's pull on the whole, through its value or through its weight
            pulls = [
                (own.value - whole.value) * own.rows / max(whole.rows, 1)
                for own, whole in zip((old, new), totals, strict=True)
            ]
            surprise = pulls[1] - pulls[0]
        # Of two members that offset each other, prefer the one that moved with the whole.
        score = abs(surprise) * (1.001 if surprise * _difference(totals) > 0 else 1)
        if score > 1e-9 * max(abs(figure.value) for figure in totals):
            scores.append((score, field, member if leaves is None else leaves[member]))
    return scores


def _leaves(snapshot: Snapshot, field: Field) -> list[Member]:
    return [member for member in snapshot.members(field.name) if member is not None]
