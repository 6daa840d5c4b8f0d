"""The one spelling of a server's address, by which its token is found."""

from typing import Any
from urllib.parse import urlsplit

from workbench.engine.errors import ModelError


def server_address(url: Any) -> str:
    """
    >>> server_address("HTTP://Models:8501/")
    'http://models:8501'
    """
    try:
        parts = urlsplit(url if isinstance(url, str) else "")
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web:
        raise ModelError('`url` must be the address of a server, like "http://localhost:8501".')
    if "@" in url or parts.query or parts.fragment:
        message = "`url` cannot hold a password or a query, as it is shown and stored."
        raise ModelError(message, hint="Give the secret as `token=`.")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"
