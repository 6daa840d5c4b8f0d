"""What the providers' replies and errors mean."""

import contextlib
import email.utils
import enum
import json
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from workbench.engine.llm.providers.provider import Provider

QUOTED_CHARACTERS = 300
_PASSING_STATUSES = (408, 409, 429)
_QUESTION_STATUSES = (400, 413, 422)
_CUT_SHORT = "The answer was cut short. Raise `max_tokens`, or the server's context size."
_HINTS = {
    401: "Check `key=`. A key in the environment goes only to its provider's own address.",
    403: "Check that the key may use this model.",
    404: "Check `model=` and `url=`.",
}


class Reply(NamedTuple):
    text: str
    model: str


class Scope(enum.Enum):
    QUESTION = "other questions may still be answered"
    MOMENT = "a later try may work"
    CALL = "no question will be answered"


@dataclass(frozen=True)
class Failure:
    """A value and not an exception, so that nothing of the request is ever chained to it."""

    reason: str
    scope: Scope = Scope.QUESTION
    retry_after: float | None = None
    hint: str = ""


def quote(text: object, provider: Provider) -> str:
    """A server's words on one short line. The key goes first, so that no half of it stays."""
    printable = "".join(each if each.isprintable() else " " for each in str(text))
    line = " ".join(provider.hide_key(printable).split())
    return line if len(line) <= QUOTED_CHARACTERS else f"{line[:QUOTED_CHARACTERS]}…"


def read_reply(content: bytes, provider: Provider, *, is_message: bool) -> Reply | Failure:
    """`is_message` tells Anthropic's format from OpenAI's."""
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        body = json.loads(content)
        text = _message_text(body, provider) if is_message else _completion_text(body, provider)
        if isinstance(text, Failure):
            return text
        if isinstance(text, str):
            model = body.get("model")
            named = quote(model, provider) if isinstance(model, str) else ""
            return Reply(text, named or provider.model or provider.name)
    return Failure(f"The reply is not in the format of {provider.name}.")


def _completion_text(body: Any, provider: Provider) -> Any:
    choice = body["choices"][0]
    if choice.get("finish_reason") == "content_filter":
        return Failure("The provider's content filter withheld the answer.")
    if choice.get("finish_reason") == "length":
        return Failure(_CUT_SHORT)
    if refusal := choice["message"].get("refusal"):
        return Failure(f"The model refused: {quote(refusal, provider)}")
    return choice["message"]["content"]


def _message_text(body: Any, provider: Provider) -> Any:
    stop_reason = body["stop_reason"]
    if stop_reason == "refusal":
        return Failure("The model refused.")
    if stop_reason in ("max_tokens", "model_context_window_exceeded"):
        return Failure(_CUT_SHORT)
    if stop_reason != "end_turn":
        return Failure(f"The model stopped early: {quote(stop_reason, provider)}.")
    return "".join(block["text"] for block in body["content"] if block["type"] == "text")


def read_error(status: int, headers: Mapping[str, str], text: str, provider: Provider) -> Failure:
    reason = f"The server answered {status}"
    if status < 400:
        hint = "Redirects are not followed. Give the final address as `url=`."
        return Failure(f"{reason}.", Scope.CALL, hint=hint)
    if status in (401, 403):  # these messages quote parts of the key
        return Failure(f"{reason}: access is denied.", Scope.CALL, hint=_HINTS[status])
    code = None
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        error = json.loads(text)["error"]
        text, code = (
            (error, None) if isinstance(error, str) else (error["message"], error.get("code"))
        )
    reason += f": {quote(text, provider)}" if text else "."
    if status in _QUESTION_STATUSES:
        return Failure(reason)
    if (status in _PASSING_STATUSES or status >= 500) and code != "insufficient_quota":
        return Failure(reason, Scope.MOMENT, retry_after(headers))
    return Failure(reason, Scope.CALL, hint=_HINTS.get(status, ""))


def retry_after(headers: Mapping[str, str]) -> float | None:
    """
    >>> retry_after({"retry-after": "2"}), retry_after({"retry-after-ms": "50"}), retry_after({})
    (2.0, 0.05, None)
    """
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            if not math.isnan(amount := float(headers[name])):
                return max(amount / per_second, 0.0)
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        moment = email.utils.parsedate_to_datetime(headers["retry-after"])
        return max(moment.timestamp() - time.time(), 0.0)
    return None
