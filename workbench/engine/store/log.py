"""Reading a table's Delta log. Only `deltalake` writes to it.

A commit is one small file, so asking for the latest version or for one version's changes need
not replay the log, as opening a `DeltaTable` does.
"""

import bisect
import contextlib
import dataclasses
import functools
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from workbench.engine.errors import StoreError
from workbench.engine.schemas.schema import Schema
from workbench.engine.store.layout import Layout

FORMAT = 1
# The key in a commit's `commitInfo` under which Workbench notes what Delta has no place for.
NOTE = "workbench"
COMMITS_KEPT = 1024

_COMMIT_NAME = re.compile(r"[0-9]{20}\.json")


class DataFile(NamedTuple):
    """A Parquet file, and the values of the partition columns, which it does not hold."""

    path: str
    partition: Mapping[str, Any]


@dataclasses.dataclass(frozen=True, eq=False)
class Commit:
    """One version's entry. `added` and `removed` leave out files that compaction only moved.

    `change_files`, where there are any, have just the rows that changed in those files.
    """

    info: Mapping[str, Any]
    added: list[DataFile]
    removed: list[DataFile]
    change_files: list[DataFile]
    sets_columns: bool

    @property
    def note(self) -> Mapping[str, Any]:
        """Empty if another program made the commit."""
        return self.info.get(NOTE, {})

    @property
    def rewrites_table(self) -> bool:
        return bool(self.removed and not self.change_files)

    @functools.cached_property
    def layout(self) -> Layout:
        return Layout.from_plain(self.note["layout"])


class Stamp(NamedTuple):
    """Tells a commit from that of an earlier table with the same name."""

    path: str
    inode: int
    modified: int
    size: int


class Log:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self._entries = folder / "_delta_log"
        self._seen = 0

    def latest(self) -> int | None:
        """The newest version, whichever process wrote it. None if there is no table."""
        version = self._seen
        if not version or not self._path(version).exists():
            try:
                entries = (path.name for path in self._entries.iterdir())
                names = filter(_COMMIT_NAME.fullmatch, entries)
                version = int(max(names).removesuffix(".json"))
            except FileNotFoundError, NotADirectoryError, ValueError:
                return None
        while self._path(version + 1).exists():
            version += 1
        self._seen = version
        return version

    def claim_folder(self) -> None:
        """Mark the folder as a table's. Others' files in it would be lost to a vacuum or a drop."""
        try:
            if not self._entries.exists() and any(self.folder.glob("*")):
                raise StoreError(f"`{self.folder}` holds other files, and is not a table.")
            self._entries.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"`{self.folder}` cannot hold a table: {error.strerror}.") from None

    def stamp(self, version: int) -> Stamp:
        path = self._path(version)
        with self.errors(f"Version {version} of"):
            status = path.stat()
        return Stamp(str(path), status.st_ino, status.st_mtime_ns, status.st_size)

    def commit(self, version: int) -> Commit:
        with self.errors(f"Version {version} of"):
            commit = _read_commit(self.stamp(version))
        if commit.note and commit.note.get("format") != FORMAT:
            raise StoreError(
                f"The table `{self.name}` has the format {commit.note.get('format')!r:.20},"
                f" and this Workbench reads format {FORMAT}.",
                hint="Upgrade Workbench.",
            )
        return commit

    def versions(self, last: int) -> range:
        """The versions up to `last`. Another program may have cleaned away the first ones."""
        every = range(last + 1)
        return every[bisect.bisect(every, False, key=lambda at: self._path(at).exists()) :]

    def milliseconds(self, version: int) -> int:
        """When a version was committed. Unlike the file's own time, this survives copying."""
        written = self.commit(version).info.get("timestamp")
        return self.stamp(version).modified // 10**6 if written is None else written

    def has(self, stamp: Stamp) -> bool:
        path = Path(stamp.path)
        return path.exists() and self.stamp(int(path.stem)) == stamp

    def key(self, version: int) -> list[str] | None:
        """The key that was last given to the table."""
        notes = (self.commit(earlier).note for earlier in reversed(self.versions(version)))
        return next(filter(None, notes), {}).get("key")

    def is_unique(self, version: int, key: Sequence[str]) -> bool:
        """Whether a write has checked that `key` tells all rows of this version apart."""
        if version < 0:
            return True
        for later in range(version, (self.latest() or 0) + 1):
            note = self.commit(later).note
            is_checked = note.get("unique") and set(note["key"]) == set(key)
            if later > version:
                # A later check counts while no key has been removed, changed or renamed.
                modes = ("append", "compact", "upsert") if is_checked else ("append", "compact")
                if note.get("mode") not in modes or self.commit(later).rewrites_table:
                    return False
            if is_checked:
                return True
        return False

    def layout(self, version: int) -> Layout:
        note = self.commit(version).note
        with self.errors(f"Version {version} of"):
            if note:
                return self.commit(note.get("layout_of", version)).layout
            return self._foreign_layout(version)

    def _foreign_layout(self, version: int) -> Layout:
        """Our last layout, with the columns that another program has added since."""
        ours, is_changed = None, False
        for earlier in reversed(self.versions(version)):
            if self.commit(earlier).note:
                ours = self.layout(earlier)
                break
            is_changed |= self.commit(earlier).sets_columns
        if ours and not is_changed:
            return ours
        columns = pa.schema(self.open(version).schema().to_arrow())
        inferred = Layout(Schema.infer(columns), "record", declared=False, samples={})
        if ours and set(ours.delta_columns) <= set(inferred.delta_columns):
            return dataclasses.replace(ours, schema=ours.schema.extend(columns, table=ours.table))
        return inferred

    def open(self, version: int) -> DeltaTable:
        with self.errors(f"Version {version} of"):
            table = DeltaTable(self.folder, version=version)
            settings = table.metadata().configuration
        if (
            "deletionVectors" in (table.protocol().reader_features or ())
            or settings.get("delta.columnMapping.mode", "none") != "none"
        ):
            message = "uses Delta's deletion vectors or column mapping, which are not supported"
            raise StoreError(f"The table `{self.name}` {message}.")
        return table

    @contextlib.contextmanager
    def errors(self, part: str) -> Iterator[None]:
        """Report a damaged or missing file. `part` starts the message."""
        try:
            yield
        except (DeltaError, pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
            message = f"{part} the table `{self.name}` cannot be read: {error!s:.300}"
            raise StoreError(message) from None

    def _path(self, version: int) -> Path:
        return self._entries / f"{version:020}.json"


def data_file(folder: Path, address: str, partition: Mapping[str, Any] | None) -> DataFile:
    path = os.path.normpath(folder / unquote(address))
    if not Path(path).is_relative_to(folder):
        raise ValueError(f"its file {address!r} lies outside its folder")
    return DataFile(path, partition or {})


@functools.lru_cache(COMMITS_KEPT)
def _read_commit(stamp: Stamp) -> Commit:
    path = Path(stamp.path)
    actions = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    if not actions:
        raise ValueError(f"{path.name} is empty")

    def of_kind(kind: str) -> list[dict[str, Any]]:
        return [action[kind] for action in actions if kind in action]

    def files(kind: str) -> list[DataFile]:
        return [
            data_file(path.parents[1], file["path"], file.get("partitionValues"))
            for file in of_kind(kind)
            if kind == "cdc" or file["dataChange"]
        ]

    info = next(iter(of_kind("commitInfo")), {})
    return Commit(info, files("add"), files("remove"), files("cdc"), bool(of_kind("metaData")))
