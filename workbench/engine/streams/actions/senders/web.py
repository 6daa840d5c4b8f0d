"""Webhooks and Slack."""

import contextlib
import json
import logging
import uuid
from collections.abc import Sequence
from http import HTTPStatus

import requests
import urllib3

from workbench.engine.streams.actions.messages import Message
from workbench.engine.streams.actions.outlets import Outlets
from workbench.engine.streams.actions.senders.sender import (
    THREAD_NAME,
    Failures,
    Sender,
    Temporary,
    Throttled,
    Undelivered,
    Unreachable,
)

REPLY_BYTES = 4096
TEMPORARY_STATUSES = {408, 425, 500, 502, 503, 504}

# These log each request's URL, and that of a webhook is its password.
for _name in ("urllib3.connectionpool", "urllib3.connection"):
    logging.getLogger(_name).addFilter(lambda record: record.threadName != THREAD_NAME)


class _Session(requests.Session):
    def get_redirect_target(self, response: requests.Response) -> None:
        """Rows go only where the rule says."""


class WebSender(Sender):
    def __init__(self, outlets: Outlets) -> None:
        self._timeout = outlets.timeout
        self._session = _Session()
        self._latest: Message | None = None
        self._key = ""

    def send(self, messages: Sequence[Message]) -> Failures:
        [message] = messages
        if message is not self._latest:
            self._latest, self._key = message, str(uuid.uuid4())
        body, is_json = message.content.text, message.content.is_json
        if message.action.kind == "slack":
            body, is_json = json.dumps({"text": body}, ensure_ascii=False), True
        headers = {
            "Content-Type": "application/json" if is_json else "text/plain; charset=utf-8",
            "Idempotency-Key": self._key,
        }
        try:
            response = self._session.post(
                message.target, body.encode(), headers=headers, timeout=self._timeout, stream=True
            )
        except requests.Timeout:
            raise Unreachable(f"The server did not answer within {self._timeout:g} s") from None
        except requests.exceptions.SSLError as error:
            raise Undelivered("No secure connection could be made", _first_cause(error)) from None
        except requests.ConnectionError as error:
            raise Unreachable("The server cannot be reached", _first_cause(error)) from None
        except requests.RequestException as error:
            raise Undelivered(f"The request cannot be made ({type(error).__name__})") from None
        with response:
            _check(response, _start_of_reply(response))
        return []

    def disconnect(self) -> None:
        self._session.close()


def _first_cause(error: BaseException) -> BaseException:
    while (cause := error.__cause__ or error.__context__) is not None:
        error = cause
    return error


def _start_of_reply(response: requests.Response) -> str:
    """One read: a short reply leaves the connection fit for reuse, and an endless one is cut."""
    with contextlib.suppress(OSError, urllib3.exceptions.HTTPError):
        return response.raw.read1(REPLY_BYTES, decode_content=True).decode(errors="replace")
    return ""


def _check(response: requests.Response, reply: str) -> None:
    status = response.status_code
    if 200 <= status < 300:
        return
    reason = f"The server answered {status}"
    if status in HTTPStatus:
        reason += f" {HTTPStatus(status).phrase}"
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        pause = response.headers.get("Retry-After", "")
        raise Throttled(reason, float(pause) if pause.isdecimal() else 0)
    if status in TEMPORARY_STATUSES:
        raise Temporary(reason, reply)
    if response.is_redirect:
        raise Undelivered(f"{reason}, and redirects are not followed")
    raise Undelivered(reason, reply)
