"""From a path, a folder or a glob to the files that it stands for."""

import glob
import os
import re
import stat
import time
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from workbench.engine.databases import masked
from workbench.engine.errors import FileError, suggest
from workbench.engine.tables.files.formats import split_name

# Some file systems keep times to two seconds, so a second write within them may leave no trace.
SETTLING_NS = 2_000_000_000
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_WILDCARD = re.compile(r"[*?[]")


class Stamp(NamedTuple):
    """What changes when a file does."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int


class File(NamedTuple):
    """`partition` holds the `key=value` folders between the path asked for and the file."""

    path: Path
    stamp: Stamp
    partition: tuple[tuple[str, str | None], ...]

    def __str__(self) -> str:
        here = Path.cwd()
        return f"`{self.path.relative_to(here) if self.path.is_relative_to(here) else self.path}`"

    @property
    def is_settled(self) -> bool:
        """Whether the next write is sure to change the stamp."""
        now = time.time_ns()
        times = (self.stamp.modified_ns, self.stamp.changed_ns)
        return all(abs(now - moment) > SETTLING_NS for moment in times)


def local_path(given: object) -> Path:
    """A user's path with `~` expanded. URLs are refused."""
    if not isinstance(given, (str, os.PathLike)):
        raise FileError(f"A path must be text or a Path, not {type(given).__name__}.")
    text = os.fsdecode(given)
    if _URL.match(text):
        raise FileError(
            f"`{masked(text):.200}` is a URL, and only local files can be used.",
            hint="Copy the file to this machine, and give its path. The URL of a database starts"
            " with `postgresql://` or `sqlite:///`.",
        )
    if not text or "\0" in text:
        raise FileError(f"{text!r:.200} is not a path.")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises on Excel's `~$` files)


def find_files(path: Path, *, any_name: bool) -> tuple[File, ...]:
    """The files, sorted. Without `any_name`, a folder gives only those of known formats."""
    try:
        root, pattern = _split_pattern(path)
        matches = _matches(root, pattern) if pattern else [root]
        found: set[Path] = set()
        for match in matches:
            found.update(_walk(match, any_name) if match.is_dir() else [match])
        files = tuple(describe(file, root) for file in sorted(found))
    except FileNotFoundError as error:
        missing = Path(error.filename)
        siblings = [entry.name for entry in missing.parent.glob("*")]
        hint = suggest(missing.name, siblings)
        raise FileError(f"There is no file `{missing}`.", hint=hint) from None
    except OSError as error:
        raise FileError(f"`{error.filename}` cannot be read: {error.strerror}.") from None
    if not files:
        problem = "No file matches" if pattern else "There are no data files in"
        raise FileError(f"{problem} `{path}`.")
    return files


def _split_pattern(path: Path) -> tuple[Path, str]:
    """The start of a path that is meant as it is written, and the pattern after it."""
    for at, part in enumerate(path.parts):
        if _WILDCARD.search(part) and not Path(*path.parts[: at + 1]).exists():
            return Path(*path.parts[:at]), str(Path(*path.parts[at:]))
    return path, ""


def _matches(root: Path, pattern: str) -> Iterator[Path]:
    asks_for_hidden = any(_is_hidden(part) for part in Path(pattern).parts)
    for match in glob.iglob(pattern, root_dir=root, recursive=True):  # noqa: PTH207 (skips dots)
        if asks_for_hidden or not any(map(_is_hidden, Path(match).parts)):
            yield root / match


def _is_hidden(name: str) -> bool:
    """Dot files, Excel's lock files, and what Spark and Arrow leave beside their data."""
    bookkeeping = ("_SUCCESS", "_metadata", "_common_metadata", "_temporary", "_delta_log")
    return name.startswith((".", "~$", "_started_", "_committed_", "__MACOSX", *bookkeeping))


def _walk(folder: Path, any_name: bool) -> Iterator[Path]:
    if (folder / "_delta_log").is_dir():
        raise FileError(
            f"`{folder}` is a Delta table, whose files also hold its deleted rows.",
            hint="Load it with the deltalake package, and query that.",
        )
    for entry in folder.iterdir():
        if _is_hidden(entry.name):
            continue
        if entry.is_dir():
            if not folder.resolve().is_relative_to(entry.resolve()):  # a link back up never ends
                yield from _walk(entry, any_name)
        elif any_name or (any(split_name(entry)) and entry.stem.lower() != "readme"):
            yield entry


def describe(path: Path, root: Path) -> File:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise FileError(f"`{path}` is a pipe or a device.", hint="Save its content to a file.")
    stamp = Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    folders = (part.partition("=") for part in path.parts[len(root.parts) : -1])
    partition = tuple(
        (key, None if value == NULL_PARTITION else urllib.parse.unquote(value))
        for key, sign, value in folders
        if key and sign
    )
    return File(path, stamp, partition)
