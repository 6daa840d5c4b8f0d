"""The actions that a rule can name, and what their arguments must be."""

import email.utils
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from workbench.engine.databases import MASK, masked
from workbench.engine.errors import StreamError, suggest
from workbench.engine.streams.actions.placeholders import PLACEHOLDER, json_shape

SEVERITIES = ("info", "warning", "error", "critical")
DEFAULT_SEVERITY = "warning"


@dataclass(frozen=True, repr=False)
class Argument:
    """`secret` is for a bound value, which reaches its destination and nothing else."""

    value: str
    secret: bool = False

    @property
    def shown(self) -> str:
        return MASK if self.secret else masked(self.value)

    def __repr__(self) -> str:
        return repr(self.shown)


@dataclass(frozen=True, repr=False)
class Action:
    name: str
    arguments: tuple[Argument, ...] = ()

    @property
    def kind(self) -> str:
        """The name, which may be written in any case, as `ACTIONS` has it."""
        return self.name.lower()

    @property
    def has_secret(self) -> bool:
        return any(argument.secret for argument in self.arguments)

    def argument(self, position: int, default: str) -> Argument:
        return self.arguments[position] if position < len(self.arguments) else Argument(default)

    def __repr__(self) -> str:
        return f"{self.kind}({', '.join(map(repr, self.arguments))})"


class Usage(NamedTuple):
    signature: str
    help: str
    fewest: int
    most: int


ACTIONS: Mapping[str, Usage] = {
    "alert": Usage(
        "alert(channel [, severity] [, message])", "Adds an alert and tells subscribers.", 1, 3
    ),
    "log": Usage("log([message])", "Writes a log record.", 0, 1),
    "db_write": Usage("db_write(table [, json])", "Appends the row to a database table.", 1, 2),
    "webhook": Usage("webhook(url [, body])", "Posts the row as JSON, or the body.", 1, 2),
    "slack": Usage("slack(url [, message])", "Posts a message to a Slack webhook.", 1, 2),
    "email": Usage("email(to [, subject [, body]])", "Sends an email.", 1, 3),
    "kafka": Usage("kafka(topic [, body])", "Writes the row as JSON, or the body.", 1, 2),
}


def check_action(action: Action) -> None:
    """Raise `StreamError` for an action that could never work."""
    usage = ACTIONS.get(action.kind)
    if usage is None:
        hint = suggest(action.name, ACTIONS, "actions")
        raise StreamError(f"There is no action named `{action.name}`.", hint=hint)
    hint = f"Write it as `{usage.signature}`."
    if not usage.fewest <= len(action.arguments) <= usage.most:
        expected = f"{usage.fewest} to {usage.most} arguments, not {len(action.arguments)}"
        raise StreamError(f"The action `{action.kind}` takes {expected}.", hint=hint)
    if not all(isinstance(argument.value, str) for argument in action.arguments):
        raise StreamError(f"The arguments of `{action.kind}` must be text.", hint=hint)
    if need := _unmet_need(action):
        description, argument = need
        given = "the bound value" if argument.secret else f"`{argument.shown:.100}`"
        raise StreamError(
            f"The action `{action.kind}` needs {description}, not {given}.", hint=hint
        )


def _unmet_need(action: Action) -> tuple[str, Argument] | None:
    match action.kind, action.arguments:
        case "alert", (_, severity, _) if not _may_be_severity(severity.value):
            return f"one of the severities {', '.join(SEVERITIES)}", severity
        case "webhook" | "slack", (url, *_) if not is_url(url.value, ("http", "https")):
            return "a URL that starts with http:// or https:// and names a host", url
        case "email", (to, *_) if not addresses(to.value):
            return "email addresses with commas between them", to
        case "kafka", (topic, *_) if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", topic.value):
            return "a topic of letters, digits, dots, dashes and underscores", topic
        case "db_write", (table, *_) if not (table.value and table.value.isprintable()):
            return "the name of a table", table
        case "db_write", (_, template) if not isinstance(json_shape(template.value), dict):
            return "a JSON object whose keys are the columns", template
    return None


def _may_be_severity(text: str) -> bool:
    return text.lower() in SEVERITIES or PLACEHOLDER.search(text) is not None


def is_url(text: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(text)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_address and parts.scheme in schemes and text.isprintable()


def addresses(text: str) -> list[str]:
    """The email addresses in a list of them, or none at all if one is malformed."""
    found = [address for _, address in email.utils.getaddresses([text])]
    well_formed = all(re.fullmatch(r"[^@\s]+@[^@\s]+", address) for address in found)
    return found if well_formed and text.isprintable() else []
