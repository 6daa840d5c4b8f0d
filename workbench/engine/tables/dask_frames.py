"""Dask DataFrames as sources. Without a cluster, the columns that a query needs are computed."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from workbench.engine.errors import TableError, WorkbenchError
from workbench.engine.tables.frames import PandasSource
from workbench.engine.tables.source import Scan, Source


def is_dask_frame(value: object) -> bool:
    """Whether a value is a Dask DataFrame or Series."""
    module = sys.modules.get("dask.dataframe")
    return isinstance(value, (getattr(module, "DataFrame", ()), getattr(module, "Series", ())))


class DaskSource(Source):
    """`sample` has the frame's columns and none of its rows."""

    def __init__(self, frame: Any) -> None:
        if frame.ndim == 1:
            frame = frame.to_frame("value" if frame.name is None else frame.name)
        self.frame = frame
        self.sample = PandasSource(frame._meta)

    @property
    def names(self) -> Sequence[str]:
        return self.sample.names

    def narrowed(self, columns: Sequence[str]) -> Any:
        """The frame with these columns, or with one where only its rows are counted."""
        return self.frame[self.sample.labels(columns) or self.frame.columns[:1].tolist()]

    def scan(self, columns: Sequence[str]) -> Scan:
        with dask_frame_errors():
            frame = self.narrowed(columns).compute()
        return PandasSource(frame).scan(columns)


@contextlib.contextmanager
def dask_frame_errors() -> Iterator[None]:
    try:
        yield
    except WorkbenchError:
        raise
    except Exception as error:  # the frame runs its maker's code, which may raise anything
        reason = f"{type(error).__name__}: {str(error).partition('\n')[0]}"
        raise TableError(f"The Dask DataFrame cannot be computed. {reason}") from error
