"""Choosing how to align words with a net."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

import numpy as np

from workbench.engine.errors import LimitError, ProcessError
from workbench.engine.process.conformance.blocks import tree_of
from workbench.engine.process.conformance.reachability import explore
from workbench.engine.process.conformance.runs import (
    KIND_MASK,
    MODEL,
    Rows,
    Runs,
    transition_labels,
)
from workbench.engine.process.models.net import PetriNet

if TYPE_CHECKING:
    from workbench.engine.process.conformance.marking_search import MarkingSearch

# Up to this many markings, searching the graph is quicker than working on the tree.
SMALL_GRAPH = 100
LARGE_GRAPH = 20_000


class Method(Protocol):
    def align(self, words: Rows) -> Runs: ...


def _cannot_finish() -> ProcessError:
    return ProcessError(
        "No case can be aligned with this model, as its final marking cannot be reached.",
        hint="Use `replay`, which needs no complete run, or the inductive miner's sound model.",
    )


class Aligner:
    """Every method is exact. Each takes the words that were too large for those before it."""

    def __init__(self, net: PetriNet, *, budget: int) -> None:
        self._net, self._budget = net, budget
        self._labels = transition_labels(net)
        self._nodes = tree_of(net)

        empty = self.run(Rows.empty(1))
        if not empty.finished[0]:
            if self._on_markings.cannot_finish():
                raise _cannot_finish()
            raise LimitError(
                f"No run of the model reaches its final marking within {budget:,} states.",
                hint="The net may be unsound. Use `replay`, or pass a larger `budget`.",
            )
        self.shortest_run = int(np.count_nonzero(empty.steps.values & KIND_MASK == MODEL))

    # Each method's kernels are loaded, and on first use compiled, only if it is needed.
    @functools.cached_property
    def _on_tree(self) -> Method | None:
        if self._nodes is None:
            return None
        from workbench.engine.process.conformance.tree_search import TreeSearch

        return TreeSearch.of(self._nodes, self._labels)

    @functools.cached_property
    def _on_small_graph(self) -> Method | None:
        return self._on_graph(SMALL_GRAPH)

    @functools.cached_property
    def _on_large_graph(self) -> Method | None:
        return None if self._on_small_graph else self._on_graph(LARGE_GRAPH)

    def _on_graph(self, limit: int) -> Method | None:
        graph = explore(self._net, limit=limit)
        if not graph.complete:
            return None
        if graph.final is None:
            raise _cannot_finish()
        from workbench.engine.process.conformance.graph_search import GraphSearch

        return GraphSearch(graph, graph.final, self._labels)

    @functools.cached_property
    def _on_markings(self) -> MarkingSearch:
        from workbench.engine.process.conformance.marking_search import MarkingSearch
        from workbench.engine.process.conformance.markings import as_arrays

        return MarkingSearch(as_arrays(self._net), budget=self._budget)

    def _methods(self) -> Iterator[Method | None]:
        yield self._on_small_graph
        yield self._on_tree
        yield self._on_large_graph
        yield self._on_markings

    def run(self, words: Rows) -> Runs:
        runs = Runs.unfinished(len(words))
        for method in filter(None, self._methods()):
            rows = np.flatnonzero(~runs.finished)
            left = words if len(rows) == len(words) else words.take(rows)
            runs = runs.updated(rows, method.align(left))
            if runs.finished.all():
                break
        return runs
