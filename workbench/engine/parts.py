"""Data in pieces, for work that is written once whether they lie here or on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

type Each = Sequence[Any] | None


class Parts[T](ABC):
    """Pieces in order. `work` takes a piece and the `arguments`."""

    @abstractmethod
    def map[R](self, work: Callable[..., R], *arguments: Any) -> Parts[R]:
        """What becomes of each piece, left where that lies."""

    @abstractmethod
    def reduce[R](
        self,
        work: Callable[..., R],
        merge: Callable[[list[R]], R],
        *arguments: Any,
        each: Each = None,
    ) -> R:
        """One answer. `merge` takes the answers of neighbours in order, or merged ones.

        `each` has an entry for each answer of the last `gather`, which goes before the arguments.
        """

    @abstractmethod
    def gather[R](self, work: Callable[..., R], *arguments: Any) -> list[R]:
        """The answer of each piece."""


class Whole[T](Parts[T]):
    """One piece, in this process.

    >>> Whole([3, 1]).map(sorted).reduce(len, sum)
    2
    """

    def __init__(self, piece: T) -> None:
        self.piece = piece

    def map[R](self, work: Callable[..., R], *arguments: Any) -> Whole[R]:
        return Whole(work(self.piece, *arguments))

    def reduce[R](
        self,
        work: Callable[..., R],
        merge: Callable[[list[R]], R],
        *arguments: Any,
        each: Each = None,
    ) -> R:
        return work(self.piece, *(each or ()), *arguments)

    def gather[R](self, work: Callable[..., R], *arguments: Any) -> list[R]:
        return [work(self.piece, *arguments)]
