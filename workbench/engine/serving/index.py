"""The file that lists a registry's models, which several processes may read and change."""

import contextlib
import json
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from workbench.engine.errors import ModelError
from workbench.engine.jobs import current_job
from workbench.engine.tables.files.writing.targets import replacing

FORMAT = 1
INDEX_FILE, LOCK_FILE, MODELS_FOLDER = "registry.json", ".lock", "models"
LOCK_POLL_SECONDS = 0.2
# A file this new may be replaced by one with the same size, time and inode, so it is read again.
SETTLED_SECONDS = 0.05

type Version = int | str


class Entry(NamedTuple):
    """One version of a model. `id` names its folder, and is never used again."""

    id: str
    name: str
    version: Version
    kind: str
    algorithm: str
    task: str
    features: list[str]
    description: str
    created: float


class Contents(NamedTuple):
    """Each name's versions, oldest first, and the highest number that it has ever had."""

    models: dict[str, list[Entry]]
    highest: dict[str, int]


class _Snapshot(NamedTuple):
    stamp: tuple[int, ...] | None
    text: bytes
    contents: Contents


class Index:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = folder / INDEX_FILE
        self._latest = _Snapshot(None, b"", Contents({}, {}))

    def folder_of(self, id: str) -> Path:
        return self.folder / MODELS_FOLDER / id

    def read(self) -> Contents:
        """The same object for as long as the file stays the same. Readers need no lock."""
        latest, now = self._latest, time.time()
        try:
            status = self._file.stat()
            stamp = status.st_ino, status.st_size, status.st_mtime_ns
            if stamp == latest.stamp:
                return latest.contents
            text = self._file.read_bytes()
        except FileNotFoundError:
            return Contents({}, {})
        except OSError as error:
            raise ModelError(f"`{self._file}` cannot be read: {error.strerror}.") from None
        contents = latest.contents if text and text == latest.text else self._parse(text)
        is_settled = now - status.st_mtime > SETTLED_SECONDS
        self._latest = _Snapshot(stamp if is_settled else None, text, contents)
        return contents

    def _parse(self, text: bytes) -> Contents:
        try:
            stored = json.loads(text)
            if stored["format"] > FORMAT:
                message = f"The registry `{self.folder}` is from a later release of Workbench."
                raise ModelError(message, hint="Upgrade Workbench.")
            contents = Contents({}, dict(stored["highest"]))
            for fields in stored["models"]:
                entry = Entry(**fields)
                if not re.fullmatch("[0-9a-f]{32}", entry.id):
                    raise ValueError
                contents.models.setdefault(entry.name, []).append(entry)
        except ValueError, LookupError, TypeError:
            raise ModelError(f"`{self._file}` is damaged, or is not a registry's.") from None
        return contents

    @contextlib.contextmanager
    def changing(self) -> Iterator[Contents]:
        """A copy to change, which replaces the file unless the block fails."""
        with locked(self.folder):
            self._latest = self._latest._replace(stamp=None)
            models, highest = self.read()
            contents = Contents({name: list(models[name]) for name in models}, dict(highest))
            yield contents
            entries = [entry._asdict() for it in contents.models.values() for entry in it]
            write_json(
                self._file, {"format": FORMAT, "models": entries, "highest": contents.highest}
            )


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as file:
        file.write(json.dumps(value, indent=1).encode())


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for a registry's other writers. The system frees the lock of a process that dies."""
    lock = filelock.FileLock(folder / LOCK_FILE)
    while not lock.is_locked:
        try:
            lock.acquire(LOCK_POLL_SECONDS, poll_interval=0.005)
        except filelock.Timeout:
            current_job().report("Waiting for another writer of the registry")
        except OSError as error:
            raise ModelError(f"`{folder}` cannot be written: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()
