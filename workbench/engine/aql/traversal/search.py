"""One traversal or SHORTEST_PATH in a plan. It runs once, for all the rows that reach it.

A context is one distinct combination of what it takes from those rows: the start, the goal, and
the variables in its conditions. The plan joins the rows to the contexts, and these to the paths.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
import pyarrow as pa

from workbench.engine.aql import plan
from workbench.engine.aql.pending import PendingScan, Runner, every_step, scan_of_arrays
from workbench.engine.aql.plan import Plan, SortKey
from workbench.engine.aql.rows import Rows
from workbench.engine.aql.traversal.arcs import BACKWARD, BOTH, FORWARD
from workbench.engine.aql.traversal.graph import Graph
from workbench.engine.aql.traversal.growth import CONTEXT, VERTEX
from workbench.engine.aql.traversal.options import Options
from workbench.engine.aql.traversal.paths import Judge, Paths, PathTree, Rules, most_paths, too_many
from workbench.engine.aql.traversal.routes import best_routes
from workbench.engine.aql.traversal.variables import Variables
from workbench.engine.errors import QueryError
from workbench.engine.expressions import literals, logic, tree
from workbench.engine.expressions.tree import Column, Expr
from workbench.engine.tables import types

_REVERSED = {FORWARD: BACKWARD, BACKWARD: FORWARD, BOTH: BOTH}

type Contexts = dict[Column, pa.ChunkedArray]


class Condition:
    """A test of paths: `rows` is a plan that filters `batch`, which stands for some of them."""

    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self.batch = _pending("paths", list(variables.getters), _no_batch, Column(types.INTEGER))
        self.rows: Plan = self.batch
        self.taken: set[Column] = set()

    def close(self, rows: Plan) -> Condition:
        """What `rows` take from the query around them becomes a part of each batch."""
        self.rows = rows
        self.taken = {column for column in rows.outer_variables() if isinstance(column, Column)}
        self.batch.names.update({column: str(column.id) for column in self.taken})
        return self

    def judge(self, runner: Runner, contexts: Contexts) -> Judge:
        used = {column for step in every_step(self.rows) for column in step.used()}
        own = [column for column in self.variables.getters if column in used]
        holds = functools.partial(self._holds, runner, contexts, own)
        return Judge(holds, reads_whole_paths=not self.variables.arrays.isdisjoint(own))

    def _holds(
        self, runner: Runner, contexts: Contexts, own: list[Column], paths: Paths
    ) -> np.ndarray:
        columns = dict(zip(own, self.variables.gather(own, paths), strict=True))
        for key in self.taken:
            columns[key] = contexts[key].take(paths.last(CONTEXT))
        batch = scan_of_arrays("paths", columns, len(paths), self.batch.position)
        return runner.given(self.batch, batch).columns(self.rows, [batch.position])[0].to_numpy()


@dataclass(eq=False)
class Search:
    """`before` are the rows that reach it. `ends` are the start and any goal."""

    before: Rows
    graph: Graph
    options: Options
    ends: Sequence[Expr]
    weights: np.ndarray | None
    variables: Variables
    prune: Condition | None
    keep: Condition | None = None
    most: int | None = None
    position: Column = field(default_factory=lambda: Column(types.INTEGER))

    def __post_init__(self) -> None:
        taken = {end for end in self.ends if isinstance(end, Column)}
        for condition in filter(None, (self.prune, self.keep)):
            taken |= condition.taken
        self._keys = sorted(taken, key=lambda column: column.id)

    def joined(self) -> Rows:
        """The rows before, each with its paths."""
        rows = dataclasses.replace(self.before)
        label = "the paths along " + ", ".join(table.name for table in self.graph.edges.tables)
        context = self.variables.column(types.INTEGER, "", _contexts_of)
        paths = _pending(label, list(self.variables.getters), self._paths, self.position)
        if not self._keys:
            rows.join(paths, (SortKey(self.position),))
            return rows
        keys = {Column(key.type, label=key.label): key for key in self._keys}
        contexts = _pending(
            "the starts", list(keys), functools.partial(self._starts, keys), Column(types.INTEGER)
        )
        rows.join(contexts, ())
        rows.plan = plan.Filter(rows.plan, logic.all_of([_same(*pair) for pair in keys.items()]))
        rows.join(paths, (SortKey(self.position),))
        rows.plan = plan.Filter(rows.plan, _same(context, contexts.position))
        return rows

    def limited(self, steps: Sequence[plan.Step], most: int) -> Plan | None:
        """`steps` lead from the rows of `joined` to a LIMIT. The plan given stops with that."""
        subqueries = [step.subquery for step in steps if isinstance(step, plan.Lookup)]
        inner = (part for subquery in subqueries for part in every_step(subquery))
        if any(isinstance(getattr(part, "scan", None), PendingScan) for part in inner):
            return None
        keep = None
        if any(isinstance(step, plan.Filter) for step in steps):
            if any(step.volatile for step in steps):
                return None
            keep = Condition(self.variables)
            keep.close(plan.stacked(keep.batch, steps))
        return plan.stacked(dataclasses.replace(self, keep=keep, most=most).joined().plan, steps)

    def _starts(
        self, keys: dict[Column, Column], runner: Runner, columns: Sequence[Column]
    ) -> tuple[list[pa.Array], int]:
        contexts, _ = runner.once(self, self._run)
        return [contexts[keys[column]] for column in columns], len(contexts[self._keys[0]])

    def _paths(self, runner: Runner, columns: Sequence[Column]) -> tuple[list[pa.Array], int]:
        _, paths = runner.once(self, self._run)
        return self.variables.gather(columns, paths), len(paths)

    def _run(self, runner: Runner) -> tuple[Contexts, Paths]:
        contexts = self._contexts(runner)
        count = len(contexts[self._keys[0]]) if contexts else 1
        starts, *goals = (np.broadcast_to(self._codes(end, contexts), count) for end in self.ends)
        network, ways, options = self.graph.network, self.graph.ways, self.options
        if goals:
            back = network.arcs(tuple(_REVERSED[way] for way in ways))
            routes = best_routes(
                network.arcs(ways), back, self.weights, starts, goals[0], most_paths()
            )
            if len(routes.pairs) > most_paths():
                raise too_many(most_paths(), "paths")
            paths = Paths.of_routes(routes)
        else:
            prune, keep = (
                it.judge(runner, contexts) if it else None for it in (self.prune, self.keep)
            )
            depths = options.least_depth, options.most_depth
            rules = Rules(*depths, options.unique, options.depth_first, prune, keep, self.most)
            paths = PathTree(network.arcs(ways), len(network.tails), starts, rules).paths()
        if network.has_dangling:
            self.graph.check_reached(paths.last(VERTEX))
        return contexts, paths

    def _contexts(self, runner: Runner) -> Contexts:
        if not self._keys:
            return {}
        rows = self.before.everywhere(tree.make_object({str(key.id): key for key in self._keys}))
        runner.settle(rows.plan)
        distinct = plan.Aggregate(rows.plan, (), {Column(key.type): key for key in self._keys})
        return dict(zip(self._keys, runner.columns(distinct, list(distinct.keys)), strict=True))

    def _codes(self, end: Expr, contexts: Contexts) -> np.ndarray:
        """-1 for a vertex that has no row."""
        if isinstance(end, Column):
            ids = contexts[end]
        else:
            ids = pa.chunked_array([pa.array([literals.to_python(end)], end.type)])
        network = self.graph.network
        codes = network.codes(ids)
        if not network.has_dangling:
            return codes
        self.graph.check_reached(codes)
        return np.where(network.rows[codes] < 0, -1, codes)


def _pending(
    label: str,
    columns: Sequence[Column],
    compute: Callable[[Runner, Sequence[Column]], tuple[list[pa.Array], int]],
    position: Column,
) -> plan.Scan:
    names = {column: str(column.id) for column in columns}
    return plan.Scan(label, PendingScan(compute), names, position=position)


def _no_batch(runner: Runner, columns: Sequence[Column]) -> NoReturn:
    """Only planning asks for a condition's rows before there are any."""
    raise QueryError("The name of an attribute must be the same for all rows here.")


def _contexts_of(paths: Paths) -> pa.Array:
    return pa.array(paths.last(CONTEXT).astype(np.int64))


def _same(one: Column, other: Column) -> Expr:
    return tree.apply("{0} IS NOT DISTINCT FROM {1}", types.BOOL, one, other, op="same")
