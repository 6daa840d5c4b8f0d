"""Where a stream's actions deliver."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass

from workbench.engine import databases
from workbench.engine.errors import StreamError
from workbench.engine.streams.actions.definitions import addresses, is_url

_SECRET_WORDS = ("password", "secret", "key", "token", "jaas", "oauthbearer.config")


@dataclass(frozen=True, kw_only=True, repr=False)
class Outlets:
    """The database, mail server and Kafka cluster of a stream's actions, and their patience.

    `database` is a SQLite file or a `postgresql://` URL. `smtp` is a URL such as
    `smtp://user:password@host:587`, and `sender` the address that mail comes from. `kafka` is
    `host:port`, or librdkafka's settings. An attempt may take `timeout` seconds; it is repeated up
    to `retries` times, first after `backoff` seconds and then after twice as long each time.

    >>> Outlets(database="postgresql://ann:hunter2@localhost/shop")
    Outlets(database='postgresql://ann:***@localhost/shop', timeout=10, retries=3, backoff=0.5)
    """

    database: str | os.PathLike[str] = "workbench.sqlite"
    smtp: str | None = None
    sender: str | None = None
    kafka: str | Mapping[str, object] | None = None
    timeout: float = 10
    retries: int = 3
    backoff: float = 0.5

    def __post_init__(self) -> None:
        _require(_is_database(self.database), "database", "a SQLite file or a postgresql:// URL")
        if self.smtp is not None:
            is_server = isinstance(self.smtp, str) and is_url(self.smtp, ("smtp", "smtps"))
            _require(is_server, "smtp", "a URL like smtp://user:password@host:587 or smtps://host")
        if self.smtp is not None or self.sender is not None:
            is_address = isinstance(self.sender, str) and len(addresses(self.sender)) == 1
            _require(is_address, "sender", "the one address that mail comes from")
        is_cluster = isinstance(self.kafka, (str, Mapping, type(None)))
        _require(is_cluster, "kafka", "`host:port` or a dict of settings")
        _require(_is_seconds(self.timeout) and self.timeout > 0, "timeout", "a positive number")
        _require(_is_seconds(self.backoff), "backoff", "a number of seconds")
        _require(isinstance(self.retries, int) and self.retries >= 0, "retries", "0, 1, 2, ...")

    @property
    def kafka_settings(self) -> dict[str, object]:
        if isinstance(self.kafka, str):
            return {"bootstrap.servers": self.kafka}
        return dict(self.kafka or {})

    def conceal(self, text: str) -> str:
        """The text without the passwords and keys of these outlets."""
        secrets = databases.passwords(os.fspath(self.database))
        secrets |= databases.passwords(self.smtp or "")
        for name, value in self.kafka_settings.items():
            if value and any(word in name for word in _SECRET_WORDS):
                secrets.add(str(value))
        return databases.without(secrets, text)

    def __repr__(self) -> str:
        kafka = {
            name: value if name == "bootstrap.servers" else databases.MASK
            for name, value in self.kafka_settings.items()
        }
        shown = {
            "database": databases.masked(os.fspath(self.database)),
            "smtp": self.smtp and databases.masked(self.smtp),
            "sender": self.sender,
            "kafka": kafka or None,
            "timeout": self.timeout,
            "retries": self.retries,
            "backoff": self.backoff,
        }
        options = (f"{name}={value!r}" for name, value in shown.items() if value is not None)
        return f"Outlets({', '.join(options)})"


def _require(holds: bool, option: str, description: str) -> None:
    """The value is left out of the message, as it may hold a password."""
    if not holds:
        raise StreamError(f"The outlets' `{option}` must be {description}.")


def _is_seconds(value: object) -> bool:
    return isinstance(value, (int, float)) and math.isfinite(value) and value >= 0


def _is_database(address: object) -> bool:
    if isinstance(address, os.PathLike):
        return True
    if not isinstance(address, str) or not address or "password=" in address.partition("?")[0]:
        return False
    schemes = (*databases.POSTGRESQL_SCHEMES, databases.SQLITE_SCHEME)
    return "://" not in address or address.startswith(schemes)
