"""The table that a log came from, which keeps its attributes, and what loading found in it."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ProcessError, suggest
from workbench.engine.process.loading.columns import Columns
from workbench.engine.tables.source import Source


@dataclass(eq=False)
class Origin:
    """`table` never changes. `labels` and `last_tick` are those of the log before any filter.

    `findings` has the rows behind each check of the quality report that only loading can make.
    Where `table` has only some of the source's rows, `numbers` says which.
    """

    table: Source
    columns: Columns
    row_count: int = 0
    labels: frozenset[str] = frozenset()
    last_tick: int = 0
    findings: dict[str, np.ndarray] = field(default_factory=dict)
    empty_traces: int = 0
    numbers: np.ndarray | None = None

    @property
    def attributes(self) -> list[str]:
        """The columns that say more than the case, the activity and the times."""
        columns = self.columns
        used = {columns.timestamp, columns.start, columns.lifecycle}
        used.update(columns.activity, columns.case if len(columns.case) == 1 else ())
        return [name for name in self.table.names if name not in used]

    def column(self, name: str) -> pa.ChunkedArray:
        if name not in self.table.names:
            if name == "resource" and self.columns.resource is not None:
                return self.column(self.columns.resource)  # the log's own tables call it that
            hint = suggest(str(name), self.attributes, "attributes")
            raise ProcessError(f"The log has no attribute `{name}`.", hint=hint)
        return self.table.scan([name]).read()[0]
