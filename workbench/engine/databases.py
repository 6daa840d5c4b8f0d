"""The addresses of SQLite and PostgreSQL databases, and connections that keep passwords private."""

import importlib
import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from workbench.engine.extras import import_extra

MASK = "***"
POSTGRESQL_SCHEMES = ("postgresql://", "postgres://")
SQLITE_SCHEME = "sqlite:///"

# Up to the last `@`, as a password may have been pasted in without being escaped.
_PASSWORDS = (re.compile(r"([?&]\w*password=)([^&]*)"), re.compile(r"(://[^:/]*:)(.*)(?=@)", re.S))
# To the closing quote, or without quotes to the next space.
_URL_IN_TEXT = re.compile(r"""(?<=(["'`]))[\w+]{1,30}://(?:(?!\1).)*|://\S*""")


def is_postgresql(address: str | os.PathLike[str]) -> bool:
    return os.fspath(address).startswith(POSTGRESQL_SCHEMES)


def is_url(address: object) -> bool:
    return isinstance(address, str) and address.startswith((*POSTGRESQL_SCHEMES, SQLITE_SCHEME))


def sqlite_path(address: str | os.PathLike[str]) -> Path:
    """The file that a path or a `sqlite:///` URL names."""
    return Path(os.fspath(address).removeprefix(SQLITE_SCHEME)).expanduser().absolute()


def masked(url: str) -> str:
    """
    >>> masked("postgresql://ann:p@ss@localhost/shop?sslpassword=x")
    'postgresql://ann:***@localhost/shop?sslpassword=***'
    """
    for pattern in _PASSWORDS:
        url = pattern.sub(rf"\1{MASK}", url)
    return url


def starred(text: str) -> str:
    """A text with a star for each character of its URLs' passwords, so that nothing moves.

    >>> starred('FOR r IN "postgres://ann:pw@db/shop" FILTER r.id == @id')
    'FOR r IN "postgres://ann:**@db/shop" FILTER r.id == @id'
    """

    def star(url: re.Match[str]) -> str:
        hidden = url[0]
        for pattern in _PASSWORDS:
            hidden = pattern.sub(lambda match: match[1] + "*" * len(match[2]), hidden)
        return hidden

    return _URL_IN_TEXT.sub(star, text)


def passwords(url: str) -> set[str]:
    """The passwords in a URL, in each form in which a driver might quote them."""
    found = {match[2] for pattern in _PASSWORDS for match in pattern.finditer(url)}
    # A driver cuts an unescaped password at these signs, and reports a piece as a host or port.
    pieces = {piece for password in found for piece in re.split(r"[@/:?#]", password)}
    return (found | pieces | set(map(unquote, found))) - {""}


def without(secrets: Iterable[str], text: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def quoted(name: str) -> str:
    """A table's or column's name in SQL."""
    return '"' + name.replace('"', '""') + '"'


def sqlite_driver() -> Any:
    """Not `sqlite3`: in some builds of Python it fails to load once Arrow has been imported."""
    return importlib.import_module("adbc_driver_sqlite.dbapi")


def connect_sqlite(path: Path, *, timeout: float) -> Any:
    """An ADBC connection that waits `timeout` seconds for a lock. Changes need a `commit`."""
    connection = sqlite_driver().connect(path.as_uri())
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA busy_timeout = {math.ceil(timeout * 1000)}")
    return connection


def postgresql_driver() -> Any:
    return import_extra("adbc_driver_postgresql.dbapi", extra="databases", purpose="PostgreSQL")


def connect_postgresql(url: str, *, timeout: float) -> Any:
    """An ADBC connection that commits each statement, and gives up on one after `timeout` seconds.

    The driver's errors may quote the URL: pass their text through `without(passwords(url), ...)`.
    """
    milliseconds = math.ceil(timeout * 1000)
    limits = {"connect_timeout": math.ceil(timeout), "tcp_user_timeout": milliseconds}
    for name, value in limits.items():
        if f"{name}=" not in url:
            url += f"{'&' if '?' in url else '?'}{name}={value}"
    connection = postgresql_driver().connect(url, autocommit=True)
    try:
        with connection.cursor() as cursor:
            cursor.execute(f"SET statement_timeout = {milliseconds}")
            cursor.execute("SET client_min_messages = error")  # notices would go to stderr
    except BaseException:
        connection.close()
        raise
    return connection
