"""The tables that a server's clients can see."""

import threading
from collections.abc import Mapping
from typing import Any

from workbench.engine.errors import LimitError, RemoteError, TableError, suggest
from workbench.engine.flight.failures import Refused
from workbench.engine.flight.held import Upload, settled
from workbench.engine.flight.limits import LONGEST_NAME, MOST_UPLOADS
from workbench.engine.flight.uploads import Storage
from workbench.engine.tables.source import Source

UPLOAD_RULES = ("new", "replace", "none")


class Published:
    """`tables` is replaced at each change and never edited, so a query keeps one state of it."""

    def __init__(self, uploads: str, storage: Storage) -> None:
        if uploads not in UPLOAD_RULES:
            raise RemoteError(f'`uploads` is "new", "replace" or "none", not {uploads!r:.40}.')
        self.tables: Mapping[str, Source] = {}
        self._uploads = uploads
        self._storage = storage
        self._lock = threading.Lock()

    def find(self, name: str) -> Source:
        tables = self.tables
        if name not in tables:
            hint = suggest(name[:LONGEST_NAME], sorted(tables), "tables")
            raise Refused(f"There is no table named `{name}`.", hint=hint)
        return tables[name]

    def publish(self, name: str, table: Any) -> None:
        _check_name(name)
        try:
            source = settled(table)
        except TableError as error:
            message = f"`{name}` cannot be published. {error.message}"
            raise type(error)(message, hint=error.hint) from None
        with self._lock:
            self._set(name, source)

    def withdraw(self, name: str) -> None:
        with self._lock:
            self.find(name)
            self._set(name, None)

    def check_upload(self, name: str) -> None:
        _check_name(name)
        self._check_change(name)
        if name in self.tables:
            return
        if sum(isinstance(table, Upload) for table in self.tables.values()) >= MOST_UPLOADS:
            message = f"The server keeps at most {MOST_UPLOADS:,} uploads."
            raise LimitError(message, hint="Drop one first.")

    def keep(self, name: str, upload: Upload) -> None:
        with self._lock:
            self.check_upload(name)  # again, as the name may have been published meanwhile
            self._set(name, upload)

    def drop(self, name: str) -> None:
        with self._lock:
            self.find(name)
            self._check_change(name)
            self._set(name, None)

    def _check_change(self, name: str) -> None:
        if self._uploads == "none":
            raise Refused("This server is read-only.")
        is_own = name in self.tables and not isinstance(self.tables[name], Upload)
        if is_own and self._uploads != "replace":
            raise Refused(
                f"`{name}` is a published table, which a client may not replace or drop.",
                hint='Choose another name, or start the server with `uploads="replace"`.',
            )

    def _set(self, name: str, table: Source | None) -> None:
        tables = dict(self.tables)
        if isinstance(former := tables.pop(name, None), Upload):
            self._storage.release(former.size)
        self.tables = tables if table is None else tables | {name: table}


def _check_name(name: object) -> None:
    if not isinstance(name, str) or not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise Refused(f"A table's name is 1 to {LONGEST_NAME} printable characters.")
