"""A cube's measures: AQL aggregates, taken apart so that finer results can give coarser ones."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from workbench.engine.aggregates.functions import AGGREGATES
from workbench.engine.aql.parser import parse
from workbench.engine.cubes.fields import column_aql
from workbench.engine.errors import CubeError, QueryError, suggest
from workbench.engine.expressions import syntax
from workbench.engine.expressions.syntax import Node

type Measures = Mapping[str, str] | Sequence[str]

_PREFIX = "RETURN "
# The aggregate that merges the partial results of each.
_MERGED_BY = {"SUM": "SUM", "COUNT": "SUM", "LENGTH": "SUM", "MIN": "MIN", "MAX": "MAX"}
_AVERAGES = ("AVG", "AVERAGE")


class Call(NamedTuple):
    """One aggregate in a measure. `arguments` is AQL over a row `r`."""

    function: str
    arguments: str

    def on_rows(self, weight: str = "") -> str:
        """Only sums are weighted. Other aggregates see each row beneath an element once."""
        if weight and self.function == "SUM":
            return f"SUM(({self.arguments}) * {weight})"
        return f"{self.function}({self.arguments})"

    def partials(self) -> list[Call] | None:
        """What to keep of finer groups. None if they cannot give this aggregate."""
        if self.function in _AVERAGES:
            return [Call("SUM", self.arguments), Call("COUNT", self.arguments)]
        return [self] if self.function in _MERGED_BY else None

    def on_partials(self, columns: Mapping[Call, str], weight: str) -> str:
        if self.function in _AVERAGES:
            total, count = (columns[partial] for partial in self.partials() or ())
            return f"(SUM({total}) / SUM({count}))"
        merged = Call(_MERGED_BY[self.function], columns[self])
        return merged.on_rows(weight if self.function == "SUM" else "")


@dataclass(frozen=True)
class Measure:
    """`pieces` are the measure's text, with its aggregates picked out."""

    pieces: tuple[str | Call, ...]

    @property
    def calls(self) -> list[Call]:
        return [piece for piece in self.pieces if isinstance(piece, Call)]

    @property
    def is_additive(self) -> bool:
        """Whether the measure of two sets of rows is the sum of their measures."""
        only = self.pieces[0] if len(self.pieces) == 1 else None
        return isinstance(only, Call) and _MERGED_BY.get(only.function) == "SUM"

    @property
    def is_weighted_sum(self) -> bool:
        return self.is_additive and self.calls[0].function == "SUM"

    def aql(self, write: Callable[[Call], str] = Call.on_rows) -> str:
        return "".join(write(piece) if isinstance(piece, Call) else piece for piece in self.pieces)


COUNT_ROWS = Measure((Call("COUNT", ""),))


def named_measures(measures: Measures | str, columns: Collection[str]) -> dict[str, str]:
    """A column's bare name stands for its sum."""
    if not isinstance(measures, Mapping):
        measures = {text: text for text in ([measures] if isinstance(measures, str) else measures)}
    for name, text in measures.items():
        if not isinstance(text, str):
            raise CubeError(
                f"The measure `{name}` must be AQL text.", hint='Write it like "SUM(revenue)".'
            )
    return {
        name: f"SUM({column_aql(text)})" if text in columns else text
        for name, text in measures.items()
    }


def parse_measure(name: str, text: str, columns: Collection[str]) -> Measure:
    """Columns may be written bare, or after any name for the row."""
    text = _PREFIX + text
    try:
        value = parse(text).value
    except QueryError as error:
        raise CubeError(
            f"The measure `{name}` is not AQL. {error.message}", hint=error.hint
        ) from None

    calls = list(_outermost_aggregates(value))
    edits: list[tuple[int, int, str]] = []
    for node, column in _column_references(value, columns):
        if column not in columns:
            message = f"The measure `{name}` uses `{column}`, which is not a column."
            hint = suggest(column, columns, "columns")
            if column.upper() in (*AGGREGATES, "MEAN"):
                hint = 'A measure is an aggregate of a column, like "AVG(price)".'
            raise CubeError(message, hint=hint)
        if not any(call.span.start <= node.span.start < call.span.end for call in calls):
            message = f"The measure `{name}` uses `{column}` outside an aggregate."
            raise CubeError(message, hint="Write SUM(...), AVG(...) or the like around it.")
        edits.append((*node.span, column_aql(column)))

    def rewritten(start: int, end: int) -> str:
        parts = []
        for first, last, replacement in sorted(edit for edit in edits if start <= edit[0] < end):
            parts += [text[start:first], replacement]
            start = last
        return "".join([*parts, text[start:end]])

    pieces: list[str | Call] = []
    done = len(_PREFIX)
    for call in calls:
        opening = text.index("(", call.name.span.end)
        arguments = rewritten(opening + 1, call.span.end - 1) if call.arguments else ""
        pieces += [rewritten(done, call.span.start), Call(call.function, arguments)]
        done = call.span.end
    pieces.append(rewritten(done, len(text)) + "\n" * _may_end_in_comment(text))
    return Measure(
        tuple(piece for piece in pieces if isinstance(piece, Call) or piece.strip()),
    )


def _may_end_in_comment(text: str) -> bool:
    return "//" in text or "--" in text


def _column_references(node: Node, columns: Collection[str]) -> Iterator[tuple[Node, str]]:
    match node:
        case syntax.Attribute(base=syntax.Name(name=row)) if row not in (*columns, "CURRENT") or (
            row == "r" and node.name in columns
        ):
            yield node, node.name
        case syntax.Name() if node.name != "CURRENT":
            yield node, node.name
        case _:
            for child in node.arguments if isinstance(node, syntax.Call) else node.children():
                yield from _column_references(child, columns)


def _outermost_aggregates(node: Node) -> Iterator[syntax.Call]:
    if isinstance(node, syntax.Call) and node.function in AGGREGATES and node.over is None:
        yield node
    else:
        for child in node.children():
            yield from _outermost_aggregates(child)
