"""How well the cases of a log follow a model, and where they do not."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.columns.threads import MORSEL_ROWS, run_all
from workbench.engine.errors import LimitError, ProcessError, count_of, suggest
from workbench.engine.jobs import as_job
from workbench.engine.process.conformance import deviations
from workbench.engine.process.conformance.cases import Cases
from workbench.engine.process.conformance.runs import (
    KIND_BITS,
    KIND_MASK,
    LOG,
    MODEL,
    SYNCHRONOUS,
    Rows,
    Runs,
    stretches,
)
from workbench.engine.process.models.model import ProcessModel
from workbench.engine.tables.result import Result

if TYPE_CHECKING:
    from workbench.engine.process.events import Events

type Method = Literal["align", "replay"]

MOVES = {SYNCHRONOUS: "synchronous", LOG: "log", MODEL: "model"}


@dataclass(frozen=True, eq=False)
class Scores:
    """A method's figures. `variants` has `fitness`, `fits` and its own counts, a row a variant."""

    fitness: float
    variants: dict[str, np.ndarray]
    steps_by_run: np.ndarray
    transitions: dict[str, np.ndarray]
    places: dict[str, np.ndarray]


class Conformance:
    """What `align` and `replay` give. `events` is None for a log that was checked in chunks."""

    def __init__(
        self,
        model: ProcessModel,
        method: Method,
        cases: Cases,
        runs: Runs,
        scores: Scores,
        *,
        events: Events | None = None,
    ) -> None:
        self.model = model
        self.method = method
        self.events = events
        self._cases, self._runs, self._scores = cases, runs, scores
        self._fits = scores.variants["fits"] & runs.finished
        self.case_count = int(cases.weights.sum())
        self.fitting = int(cases.weights[self._fits].sum())
        self.unfinished = int(cases.weights[~runs.finished].sum())

    def __repr__(self) -> str:
        fitness = "unknown" if self.unfinished else f"{self.fitness:.3f}"
        by = "alignments" if self.method == "align" else "token replay"
        return f"<Conformance by {by}: fitness {fitness}, {self._headline()}>"

    def _headline(self) -> str:
        text = f"{self.fitting:,} of {count_of(self.case_count, 'case')} fit"
        return text + (f", {self.unfinished:,} not finished" if self.unfinished else "")

    def _require_finished(self) -> None:
        if self.unfinished:
            raise LimitError(
                "The log's fitness is not known, as the search ran out of budget for "
                f"{count_of(self.unfinished, 'case')}.",
                hint="Pass a larger `budget`, or use `replay`. `.cases` has those that finished.",
            )

    @property
    def fitness(self) -> float:
        """The fitness of the whole log, from its totals."""
        self._require_finished()
        return self._scores.fitness

    @property
    def mean_fitness(self) -> float:
        """The mean of the cases' fitness."""
        self._require_finished()
        if not self.case_count:
            return 1.0
        return float(np.average(self._scores.variants["fitness"], weights=self._cases.weights))

    @functools.cached_property
    def cases(self) -> Result:
        """A row a case. One that is not `finished` has nulls."""
        variant = self._cases.variant_of_case
        finished = self._runs.finished[variant]
        columns = {
            name: pa.array(values[variant], mask=~finished)
            for name, values in self._scores.variants.items()
        }
        return Result(pa.table({"case": self._cases.ids, **columns, "finished": finished}))

    @functools.cached_property
    def transitions(self) -> Result:
        """How often each transition of `model.net` moved with the log and without it."""
        transitions = self.model.net.transitions
        names = {
            "transition": pa.array([each.name for each in transitions], pa.large_string()),
            "activity": pa.array([each.label for each in transitions], pa.large_string()),
        }
        return Result(pa.table(names | self._scores.transitions))

    @functools.cached_property
    def places(self) -> Result:
        """The tokens that replay found missing and remaining in each place of `model.net`."""
        if self.method != "replay":
            raise ProcessError("Alignments count no tokens.", hint="Use `replay` for `places`.")
        names = pa.array(self.model.net.places, pa.large_string())
        return Result(pa.table({"place": names, **self._scores.places}))

    @functools.cached_property
    def _names(self) -> list[str]:
        return list(dict.fromkeys([*self._cases.activities, *self.model.net.labels]))

    def _named_moves(self, first_kind: int) -> Rows:
        from workbench.engine.process.conformance.moves import name_moves

        code_of: dict[str | None, int] = {name: code for code, name in enumerate(self._names)}
        codes = [code_of.get(each.label, 0) for each in self.model.net.transitions]
        variants, counts = self._cases.variants, self._scores.steps_by_run
        activity_of = np.array(codes, np.int32)
        return name_moves(self._runs, variants, counts, activity_of, first_kind=first_kind)

    @functools.cached_property
    def _visible_moves(self) -> Rows:
        if self.method != "align":
            raise ProcessError("Token replay has no moves.", hint="Use `align` for `moves`.")
        return self._named_moves(SYNCHRONOUS)

    @functools.cached_property
    def _deviating_moves(self) -> Rows:
        return self._named_moves(LOG)

    def _moves_of(self, cases: np.ndarray) -> Result:
        of_variants, variant = self._visible_moves, self._cases.variant_of_case[cases]
        kinds = pa.array([MOVES.get(kind) for kind in range(MODEL + 1)], pa.large_string())
        names = pa.array(self._names, pa.large_string())

        def table_of(first: int, last: int) -> pa.Table:
            moves = of_variants.take(variant[first:last])
            lengths = moves.lengths
            columns = {
                "case": self._cases.ids.take(np.repeat(cases[first:last], lengths)),
                "step": np.arange(len(moves.values)) - np.repeat(moves.offsets[:-1] - 1, lengths),
                "kind": kinds.take(moves.values & KIND_MASK),
                "activity": names.take(moves.values >> KIND_BITS),
            }
            return pa.table(columns)

        offsets = offsets_of(of_variants.lengths[variant])
        parts = list(stretches(offsets, MORSEL_ROWS)) or [(0, 0)]
        tasks = [functools.partial(table_of, *part) for part in parts]
        return Result(pa.concat_tables(run_all("Listing the moves", tasks, offsets[-1])))

    @functools.cached_property
    @as_job
    def moves(self) -> Result:
        """Every case's alignment, without its silent moves."""
        return self._moves_of(np.arange(len(self._cases.ids), dtype=np.int32))

    def moves_of(self, case: Any) -> Result:
        ids = self._cases.ids
        try:
            at = pc.index(ids, pa.scalar(case).cast(ids.type)).as_py()
        except pa.ArrowException, OverflowError:
            at = -1
        if at < 0:
            raise ProcessError(f"The log has no case `{case}`.", hint="`.cases` lists them.")
        if not self._runs.finished[self._cases.variant_of_case[at]]:
            message = f"The search ran out of budget for case `{case}`."
            raise LimitError(message, hint="Pass a larger `budget`.")
        return self._moves_of(np.array([at]))

    @functools.cached_property
    def deviations(self) -> Result:
        """A row an activity and kind. `longer_by` compares mean durations with cases that fit."""
        moves = self._deviating_moves
        return Result(deviations.by_activity(self._cases, moves, self._names, self._fits))

    def summary(self, *, top: int = 10) -> list[str]:
        """Sentences: how many cases fit, then the deviations that touch most cases."""
        rows = self.deviations.to_list()[:top]
        return [self._headline(), *(deviations.sentence(row, self._cases.clock) for row in rows)]

    def deviating(self, activity: str | None = None, kind: str | None = None) -> Result:
        """The cases with such a deviation, or with no arguments all that do not fit."""
        chosen = self._runs.finished & ~self._fits
        if activity is not None or kind is not None:
            moves = self._deviating_moves
            matches = np.ones(len(moves.values), bool)
            if activity is not None:
                code = _code(str(activity), dict(enumerate(self._names)), "activity", "activities")
                matches &= moves.values >> KIND_BITS == code
            if kind is not None:
                matches &= moves.values & KIND_MASK == _code(
                    kind, deviations.KINDS, "kind", "kinds"
                )
            chosen = np.bincount(deviations.variant_of_each(moves), matches, len(moves)) > 0
        return Result(self.cases.to_arrow().filter(chosen[self._cases.variant_of_case]))


def _code(name: str, names: dict[int, str], noun: str, plural: str) -> int:
    for code, known in names.items():
        if known == name:
            return code
    hint = suggest(str(name), names.values(), plural)
    raise ProcessError(f"There is no {noun} named `{name}`.", hint=hint)
