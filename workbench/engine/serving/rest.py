"""JSON over HTTP to one server, whose token stays out of every message."""

import json
import re
import time
from typing import Any

import requests
import urllib3

from workbench.engine.databases import without
from workbench.engine.errors import ModelError
from workbench.engine.jobs import current_job
from workbench.engine.serving.addresses import server_address
from workbench.engine.serving.backend import Unavailable

LARGEST_REPLY = 2**28
BAD_REQUEST = 400


class _Session(requests.Session):
    def get_redirect_target(self, response: requests.Response) -> None:
        """Rows and tokens go only to the server that was named."""


class Server:
    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        if token is not None and not (isinstance(token, str) and re.fullmatch(r"[!-~]+", token)):
            raise ModelError("`token` must be ASCII text without spaces or line breaks.")
        if not isinstance(timeout, int | float) or not 0 < timeout <= 86_400:
            raise ModelError(f"`timeout` must be seconds, up to a day's, not {timeout!r}.")
        self.url, self.timeout = server_address(url), timeout
        self._token = token
        self._session = _Session()

    def tokens(self) -> dict[str, str]:
        return {} if self._token is None else {self.url: self._token}

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token is not None:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def ask(self, path: str, body: Any = None) -> dict[str, Any]:
        """GET, or POST if there is a body."""
        status, content = self._exchange(path, body)
        try:
            reply = json.loads(content)
        except ValueError, RecursionError:
            reply = None
        if status == 200 and isinstance(reply, dict) and "error" not in reply:
            return reply
        if status == 200 and not isinstance(reply, dict):
            raise self.nonsense("it is no JSON object")
        message = f"`{self.url}` answered with the status {status}."
        if isinstance(reply, dict) and "error" in reply:
            message += f" It says: {self.scrubbed(reply['error']):.400}"
        hint = "Check the `token`." if status in (401, 403) else ""
        # Only a bad request can be the fault of some rows.
        raise (ModelError if status == BAD_REQUEST else Unavailable)(message, hint=hint)

    def scrubbed(self, said: Any) -> str:
        return without(filter(None, [self._token]), str(said))

    def nonsense(self, why: str) -> Unavailable:
        return Unavailable(self.scrubbed(f"The answer of `{self.url}` cannot be used: {why}."))

    def _exchange(self, path: str, body: Any) -> tuple[int, bytes]:
        deadline = time.monotonic() + self.timeout
        try:
            with self._session.request(
                "GET" if body is None else "POST",
                self.url + path,
                # TensorFlow Serving takes NaN, which `json=` would refuse.
                data=None if body is None else json.dumps(body, separators=(",", ":")).encode(),
                headers={"Content-Type": "application/json"},
                auth=self._authorise,
                timeout=self.timeout,
                stream=True,
            ) as response:
                return response.status_code, self._read(response, deadline)
        except requests.Timeout, urllib3.exceptions.TimeoutError, TimeoutError:
            message = f"`{self.url}` did not answer within {self.timeout:g} s."
            raise Unavailable(message, hint="`timeout=` allows more.") from None
        except requests.exceptions.SSLError:
            raise Unavailable(f"No secure connection to `{self.url}` could be made.") from None
        except OSError, urllib3.exceptions.HTTPError:
            hint = "Is it running, and is this its REST port?"
            raise Unavailable(f"`{self.url}` cannot be reached, or hung up.", hint=hint) from None

    def _read(self, response: requests.Response, deadline: float) -> bytes:
        content, job = bytearray(), current_job()
        while part := response.raw.read1(2**20, decode_content=True):
            content += part
            job.check()
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(content) > LARGEST_REPLY:
                raise self.nonsense(f"it is longer than {LARGEST_REPLY >> 20} MiB")
        return bytes(content)
