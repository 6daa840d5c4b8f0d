"""One write to a table: checked first, and then committed by `deltalake` as one version."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import CommitProperties, write_deltalake
from deltalake.table import TableMerger

from workbench.engine.columns import threads
from workbench.engine.errors import Cancelled, StoreError, WorkbenchError
from workbench.engine.jobs import current_job
from workbench.engine.store import compaction, keys, matching, parquet, pruning
from workbench.engine.store.layout import Layout
from workbench.engine.store.log import FORMAT, NOTE, Log
from workbench.engine.store.snapshot import Snapshot

ROWS_PER_BATCH = 1 << 16
# An upsert or delete writes again each file that it touches.
FILE_BYTES = 16 << 20
SETTINGS = {
    "delta.enableChangeDataFeed": "true",
    # Old commits hold the history, the schemas and the changes.
    "delta.enableExpiredLogCleanup": "false",
    "delta.targetFileSize": str(FILE_BYTES),
}
NEW_ROWS = "the rows to write"


class Writer:
    """Makes the version after `current`, which is None for a new table. Hold the table's lock.

    Rows come checked, in the schema's types of `layout`. `current` is of no use afterwards.
    """

    def __init__(
        self, log: Log, current: Snapshot | None, layout: Layout, partition_by: Sequence[str] = ()
    ) -> None:
        self.log = log
        self.current = current
        self.layout = layout
        self.partition_by = list(partition_by)
        self.key: list[str] | None = None
        # Whether `key` is known to tell all rows apart, which spares diffs a look at the rest.
        self.is_unique = False
        if current and current.key and set(current.key) <= set(current.layout.columns.names):
            renamed = layout.renamed_from(current.layout)
            self.key = [renamed[name] for name in current.key]
            self.is_unique = log.is_unique(current.version, current.key)

    def replace(self, rows: pa.Table, key: list[str] | None, mode: str) -> None:
        self.key = key or self.key
        self.is_unique = self._holds(lambda key: _require_new_keys(rows, key), required=bool(key))
        self._write(rows, mode, overwrite=True)

    def append(self, rows: pa.Table, key: list[str] | None) -> None:
        if key:
            self._adopt(key)
        if self.is_unique:
            self.is_unique = self._holds(lambda key: self._refuse_known(rows, key), bool(key))
        if self._can_keep_files:
            self._write(rows, "append", overwrite=False)
        else:
            self._write(pa.concat_tables([self._stored(), rows]), "append", overwrite=True)

    def upsert(
        self, rows: pa.Table, key: list[str], given: Sequence[str], gaps: Mapping[str, np.ndarray]
    ) -> None:
        """Rows that exist keep their values in the columns that are not `given`.

        They also keep them in `gaps`, which marks the rows that leave out a given column.
        """
        _require_new_keys(rows, key)
        self._adopt(key)
        if gaps:
            rows = self._filled(rows, key, gaps)
        if not self._can_keep_files:
            self._write(_upserted(self._stored(), rows, key, given), "upsert", overwrite=True)
        elif not len(rows):
            self._write(rows, "upsert", overwrite=False)
        else:
            values = {name: f"source.{_quoted(name)}" for name in rows.column_names}
            with self._committing():
                merge = self._merge(rows, key, "upsert")
                merge.when_matched_update({_quoted(name): values[name] for name in given})
                merge.when_not_matched_insert({_quoted(name): values[name] for name in values})
                merge.execute()

    def delete(self, rows: pa.Table) -> None:
        """Delete every row that equals one of these in their columns."""
        if not len(rows):
            return
        codes = matching.row_codes(rows.columns, keep_nan=True)
        _, firsts = np.unique(codes.numbers, return_index=True)
        with self._committing():
            merge = self._merge(rows.take(firsts), rows.column_names, "delete")
            merge.when_matched_delete().execute()

    def vacuum(self, keep_hours: int) -> int:
        with self._committing():
            files = self._existing.delta.vacuum(
                keep_hours,
                dry_run=False,
                enforce_retention_duration=False,
                full=True,
                commit_properties=self._properties("vacuum"),
            )
        return len(files)

    def compact(self) -> None:
        with self._committing():
            if actions := compaction.actions(self._existing, FILE_BYTES):
                table = self._existing.delta
                table.create_write_transaction(
                    actions,
                    "append",
                    table.schema(),
                    self._existing.partition_by,
                    commit_properties=self._properties("compact"),
                )

    @property
    def _existing(self) -> Snapshot:
        assert self.current is not None
        return self.current

    @property
    def _can_keep_files(self) -> bool:
        return self.layout.reads_files_of(self._existing.layout)

    def _stored(
        self, columns: Sequence[str] | None = None, where: pc.Expression | None = None
    ) -> pa.Table:
        """The table's rows under the new layout. `where` may leave some out."""
        return self._existing.read_as(self.layout, columns or self.layout.columns.names, where)

    def _filled(self, rows: pa.Table, key: list[str], gaps: Mapping[str, np.ndarray]) -> pa.Table:
        near = pruning.within_range(self.layout.encode(rows.select(key)))
        old = self._stored([*key, *gaps], near)
        matches = _matches(old, rows, key)
        for name, is_gap in gaps.items():
            both = pa.chunked_array([*old[name].chunks, *rows[name].chunks], rows[name].type)
            chosen = np.where(is_gap & (matches >= 0), matches, len(old) + np.arange(len(rows)))
            rows = rows.set_column(rows.column_names.index(name), name, both.take(chosen))
        return rows

    def _adopt(self, key: list[str]) -> None:
        if not (self.is_unique and set(key) == set(self.key or ())):
            keys.require_unique(self._stored(key), f"the table `{self.log.name}`")
        self.key, self.is_unique = key, True

    def _holds(self, check: Callable[[list[str]], None], required: bool) -> bool:
        """Whether a check of the key passes. It may fail unless this write named the key."""
        if not self.key:
            return False
        try:
            check(self.key)
        except StoreError:
            if required:
                raise
            return False
        return True

    def _refuse_known(self, rows: pa.Table, key: list[str]) -> None:
        _require_new_keys(rows, key)
        new = rows.select(key)
        old = self._stored(key, pruning.within_range(self.layout.encode(new)))
        known, wanted = matching.shared_codes(old, new)
        clashes = np.flatnonzero(np.isin(wanted.numbers, known.numbers, kind="table"))
        if len(clashes):
            raise StoreError(
                f"Duplicate key {keys.shown(new, clashes[0])} in row {clashes[0]} of {NEW_ROWS}:"
                f" the table `{self.log.name}` has it already.",
                hint='To update that row, write with `mode="upsert"`.',
            )

    def _write(self, rows: pa.Table, mode: str, *, overwrite: bool) -> None:
        rows = self.layout.encode(rows)
        job = current_job()
        stopped = threading.Event()
        written = 0

        def batches() -> Iterator[pa.RecordBatch]:
            nonlocal written
            for batch in rows.to_batches(ROWS_PER_BATCH):
                if stopped.is_set():
                    raise Cancelled("The write was interrupted.")
                yield batch
                written += len(batch)

        options: dict[str, Any] = {
            "mode": "overwrite" if overwrite else "append",
            "schema_mode": "overwrite" if overwrite else "merge" if self._adds_columns else None,
        }
        if self.current is None:
            options = {"mode": "error", "configuration": SETTINGS}
            self.log.claim_folder()
        write = functools.partial(
            write_deltalake,
            self._existing.delta if self.current else self.log.folder,
            pa.RecordBatchReader.from_batches(rows.schema, batches()),
            partition_by=self.partition_by,
            commit_properties=self._properties(mode),
            session_config=parquet.IN_ORDER,
            **options,
        )
        with self._committing():
            threads.wait(
                [threads.start(write)],
                poll=lambda: job.report(job.stage, written / max(len(rows), 1)),
                stop=stopped.set,
            )

    @property
    def _adds_columns(self) -> bool:
        return bool(self.current) and self._existing.layout.columns != self.layout.columns

    def _merge(self, rows: pa.Table, on: Sequence[str], mode: str) -> TableMerger:
        return self._existing.delta.merge(
            self.layout.encode(rows),
            " AND ".join(_same_in_both(name, rows[name]) for name in on),
            source_alias="source",
            target_alias="target",
            merge_schema=self._adds_columns,
            # Only then does the merge skip files by the range of the keys.
            streamed_exec=False,
            commit_properties=self._properties(mode),
        )

    def _properties(self, mode: str) -> CommitProperties:
        note = {"format": FORMAT, "mode": mode, "key": self.key, "unique": self.is_unique}
        note["layout"] = self.layout.to_plain()
        if self.current and (last := self.log.commit(self.current.version).note):
            holder = last.get("layout_of", self.current.version)
            if self.log.commit(holder).note["layout"] == note["layout"]:
                del note["layout"]
                note["layout_of"] = holder
        # No retry: the checks were made against `current`, and another program has changed it.
        return CommitProperties({NOTE: note}, max_commit_retries=0)

    @contextlib.contextmanager
    def _committing(self) -> Iterator[None]:
        job = current_job()
        job.report(f"Writing {self.log.name}")
        try:
            yield
        except WorkbenchError:
            raise
        except Exception as error:  # deltalake also raises the plain kind
            job.check()
            message = f"The table `{self.log.name}` cannot be written: {error!s:.300}"
            raise StoreError(message) from None


def _require_new_keys(rows: pa.Table, key: list[str]) -> None:
    keys.require_unique(rows.select(key), NEW_ROWS)


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _same_in_both(name: str, values: pa.ChunkedArray) -> str:
    # With `=`, deltalake skips files by the range of the values, and fails to for records.
    is_plain = not values.null_count and not pa.types.is_nested(values.type)
    equals = "=" if is_plain else "IS NOT DISTINCT FROM"
    return f"(target.{_quoted(name)} {equals} source.{_quoted(name)})"


def _matches(old: pa.Table, new: pa.Table, key: list[str]) -> np.ndarray:
    """For each new row, the old one with its key, or -1."""
    old_codes, new_codes = matching.shared_codes(old.select(key), new.select(key))
    return keys.rows_by_code(old.select(key), old_codes, "the table")[new_codes.numbers]


def _upserted(old: pa.Table, new: pa.Table, key: list[str], given: Sequence[str]) -> pa.Table:
    matches = _matches(old, new, key)
    new_rows = len(old) + np.arange(len(new))
    updated = np.arange(len(old))
    updated[matches[matches >= 0]] = new_rows[matches >= 0]
    inserted = new_rows[matches < 0]
    if_given = np.concatenate([updated, inserted])
    otherwise = np.concatenate([np.arange(len(old)), inserted])
    both = pa.concat_tables([old, new])
    names = both.column_names
    return pa.table({n: both[n].take(if_given if n in given else otherwise) for n in names})
