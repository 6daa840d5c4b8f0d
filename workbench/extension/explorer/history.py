"""Undo and redo."""

from collections import deque
from typing import Any

MOST_STEPS = 100

type State = dict[str, Any]


class History:
    """The states that were shown, with the present one last.

    >>> history = History()
    >>> for top in (3, 5, 5):
    ...     history.record({"top": top})
    >>> history.back(), history.back(), history.forward()
    ({'top': 3}, {'top': 3}, {'top': 5})
    """

    def __init__(self) -> None:
        self._done: deque[State] = deque(maxlen=MOST_STEPS + 1)
        self._undone: list[State] = []

    def record(self, state: State) -> None:
        if not self._done or state != self._done[-1]:
            self._done.append(state)
            self._undone.clear()

    def back(self) -> State:
        if len(self._done) > 1:
            self._undone.append(self._done.pop())
        return self._done[-1]

    def forward(self) -> State:
        if self._undone:
            self._done.append(self._undone.pop())
        return self._done[-1]

    def possible(self) -> dict[str, bool]:
        return {"undo": len(self._done) > 1, "redo": bool(self._undone)}
