"""Process trees as plain data."""

from dataclasses import dataclass
from typing import Literal

type Operator = Literal["sequence", "choice", "parallel", "loop"]


@dataclass(frozen=True)
class Leaf:
    """An activity, or with no label a silent step."""

    label: str | None = None


@dataclass(frozen=True)
class Block:
    """A loop has two children: it does the first, then any number of times the second and first."""

    operator: Operator
    children: tuple[Tree, ...]


type Tree = Leaf | Block
