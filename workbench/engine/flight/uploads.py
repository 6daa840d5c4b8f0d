"""Tables that clients send: checked, counted against the limits, and kept in memory."""

import threading
from collections.abc import Iterable

import pyarrow as pa

from workbench.engine.errors import LimitError, TableError
from workbench.engine.flight import batches
from workbench.engine.flight.failures import Refused
from workbench.engine.flight.held import Upload
from workbench.engine.flight.limits import MOST_COLUMNS, Limits, size_text
from workbench.engine.flight.validation import validate
from workbench.engine.jobs import current_job
from workbench.engine.tables.source import normalise_field


class Storage:
    """The room that uploads take, from their first batch until they are released."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._used = 0
        self._accepted = pa.py_buffer(b"")
        self._lock = threading.Lock()

    def receive(
        self, schema: pa.Schema, arriving: Iterable[pa.RecordBatch], *, is_aligned: bool
    ) -> Upload:
        layout = schema.serialize()
        if not layout.equals(self._accepted):  # a client often sends one kind of table again
            _check_schema(schema)
            self._accepted = layout
        job, received, size = current_job(), [], 0
        try:
            size += self._reserve(layout.size, size)
            for batch in arriving:
                job.check()
                size += self._reserve(batches.weight(batch), size)
                _validate(batch)
                received.append(batch)
        except BaseException:
            self.release(size)
            raise
        return Upload(pa.Table.from_batches(received, schema), size, is_aligned=is_aligned)

    def release(self, size: int) -> None:
        with self._lock:
            self._used -= size

    def _reserve(self, more: int, so_far: int) -> int:
        if so_far + more > self._limits.upload:
            message = f"An upload may have at most {size_text(self._limits.upload)}."
            raise LimitError(message, hint="The server sets that with `upload_limit`.")
        with self._lock:
            if self._used + more > self._limits.storage:
                raise LimitError(
                    f"Together, uploads may have at most {size_text(self._limits.storage)}.",
                    hint="Drop one first. The server sets the limit with `storage_limit`.",
                )
            self._used += more
        return more


def _validate(batch: pa.RecordBatch) -> None:
    try:
        validate(batch)
    except pa.ArrowException as error:
        raise Refused(f"The upload is not valid Arrow data. {error}") from None


def _check_schema(schema: pa.Schema) -> None:
    try:
        names = schema.names
        if len(names) > MOST_COLUMNS:
            raise LimitError(f"An upload may have at most {MOST_COLUMNS:,} columns.")
        if len(set(names)) < len(names):
            repeated = next(name for at, name in enumerate(names) if name in names[:at])
            raise Refused(f"The upload has two columns named `{repeated}`.")
        for field in schema:
            normalise_field(field)
    except UnicodeError:
        raise Refused("The name of a column is not UTF-8 text.") from None
    except TableError as error:
        raise Refused(error.message) from None
