"""The rows of a cube: a copy in this process, or partitions that stay on a cluster."""

import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.cubes.fields import Field
from workbench.engine.errors import CubeError, FileError
from workbench.engine.placement import spread_of
from workbench.engine.remote import sampling
from workbench.engine.tables import types
from workbench.engine.tables.result import Result
from workbench.engine.tables.source import Source
from workbench.engine.workspace import Workspace

if TYPE_CHECKING:
    from workbench.engine.remote.spread import SpreadSource

SAMPLED_ROWS = 20_000

type Binds = Mapping[str, Any] | None


class Facts:
    """`rows` has the source's types. `most_kept` bounds the members or groups to hold here."""

    on_cluster = False
    most_kept = sys.maxsize
    rows: Source
    _for_groups: Source

    def __init__(self, source: Any, workspace: Workspace) -> None:
        self._workspace = workspace
        self.rows = self._for_groups = workspace.aql(
            "FOR r IN source RETURN r", {"source": source}, cache=False
        )
        self.schema = self.rows.to_arrow().schema

    def sample(self, columns: list[str]) -> tuple[pa.Table, int]:
        """Evenly spaced rows, and the number of all."""
        table = self.rows.to_arrow()
        chosen = np.arange(0, len(table), max(1, len(table) // SAMPLED_ROWS))
        return table.select(columns).take(chosen), len(table)

    def narrow(self, fields: Iterable[Field]) -> None:
        """Keep the integer dimensions in as few bytes as they need, to be read faster."""
        table = self.rows.to_arrow()
        for name in {field.column for field in fields if table[field.column].type == types.INTEGER}:
            low, high = (end or 0 for end in pc.min_max(table[name]).as_py().values())
            narrow = np.min_scalar_type(-1 - max(-low, high))
            if narrow.itemsize < 8 and narrow.kind == "i":
                column = table[name].cast(pa.from_numpy_dtype(narrow), safe=False)
                table = table.set_column(table.schema.get_field_index(name), name, column)
        self._for_groups = Result(table)

    def group(self, query: str, binds: Binds = None) -> Result:
        """Run a query that collects the rows of `source`."""
        return self._ask(query, self._for_groups, binds)

    def select(self, query: str, binds: Binds = None) -> Result:
        """Run a query that returns them."""
        return self._ask(query, self.rows, binds)

    def _ask(self, query: str, rows: Source, binds: Binds) -> Result:
        return self._workspace.aql(query, {"source": rows}, binds, cache=False)


class SpreadFacts(Facts):
    """The files that the source had at one moment. Nothing is copied, so they must stay."""

    on_cluster = True
    most_kept = 1_000_000

    def __init__(self, spread: SpreadSource, workspace: Workspace) -> None:
        self._workspace = workspace
        self.rows = self._for_groups = self._spread = spread
        self.schema = spread.schema_of(spread.names)

    def sample(self, columns: list[str]) -> tuple[pa.Table, int]:
        return sampling.sample(self._spread, columns, SAMPLED_ROWS)

    def narrow(self, fields: Iterable[Field]) -> None:
        """The workers read the files as they are."""

    def _ask(self, query: str, rows: Source, binds: Binds) -> Result:
        try:
            return super()._ask(query, rows, binds)
        except FileError as error:
            hint = "A cube on a cluster has no copy of its files. Call `cube.refresh()`."
            raise CubeError(error.message, hint=hint) from None


def open_facts(source: Any, workspace: Workspace) -> Facts:
    spread = spread_of(workspace.cluster, source)
    return Facts(source, workspace) if spread is None else SpreadFacts(spread, workspace)
