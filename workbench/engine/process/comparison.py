"""Two cohorts of cases, side by side."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa

from workbench.engine.errors import ProcessError
from workbench.engine.tables.result import Result

if TYPE_CHECKING:
    from workbench.engine.process.log.log import EventLog


class Comparison:
    """Each table has, for each cohort, the share of its cases and the median waiting.

    `share_change` and `waiting_change` are the second cohort's figure less the first's.
    """

    def __init__(self, first: EventLog, second: EventLog, names: Sequence[str]) -> None:
        self.logs = (first, second)
        self.names = tuple(map(str, names))
        if isinstance(names, str) or len(set(self.names) - {"change"}) != 2 or len(names) != 2:
            raise ProcessError(f"`names` must be two different names, not {names!r}.")
        if first.events.activities.type != second.events.activities.type:
            raise ProcessError("The activities of the two logs are of different types.")

    def __repr__(self) -> str:
        sizes = [f"{log.events.case_count:,} cases" for log in self.logs]
        return f"<Comparison: {self.names[0]} ({sizes[0]}) and {self.names[1]} ({sizes[1]})>"

    def activities(self) -> Result:
        tables = [log.activities() for log in self.logs]
        return self._side_by_side(tables, ["activity"], "waiting_median")

    def paths(self) -> Result:
        tables = [log.paths() for log in self.logs]
        return self._side_by_side(tables, ["source", "target"], "median")

    def _side_by_side(self, tables: list[Result], keys: list[str], waiting: str) -> Result:
        """The rows whose shares differ most come first."""
        frames = [table.to_pandas().set_index(keys) for table in tables]
        index = frames[0].index.union(frames[1].index)
        cases = [frame["cases"].reindex(index, fill_value=0) for frame in frames]
        sizes = [max(log.events.case_count, 1) for log in self.logs]
        figures = {
            "cases": cases,
            "share": [count / size for count, size in zip(cases, sizes, strict=True)],
            "waiting": [frame[waiting].reindex(index) for frame in frames],
        }
        columns: dict[str, pd.Series] = {}
        for figure, (one, other) in figures.items():
            columns |= {f"{figure}_{self.names[0]}": one, f"{figure}_{self.names[1]}": other}
            if figure != "cases":
                columns[f"{figure}_change"] = other - one
        frame = pd.DataFrame(columns)
        frame = frame.sort_values("share_change", key=abs, ascending=False, kind="stable")
        table = pa.Table.from_pandas(frame.reset_index(), preserve_index=False)
        return Result(table.replace_schema_metadata())
