"""Data in pieces, for work that is written once whether they lie here or on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

type Each = Sequence[Any] | None


class Parts[T](ABC):
    """Pieces in order. `work` takes a piece, its own entry of any `each`, and the `arguments`."""

    @abstractmethod
    def map[R](self, work: Callable[..., R], *arguments: Any, each: Each = None) -> Parts[R]:
        """What becomes of each piece, left where that lies."""

    @abstractmethod
    def reduce[R](
        self,
        work: Callable[..., R],
        merge: Callable[[list[R]], R],
        *arguments: Any,
        each: Each = None,
    ) -> R:
        """One answer. `merge` takes the answers of neighbours in order, or merged ones."""

    @abstractmethod
    def gather[R](self, work: Callable[..., R], *arguments: Any, each: Each = None) -> list[R]:
        """The answer of each piece."""


class Whole[T](Parts[T]):
    """One piece, in this process.

    >>> Whole([3, 1]).map(sorted).reduce(len, sum)
    2
    """

    def __init__(self, piece: T) -> None:
        self.piece = piece

    def map[R](self, work: Callable[..., R], *arguments: Any, each: Each = None) -> Whole[R]:
        return Whole(work(self.piece, *(each or ()), *arguments))

    def reduce[R](
        self,
        work: Callable[..., R],
        merge: Callable[[list[R]], R],
        *arguments: Any,
        each: Each = None,
    ) -> R:
        return self.map(work, *arguments, each=each).piece

    def gather[R](self, work: Callable[..., R], *arguments: Any, each: Each = None) -> list[R]:
        return [self.map(work, *arguments, each=each).piece]
