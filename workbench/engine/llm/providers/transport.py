"""The HTTP client under the official ones. Import it only after them: they bring `httpx2`."""

import contextlib
import os
import time
from collections.abc import Iterator
from typing import Any

import httpx2

from workbench.engine.llm.providers.provider import AZURE, OPENAI, Provider

MAX_REPLY_BYTES = 4 << 20
_USUAL_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json",
    "Accept-Encoding": "identity",
}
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


class HttpClient(httpx2.Client):
    """Sends a copy of each request with headers of our own.

    The official clients add headers from the environment, whichever server they talk to. And the
    request that they keep, log and put in their errors never has the key.
    """

    def __init__(self, provider: Provider, timeout: float) -> None:
        # A proxy from the environment could read whatever is not encrypted.
        super().__init__(trust_env=provider.url.startswith("https:") and not provider.is_local)
        self._provider, self._seconds = provider, timeout

    def send(self, request: httpx2.Request, *, stream: bool = False, **_: Any) -> httpx2.Response:
        kept = {name: request.headers[name] for name in _KEPT_HEADERS if name in request.headers}
        copy = httpx2.Request(
            request.method,
            request.url,
            headers=_USUAL_HEADERS | kept | _credentials(self._provider),
            content=request.read(),
            extensions=request.extensions,
        )
        deadline = time.monotonic() + self._seconds
        response = super().send(copy, stream=True, follow_redirects=False)
        response.request, response.next_request = request, None
        response.stream = _BoundedStream(response.stream, deadline)
        if not stream:
            with contextlib.closing(response):
                response.read()
        return response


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
