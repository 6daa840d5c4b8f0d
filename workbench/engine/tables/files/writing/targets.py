"""The places that an export goes to, each as a binary stream."""

import codecs
import contextlib
import errno
import io
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from workbench.engine.errors import FileError


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `path` once it is complete."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            with path.open("wb") as stream:
                yield stream
        else:
            with _draft_of(path.resolve()) as stream:
                yield stream
    except FileNotFoundError:
        raise FileError(f"There is no folder `{path.parent}` to write in.") from None
    except OSError as error:
        raise FileError(f"`{path}` cannot be written: {error.strerror or error}.") from None


@contextlib.contextmanager
def _draft_of(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    # Hidden, so that a query over the folder never sees half a file.
    draft = path.with_name(f".workbench-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def takes_text(file: IO[Any]) -> bool:
    if isinstance(file, (io.RawIOBase, io.BufferedIOBase)):
        return False
    return isinstance(file, io.TextIOBase) or getattr(file, "encoding", None) is not None


class Borrowed(io.RawIOBase):
    """The user's file object, which stays open and need only have `write`."""

    def __init__(self, file: IO[Any]) -> None:
        self._file = file
        self._decoder = codecs.getincrementaldecoder("utf-8")() if takes_text(file) else None
        self._position = 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, content: Any) -> int:
        rest = data = bytes(content)
        try:
            if self._decoder is not None:
                self._file.write(self._decoder.decode(data))
            elif isinstance(self._file, io.RawIOBase):  # may take only a part
                while rest:
                    rest = rest[self._file.write(rest) :]
            else:
                self._file.write(data)
        except BrokenPipeError:
            raise
        except (OSError, ValueError) as error:
            raise FileError(f"The file object cannot be written: {error}.") from None
        self._position += len(data)
        return len(data)
