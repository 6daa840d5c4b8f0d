"""The HTTP client under the official ones. Import it only after them: they bring `httpx2`."""

import os
import time
from collections.abc import Iterator
from typing import Any

import httpx2

from workbench.engine.llm.providers.provider import AZURE, OPENAI, Provider

MAX_REPLY_BYTES = 4 << 20
_KEPT_HEADERS = ("user-agent", "anthropic-version")
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class _BoundedStream(httpx2.SyncByteStream):
    """The client's time-out is for each read, which a reply that trickles in would never meet."""

    def __init__(self, stream: Any, deadline: float) -> None:
        self._stream, self._deadline = stream, deadline

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._stream:
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                raise httpx2.ReadError(f"the reply is larger than {MAX_REPLY_BYTES >> 20} MiB")
            if time.monotonic() > self._deadline:
                raise httpx2.ReadTimeout("the reply is too slow")
            yield chunk

    def close(self) -> None:
        self._stream.close()


def http_client(provider: Provider, timeout: float) -> httpx2.Client:
    def set_headers(request: httpx2.Request) -> None:
        # The official clients add headers from the environment, whichever server they talk to.
        kept = {name: request.headers[name] for name in _KEPT_HEADERS if name in request.headers}
        usual = {
            "Host": request.url.netloc.decode(),
            "Content-Type": "application/json",
            "Content-Length": str(len(request.read())),
            "Accept": "application/json",
            "Accept-Encoding": "identity",
        }
        request.headers = httpx2.Headers(usual | kept | _credentials(provider))
        request.extensions["deadline"] = time.monotonic() + timeout

    def bound(response: httpx2.Response) -> None:
        response.stream = _BoundedStream(response.stream, response.request.extensions["deadline"])

    return httpx2.Client(
        event_hooks={"request": [set_headers], "response": [bound]},
        follow_redirects=False,
        # A proxy from the environment could read whatever is not encrypted.
        trust_env=provider.url.startswith("https:") and not provider.is_local,
    )


def _credentials(provider: Provider) -> dict[str, str]:
    if not provider.key:
        return {}
    if provider.name == AZURE:
        return {"api-key": provider.key}
    headers = {"Authorization": f"Bearer {provider.key}"}
    if provider.name == OPENAI and provider.is_official:
        for header, variable in _OPENAI_ACCOUNT.items():
            if os.environ.get(variable):
                headers[header] = os.environ[variable]
    return headers
