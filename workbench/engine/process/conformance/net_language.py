"""The language of a net that has no process tree."""

import numpy as np

from workbench.engine.errors import LimitError
from workbench.engine.jobs import current_job
from workbench.engine.process.conformance.languages import MOST_PARTS
from workbench.engine.process.conformance.marking_search import (
    OVER_BUDGET,
    REACH,
    REACH_ALL,
    search,
)
from workbench.engine.process.conformance.markings import INITIAL, POSITION, as_arrays, new_store
from workbench.engine.process.models.net import PetriNet

MOST_MARKINGS = 100_000


def _too_many_markings() -> LimitError:
    return LimitError(
        f"A prefix of the log can reach more than {MOST_MARKINGS:,} markings of the model, "
        "so its precision cannot be worked out.",
        hint="Silent transitions may make tokens without limit. Check the model's soundness.",
    )


class NetLanguage:
    """A state holds some markings, and stands for all that silent transitions reach from them.

    A silent transition is put off until a label needs it, which keeps these sets small.
    """

    def __init__(self, net: PetriNet) -> None:
        self.labels = len(net.labels)
        self._net = as_arrays(net)
        self._store = new_store(self._net, MOST_MARKINGS)
        self._words = list(np.arange(self.labels, dtype=np.int32).reshape(-1, 1))
        self._enabled: dict[bytes, int] = {}
        self._following: dict[tuple[bytes, int], list[bytes]] = {}

    def _search(self, marking: bytes, label: int, goal: int) -> tuple[int, int]:
        tokens = np.frombuffer(bytearray(marking), np.int32)
        found, count = search(self._net, self._store, tokens, self._words[label], goal)
        if found == OVER_BUDGET:
            raise _too_many_markings()
        return found, count

    def start(self) -> frozenset[bytes]:
        if len(self._enabled) > MOST_PARTS:
            self._enabled.clear()
            self._following.clear()
        return frozenset([self._net[-1][INITIAL].tobytes()])

    def enabled(self, state: frozenset[bytes]) -> int:
        bits = 0
        for marking in state:
            if marking not in self._enabled:
                current_job().check()
                self._enabled[marking] = sum(
                    1 << label
                    for label in range(self.labels)
                    if self._search(marking, label, REACH)[0] >= 0
                )
            bits |= self._enabled[marking]
        return bits

    def after(self, state: frozenset[bytes], label: int) -> frozenset[bytes]:
        markings, states, _ = self._store
        reached: set[bytes] = set()
        for marking in state:
            if (marking, label) not in self._following:
                _, count = self._search(marking, label, REACH_ALL)
                ends = markings[:count][states[:count, POSITION] == 1]
                self._following[marking, label] = [end.tobytes() for end in ends]
            reached.update(self._following[marking, label])
            if len(reached) > MOST_MARKINGS:
                raise _too_many_markings()
        return frozenset(reached)
