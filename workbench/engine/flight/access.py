"""Addresses and tokens: who may connect, and where a token may be sent."""

import hmac
import ipaddress
import os
import re
import secrets
from pathlib import Path
from typing import NamedTuple

from workbench.engine.errors import RemoteError

TOKEN_VARIABLE = "WORKBENCH_TOKEN"
SHORTEST_TOKEN = 16

_ADDRESS = re.compile(
    r"(?:(?P<scheme>grpc|grpc\+tcp|grpc\+tls)://)?"
    r"(?:(?P<name>[\w.-]+)|\[(?P<ipv6>[0-9a-f:.]+)\]):(?P<port>\d{1,5})/?",
    re.ASCII | re.IGNORECASE,
)

type Pem = str | bytes | os.PathLike[str]


class Address(NamedTuple):
    host: str
    port: int
    tls: bool

    @classmethod
    def parse(cls, text: object, *, tls: bool = False) -> Address:
        """`tls` counts where the text has no scheme.

        >>> str(Address.parse("[::1]:8815"))
        'grpc://[::1]:8815'
        """
        match = _ADDRESS.fullmatch(text) if isinstance(text, str) else None
        if match is None or not 0 < int(match["port"]) < 2**16:
            # It is not quoted, as a token may have been pasted into it.
            hint = 'Write "grpc://127.0.0.1:8815", or "grpc+tls://host:8815" for TLS.'
            raise RemoteError("That is not the address of a server.", hint=hint)
        if match["scheme"]:
            tls = match["scheme"].lower() == "grpc+tls"
        return cls((match["name"] or match["ipv6"]).lower(), int(match["port"]), tls)

    @property
    def is_loopback(self) -> bool:
        """No name but `localhost` counts: what another resolves to can change."""
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"grpc{'+tls' if self.tls else ''}://{host}:{self.port}"


class Token(str):
    """Text that does not show as a cell's value, nor inside a list or a dict."""

    def __repr__(self) -> str:
        return "<token hidden>"

    @classmethod
    def generate(cls) -> Token:
        return cls(secrets.token_urlsafe(32))

    @classmethod
    def checked(cls, text: object) -> Token:
        # gRPC would log, or abort on, a header with anything else in it.
        if not isinstance(text, str) or not re.fullmatch(r"[!-~]{1,1024}", text):
            raise RemoteError("A token is up to 1,024 ASCII characters, without spaces.")
        return cls(text)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Token:
        return cls.checked(_content(path, "token").decode(errors="replace").strip())

    def write(self, path: str | os.PathLike[str]) -> None:
        """To a new file that only its owner can read."""
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except OSError as error:
            raise RemoteError(f"`{path}` cannot be written: {error.strerror}.") from None
        with os.fdopen(descriptor, "w") as file:
            file.write(f"{self}\n")

    @property
    def header(self) -> tuple[bytes, bytes]:
        return b"authorization", f"Bearer {self}".encode()

    def is_in(self, header: str) -> bool:
        scheme, _, given = header.partition(" ")
        matches = hmac.compare_digest(given.encode(), self.encode())
        return matches and scheme.lower() == "bearer"


def server_token(token: str | None, file: str | os.PathLike[str] | None) -> Token:
    """The one given, the one in `file`, or a new one, which is then written there."""
    if token is not None and file is not None:
        raise RemoteError("Give `token` or `token_file`, not both.")
    if file is not None and not Path(file).exists():
        Token.generate().write(file)
    if file is not None:
        token = Token.read(file)
    chosen = Token.generate() if token is None else Token.checked(token)
    if len(chosen) < SHORTEST_TOKEN:
        message = f"A server's token needs at least {SHORTEST_TOKEN} characters."
        raise RemoteError(message, hint="Leave it out to have one generated.")
    return chosen


def client_token(token: str | None, file: str | os.PathLike[str] | None) -> Token:
    if token is not None and file is not None:
        raise RemoteError("Give `token` or `token_file`, not both.")
    if file is not None:
        return Token.read(file)
    if token is None and not (token := os.environ.get(TOKEN_VARIABLE)):
        hint = f"Give `token=` or `token_file=`, or set {TOKEN_VARIABLE}."
        raise RemoteError("The server's token is missing.", hint=hint)
    return Token.checked(token)


def read_pem(given: Pem, what: str) -> bytes:
    """A certificate or a key, given as it is or by its file."""
    if isinstance(given, str) and "-----" in given:
        given = given.encode()
    content = given if isinstance(given, bytes) else _content(given, what)
    if b"-----BEGIN" not in content:
        raise RemoteError(f"The {what} is not in PEM format.")
    return content


def _content(path: str | os.PathLike[str], what: str) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except (OSError, TypeError, ValueError) as error:
        # The path is not quoted, as the secret itself may have been given in its place.
        reason = getattr(error, "strerror", "That is not a path")
        raise RemoteError(f"The file with the {what} cannot be read. {reason}.") from None
