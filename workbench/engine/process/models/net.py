"""Petri nets as plain data."""

from dataclasses import dataclass
from typing import NamedTuple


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
