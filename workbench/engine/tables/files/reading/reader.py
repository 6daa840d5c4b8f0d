"""What the readers of all formats have in common."""

import bisect
import dataclasses
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

import pyarrow as pa

from workbench.engine.jobs import current_job
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.paths import File


class Reader(ABC):
    """Files of one format as one table. Making a reader finds the names of the columns.

    `row_counts` has the number of rows in each file, once `read` has been called.
    """

    options_taken: ClassVar[tuple[str, ...]] = ()
    names: list[str]
    row_counts: list[int]

    def __init__(self, files: Sequence[File], options: Options) -> None:
        self.files = files
        self.options = options

    @abstractmethod
    def read(self, columns: Sequence[str]) -> list[pa.ChunkedArray]:
        """These columns, null in the rows of the files that lack them."""

    @property
    def nbytes(self) -> int:
        """The memory that the reader itself holds, roughly."""
        return 0

    def locate(self, row: int) -> tuple[int, int]:
        """The position of the file that a row came from, and of the row in that file."""
        starts = [0, *itertools.accumulate(self.row_counts)]
        at = bisect.bisect(starts, row) - 1
        return at, row - starts[at]


def unite_names(names: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(itertools.chain.from_iterable(names)))


def convert_columns(
    columns: Sequence[str], convert: Callable[[str], pa.ChunkedArray]
) -> list[pa.ChunkedArray]:
    """Convert columns one at a time, each with its share of the memory."""
    job = current_job()
    share = dataclasses.replace(job, memory_limit=job.memory_limit // max(1, len(columns)))
    converted = []
    for at, name in enumerate(columns):
        job.report("Judging column types", at / len(columns))
        with share.running():
            converted.append(convert(name))
    return converted
