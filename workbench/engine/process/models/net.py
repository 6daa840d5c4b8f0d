"""Petri nets as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from workbench.engine.errors import ProcessError


class Arc(NamedTuple):
    place: int
    tokens: int = 1


class Transition(NamedTuple):
    """`name` is unique in its net. A silent transition has no `label`; several may share one."""

    name: str
    label: str | None
    takes: tuple[Arc, ...]
    gives: tuple[Arc, ...]


@dataclass(frozen=True)
class PetriNet:
    """`places` are names. `initial` and `final` give the number of tokens in each place."""

    places: tuple[str, ...]
    transitions: tuple[Transition, ...]
    initial: tuple[int, ...]
    final: tuple[int, ...]

    @property
    def labels(self) -> list[str]:
        return sorted({each.label for each in self.transitions if each.label is not None})


def arcs_of(tokens: Mapping[int, int]) -> tuple[Arc, ...]:
    return tuple(Arc(place, count) for place, count in sorted(tokens.items()) if count)


def marked(marking: Sequence[int]) -> tuple[Arc, ...]:
    """The places that hold tokens."""
    return arcs_of(dict(enumerate(marking)))


def sink_marking(places: int, transitions: Sequence[Transition], origin: str) -> tuple[int, ...]:
    """The final marking of a net that states none: a token in the one place with no way out."""
    sinks = set(range(places)) - {arc.place for each in transitions for arc in each.takes}
    if len(sinks) != 1:
        raise ProcessError(
            f"The net in {origin} has no final marking, and {len(sinks)} places with no way out.",
            hint="Give it a final marking, or let it end in one place.",
        )
    return tuple(int(place in sinks) for place in range(places))
