"""Models on disk, by name and version."""

import functools
import os
import shutil
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from workbench.engine.errors import ModelError, WorkbenchError, suggest
from workbench.engine.serving import kinds, reports
from workbench.engine.serving.addresses import server_address
from workbench.engine.serving.health import Meter, meter_of
from workbench.engine.serving.index import Contents, Entry, Index, Version
from workbench.engine.serving.served import Loaded, ServedModel
from workbench.engine.tables.result import Result

LONGEST_NAME = 200
HIGHEST_VERSION = 2**62


class Registry:
    """A folder of models that threads and processes can share.

    `tokens` has the token for each server's address, as none is ever stored.
    Where `version` is left out, the one that was registered last is meant.
    """

    def __init__(
        self, folder: str | os.PathLike[str], *, tokens: Mapping[str, str] | None = None
    ) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise ModelError(f"A registry needs a folder's path, not a {type(folder).__name__}.")
        if not isinstance(tokens, Mapping | None):
            raise ModelError('`tokens` must be a dict, like `{"https://host:8501": token}`.')
        self.folder = Path(folder).expanduser().resolve()
        self._tokens = {server_address(url): token for url, token in (tokens or {}).items()}
        self._index = Index(self.folder)
        self._contents = self._index.read()
        self._loaded: dict[str, Loaded] = {}
        self._loading: dict[str, threading.Lock] = {}

    def register(
        self, name: str, model: Any, *, version: Version | None = None, description: str = ""
    ) -> ServedModel:
        """Store a copy of the model as a new version, by default under the next number."""
        _check_labels(name, version, description)
        model = model.model if isinstance(model, ServedModel) else model
        kind, id = kinds.kind_of(model), uuid.uuid4().hex
        folder = self._index.folder_of(id)
        try:
            copy = self._stored_copy(model, kind, folder)
            facts = kind, copy.algorithm, copy.task, list(copy.features), description
            with self._index.changing() as contents:
                entry = Entry(id, name, _new_version(contents, name, version), *facts, time.time())
                loaded = Loaded(entry, copy, self._meter(entry))
                contents.models.setdefault(name, []).append(entry)
        except BaseException:
            # An interrupt may come just after the index was written.
            if id not in {entry.id for entry in self._entries(None, None)}:
                shutil.rmtree(folder, ignore_errors=True)
            raise
        self._loaded[id] = loaded
        return self[name, entry.version]

    def _stored_copy(self, model: Any, kind: str, folder: Path) -> kinds.Predictor:
        """Loading it back shows now, not in another process, that the files are of use."""
        try:
            folder.mkdir(parents=True)
            kinds.save(model, folder)
            _flush(folder)
        except OSError as error:
            raise ModelError(f"`{self.folder}` cannot be written: {error.strerror}.") from None
        return kinds.load(kind, folder, kinds.tokens_of(model))

    def unregister(self, name: str, *, version: Version | None = None) -> None:
        """Delete a version with its files and health. `version` is needed if there are several."""
        self._entry(name, version)
        with self._index.changing() as contents:
            entry = _find(contents, name, version)
            if version is None and len(contents.models[name]) > 1:
                listed = ", ".join(str(it.version) for it in contents.models[name])
                hint = f"Name one with `version=`. They are: {listed:.300}."
                raise ModelError(f"`{name}` has several versions.", hint=hint)
            contents.models[name].remove(entry)
        shutil.rmtree(self._index.folder_of(entry.id), ignore_errors=True)
        self._current()

    def predict(self, name: str, source: Any, *, version: Version | None = None) -> Result:
        return self._load(name, version).predict(source)

    def predict_one(
        self, name: str, row: Mapping[str, Any], *, version: Version | None = None
    ) -> dict[str, Any]:
        return self._load(name, version).predict_one(row)

    def models(self) -> Result:
        """A row for each version."""
        return Result(self._report(reports.listing, self._entries(None, None)))

    def health(self, name: str | None = None, *, version: Version | None = None) -> Result:
        """A row for each version, or for those asked for, over all processes."""
        return Result(self._report(reports.health, self._entries(name, version)))

    def _report(self, make: reports.Report, entries: list[Entry]) -> pa.Table:
        return make(entries, [self._meter(entry).total() for entry in entries])

    def __getitem__(self, key: str | tuple[str, Version]) -> ServedModel:
        name, version = key if isinstance(key, tuple) and len(key) == 2 else (key, None)
        find = functools.partial(self._entry, name, version)
        find()
        return ServedModel(find, functools.partial(self._load, name, version))

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._current().models))

    def __repr__(self) -> str:
        return f"<Registry {self.folder.name}: {', '.join(self) or 'empty'}>"

    def _current(self) -> Contents:
        """Also lets go of the models that any process has unregistered."""
        if (contents := self._index.read()) is self._contents:
            return contents
        # Read again after this, or a model that has just been registered would seem gone.
        loaded = set(self._loaded)
        self._contents = contents = self._index.read()
        listed = {entry.id for entries in contents.models.values() for entry in entries}
        for id in loaded - listed:
            self._loaded.pop(id, None)
        return contents

    def _entry(self, name: Any, version: Version | None) -> Entry:
        return _find(self._current(), name, version)

    def _entries(self, name: str | None, version: Version | None) -> list[Entry]:
        contents = self._current()
        if name is None and version is None:
            return [entry for name in sorted(contents.models) for entry in contents.models[name]]
        entry = _find(contents, name, version)
        return contents.models[entry.name] if version is None else [entry]

    def _meter(self, entry: Entry) -> Meter:
        return meter_of(self.folder, self._index.folder_of(entry.id))

    def _load(self, name: Any, version: Version | None) -> Loaded:
        while True:
            entry, started = self._entry(name, version), time.perf_counter()
            try:
                return self._loaded.get(entry.id) or self._from_disk(entry)
            except WorkbenchError:
                # Unless it was unregistered meanwhile, the request has failed.
                if self._entry(name, version) == entry:
                    self._meter(entry).count(time.perf_counter() - started, 0, failed=True)
                    raise

    def _from_disk(self, entry: Entry) -> Loaded:
        with self._loading.setdefault(entry.id, threading.Lock()):
            if (loaded := self._loaded.get(entry.id)) is None:
                model = kinds.load(entry.kind, self._index.folder_of(entry.id), self._tokens)
                loaded = self._loaded[entry.id] = Loaded(entry, model, self._meter(entry))
            return loaded


def _flush(folder: Path) -> None:
    """So that after a power cut, the index lists no model whose files are empty."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def _find(contents: Contents, name: Any, version: Version | None) -> Entry:
    if not isinstance(name, str) or name not in contents.models:
        hint = suggest(str(name), sorted(contents.models), "models") or "The registry is empty."
        raise ModelError(f"There is no model named `{name!s:.200}`.", hint=hint)
    entries = contents.models[name]
    for entry in reversed(entries):
        if version is None or str(entry.version) == str(version):
            return entry
    listed = ", ".join(str(entry.version) for entry in entries[-20:])
    raise ModelError(f"`{name}` has no version {version}.", hint=f"Its latest are: {listed}.")


def _check_labels(name: Any, version: Any, description: Any) -> None:
    def is_label(text: Any) -> bool:
        return isinstance(text, str) and text.isprintable() and 0 < len(text) <= LONGEST_NAME

    if not is_label(name):
        message = f"A model's name must be text of 1 to {LONGEST_NAME} printable characters."
        raise ModelError(message, hint='Write `registry.register("name", model)`.')
    is_number = type(version) is int and 0 <= version < HIGHEST_VERSION
    if not (version is None or is_number or is_label(version)):
        raise ModelError(f"`version` must be a whole number or short text, not {version!r:.60}.")
    if not isinstance(description, str):
        raise ModelError("`description` must be text.")


def _new_version(contents: Contents, name: str, wanted: Version | None) -> Version:
    taken = {str(entry.version) for entry in contents.models.get(name, ())}
    highest = contents.highest.get(name, 0)
    if wanted is None:
        wanted = highest + 1
        while str(wanted) in taken:
            wanted += 1
    elif str(wanted) in taken:
        hint = "Leave out `version` for the next number, or unregister that one first."
        raise ModelError(f"`{name}` already has a version {wanted}.", hint=hint)
    if isinstance(wanted, int):
        contents.highest[name] = max(highest, wanted)
    return wanted
