"""The alignment of each variant of a log."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.process import conformance
from workbench.engine.process.events import Events
from workbench.engine.process.models.model import as_model

_OUTCOMES = {"synchronous": "as expected", "log": "extra", "model": "skipped"}


class VariantAlignments:
    """`table` has a row a variant: `fitness`, `fits`, `finished`, `skipped` and `extra`."""

    def __init__(self, events: Events, model: Any, budget: int = conformance.BUDGET) -> None:
        # One case stands for each variant, as the moves of all cases can be very many.
        _, examples = np.unique(events.variant_of_case, return_index=True)
        is_example = np.zeros(len(events.cases), bool)
        is_example[examples] = True
        sample = events.keep_cases(is_example)
        result = conformance.align(sample, as_model(model), budget=budget)
        self._place_of_variant = np.argsort(np.argsort(examples))
        self._moves = result.moves.to_arrow()
        self.activities = self._moves["activity"].unique().to_pylist()
        place_of_move = sample.case_numbers(self._moves["case"])
        self._offsets = offsets_of(np.bincount(place_of_move, minlength=len(examples)))

        table = result.cases.to_arrow().select(["fitness", "fits", "finished"])
        unfinished = pa.array(~table["finished"].to_numpy())
        for kind in ("model", "log"):
            chosen = pc.equal(self._moves["kind"], kind).to_numpy()
            offsets = offsets_of(np.bincount(place_of_move[chosen], minlength=len(examples)))
            activities = self._moves["activity"].filter(chosen).combine_chunks()
            lists = pa.LargeListArray.from_arrays(offsets, activities, mask=unfinished)
            table = table.append_column(_OUTCOMES[kind], lists)
        self.table = table.take(self._place_of_variant)

    def steps(self, variant: int) -> list[dict[str, str]]:
        place = self._place_of_variant[variant]
        moves = self._moves[self._offsets[place] : self._offsets[place + 1]]
        pairs = zip(moves["activity"].to_pylist(), moves["kind"].to_pylist(), strict=True)
        return [{"activity": name, "outcome": _OUTCOMES[kind]} for name, kind in pairs]
