"""Checking a log chunk by chunk."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ProcessError
from workbench.engine.jobs import as_job
from workbench.engine.process.clock import Clock
from workbench.engine.process.conformance.cases import Cases
from workbench.engine.process.conformance.runs import BUDGET, Rows, Runs, label_codes
from workbench.engine.process.models.model import ProcessModel, as_model

if TYPE_CHECKING:
    from workbench.engine.process.conformance.result import Conformance, Method
    from workbench.engine.process.log.log import EventLog


class ConformanceChecker:
    """Conformance over chunks of whole cases. Each variant is worked out once."""

    @as_job
    def __init__(
        self, model: ProcessModel, method: Method = "align", *, budget: int = BUDGET
    ) -> None:
        from workbench.engine.process.conformance.methods import prepare

        self.model, self.method = as_model(model), method
        self._method = prepare(method, self.model.net, budget=budget)
        self._activities: dict[str, int] = {}
        self._numbers: dict[bytes, int] = {}
        self._variants: list[Rows] = []
        self._runs: list[Runs] = []
        self._ids: set[Any] = set()
        self._tables: list[pa.Table] = []
        self._clock = Clock()
        self._result: Conformance | None = None

    def __repr__(self) -> str:
        cases, variants = len(self._ids), len(self._numbers)
        return f"<ConformanceChecker: {cases:,} cases in {variants:,} variants so far>"

    @as_job
    def add(self, chunk: EventLog) -> Self:
        """Check more cases. After an error or an interrupt, none of them has been added."""
        if not hasattr(chunk, "events"):
            message = f"A chunk must be an event log, not {type(chunk).__name__}."
            raise ProcessError(message, hint="Wrap it in `wb.EventLog(...)`.")
        cases = Cases.of(chunk.events)
        if not len(cases.ids):
            return self
        ids = cases.ids.to_pylist()
        table = pa.table({"case": cases.ids, "duration": cases.durations})
        self._require_new(ids, table.schema)

        known = self._activities
        codes = np.array(
            [known.setdefault(name, len(known)) for name in cases.activities], np.int32
        )
        variants = Rows(codes[cases.variants.values], cases.variants.offsets)
        keys = [row.tobytes() for row in np.split(variants.values, variants.offsets[1:-1])]
        unseen = [row for row, key in enumerate(keys) if key not in self._numbers]
        fresh = variants.take(np.array(unseen, np.int64))
        labels = label_codes(self.model.net, list(known))
        self._runs.append(self._method.engine.run(Rows(labels[fresh.values], fresh.offsets)))

        self._variants.append(fresh)
        numbers = np.array([self._numbers.setdefault(key, len(self._numbers)) for key in keys])
        self._tables.append(table.append_column("variant", [numbers[cases.variant_of_case]]))
        self._ids.update(ids)
        self._clock, self._result = cases.clock, None
        return self

    def _require_new(self, ids: list[Any], schema: pa.Schema) -> None:
        if not self._ids.isdisjoint(ids):
            repeated = next(each for each in ids if each in self._ids)
            raise ProcessError(
                f"Case `{repeated}` was in an earlier chunk.",
                hint="Split the log by case, so that each chunk holds whole cases.",
            )
        for first in self._tables[:1]:
            try:
                pa.unify_schemas([first.schema, schema], promote_options="permissive")
            except pa.ArrowException:
                message = f"The case ids were {first['case'].type}, but are now {schema[0].type}."
                raise ProcessError(message, hint="Read every chunk in the same way.") from None

    @property
    def result(self) -> Conformance:
        """The conformance of all the cases so far, as if they had been one log."""
        from workbench.engine.process.conformance.result import Conformance

        if not self._tables:
            raise ProcessError("No case has been checked yet.", hint="Call `add(log)` first.")
        if self._result is None:
            table = pa.concat_tables(self._tables, promote_options="permissive").sort_by("case")
            ids, durations, variant = (column.combine_chunks() for column in table.columns)
            variants, runs = Rows.joined(self._variants), Runs.joined(self._runs)
            self._variants, self._runs = [variants], [runs]
            names = tuple(self._activities)
            cases = Cases(ids, durations, variant.to_numpy(), variants, names, self._clock)
            scores = self._method.score(cases, runs)
            self._result = Conformance(self.model, self.method, cases, runs, scores)
        return self._result
