"""Which column is the case, which the activity, and so on."""

import enum
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from workbench.engine.errors import ProcessError, suggest


class Guess(enum.Enum):
    GUESS = "guess"

    def __repr__(self) -> str:
        return "<guessed>"


GUESS = Guess.GUESS

# The usual names of each role, in lower case and without punctuation, likeliest first.
USUAL_NAMES = {
    "case": "caseconceptname case caseid casekey casenumber traceid trace processinstanceid",
    "activity": "conceptname activity activityname activityen event eventname eventtype task"
    " taskname step action",
    "timestamp": "timetimestamp timestamp completetimestamp endtimestamp completetime endtime"
    " completedat eventtime eventtimestamp time datetime complete end enddate date",
    "start": "starttimestamp starttime startedat",
    "resource": "orgresource resource resourceid user userid performer employee agent orggroup",
    "lifecycle": "lifecycletransition lifecycle lifecycleid transition",
    "instance": "conceptinstance activityinstance activityinstanceid instanceid",
}


class Columns(NamedTuple):
    """The case and the activity may each be made of several columns."""

    case: tuple[str, ...]
    activity: tuple[str, ...]
    timestamp: str | None
    start: str | None
    resource: str | None
    lifecycle: str | None
    instance: str | None
    order: str | None

    @property
    def has_lifecycles(self) -> bool:
        return self.lifecycle is not None and self.lifecycle not in self.activity


def _bare(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def find_columns(names: Sequence[str], given: Mapping[str, Any]) -> Columns:
    """`given` has a name, None or GUESS for each role.

    >>> given = dict.fromkeys(USUAL_NAMES, GUESS) | {"order": None}
    >>> find_columns(["Case ID", "Activity", "Complete Timestamp"], given)[:4]
    (('Case ID',), ('Activity',), 'Complete Timestamp', None)
    """
    chosen = {
        role: _named(role, value, names) for role, value in given.items() if value is not GUESS
    }
    free = {_bare(name): name for name in reversed(names)}
    for name in (name for taken in chosen.values() for name in taken):
        free.pop(_bare(name), None)
    for role, usual in USUAL_NAMES.items():
        if role not in chosen:
            found = [name for name in usual.split() if name in free][:1]
            chosen[role] = tuple(free.pop(name) for name in found)
    if given["start"] is GUESS:
        # Beside `timestamp`, a `start_date` is more likely that of a contract than of the event.
        ending = re.sub(r"^(end|complete)", "start", _bare("".join(chosen["timestamp"])))
        if not chosen["start"] and ending in free:
            chosen["start"] = (free[ending],)
        if given["timestamp"] is GUESS and not chosen["timestamp"]:
            chosen["timestamp"], chosen["start"] = chosen["start"], ()

    for role in ("case", "activity", "timestamp"):
        if not chosen[role] and (role != "timestamp" or given[role] is GUESS):
            hint = f"Name it: `wb.EventLog(source, {role}=...)`."
            if role == "timestamp":
                hint += " With `timestamp=None`, the events keep the order of their rows."
            message = f"No column has a usual name for the {role}."
            raise ProcessError(message, hint=f"{hint} {suggest('', names, 'columns')}")
    case, activity = chosen.pop("case"), chosen.pop("activity")
    return Columns(case, activity, **{role: next(iter(it), None) for role, it in chosen.items()})


def _named(role: str, value: Any, names: Sequence[str]) -> tuple[str, ...]:
    if value is None:
        return ()
    several = role in ("case", "activity") and isinstance(value, list | tuple)
    wanted = tuple(map(str, value if several else [value]))
    for name in wanted:
        if name not in names:
            message = f"There is no column `{name}`, which `{role}=` names."
            raise ProcessError(message, hint=suggest(name, names, "columns"))
    return wanted
