"""What could stand at the cursor in a rule. It reads patterns, as AQL's suggestions do."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from workbench.engine.streams.actions.definitions import ACTIONS, SEVERITIES
from workbench.engine.streams.epl import keywords
from workbench.engine.streams.epl.sql_logic import function_names
from workbench.extension import suggestions
from workbench.extension.stream import inputs
from workbench.extension.stream.options import OPTIONS
from workbench.extension.stream.vocabulary import Vocabulary
from workbench.extension.suggestions import WORD, Suggestion, starting

OPERATORS = ("AND", "OR", "NOT", "IN", "BETWEEN", "LIKE", "IS NULL", "IS NOT NULL")
CONSTANTS = ("NOT", "NULL", "TRUE", "FALSE", "CASE WHEN")
UNITS = ("MILLISECONDS", "SECONDS", "MINUTES", "HOURS", "DAYS")

_NAME = rf'(?:{WORD}|"[^"\n]+")'
_QUOTED_OR_COMMENT = re.compile(r"""(?P<string>'[^']*')|(?P<name>"[^"\n]*")|--.*""")
_CLAUSES = "|".join(clause.replace(" ", r"\s+") for clause in keywords.CLAUSES if clause != "NAME")
# NAME is a common field, so only capitals count as the clause.
_LANDMARK = re.compile(rf'"[^"\n]*"|(?<![\w.@])(?P<clause>(?i:{_CLAUSES})|NAME)\b|[()\[\],;]')
_FROM = re.compile(rf"\bFROM\s+({_NAME})", re.I)
_STEP = re.compile(rf"({_NAME})\s*:")
_ALIAS = re.compile(rf"\bAS\s+(?!(?:{_CLAUSES})\b)({_NAME})", re.I)
_RULE = re.compile(rf"\b(?:(?i:CREATE\s+RULE)|NAME)\s+({_NAME})")

# These end at the cursor.
_TYPED = re.compile(rf"(?P<path>(?:{_NAME}\.)*)(?P<typed>\w*)\Z")
_COMPARED = re.compile(rf"({_NAME})\s*(?:==?|!=|<>|(?:NOT\s+)?IN\s*\((?:\s*''\s*,)*)\s*\Z", re.I)
_AFTER_VALUE = re.compile(
    r"""(?:[\w)\]}'"]|(?:SELECT|,)\s*\*)(?<!\bAND)(?<!\bOR)(?<!\bNOT)(?<!\bLIKE)(?<!\bBETWEEN)"""
    r"(?<!\bWHEN)(?<!\bTHEN)(?<!\bELSE)(?<!\bDISTINCT)(?<!\bSTRICT)(?<!\bAFTER)\s*\Z",
    re.I,
)
_AFTER_NUMBER = re.compile(r"(?<![\w.])[\d.]+\s+\Z")

type Candidates = dict[str, Iterable[str]]


def suggest(before: str, after: str, variables: Mapping[str, Any]) -> tuple[str, list[Suggestion]]:
    """`before` starts just after `%%epl`. Gives the text being completed, and its replacements."""
    line, in_rule, rule = before.partition("\n")
    if not in_rule:
        return _in_line(line, after, variables)
    if "--" in _QUOTED_OR_COMMENT.sub(_keep_comments, rule).rpartition("\n")[2]:
        return "", []
    rule, after = _plain(rule), _plain(after)
    own = rule.rpartition(";")[2] + after.partition(";")[0]
    events = _vocabulary(line, own, variables)
    if rule.count("'") % 2:
        rule, _, typed = rule.rpartition("'")
        compared = _COMPARED.search(rule)
        values = events.values(compared[1].strip('"')) if compared else ()
        return typed, [(value.replace("'", "''"), "text") for value in starting(typed, values)]
    if (binds := suggestions.binds(rule, variables)) is not None:
        return binds

    is_quoting = rule.count('"') % 2
    rule, _, quoted = rule.rpartition('"') if is_quoting else (rule, "", "")
    match = _TYPED.search(rule)
    assert match  # it matches the empty text
    typed = quoted if is_quoting else match["typed"]
    fragment = f'{match["path"]}"{quoted}' if is_quoting else match[0]
    steps = [name.strip('"') for name in _STEP.findall(own)]
    if path := [name.strip('"') for name in re.findall(_NAME, match["path"])]:
        is_step = path[0] in steps or re.fullmatch(r"s\d+", path[0])
        fields = starting(typed, events.fields(path[1:] if is_step else path))
        return fragment, [(match["path"] + _quote(name), "property") for name in fields]
    candidates = _candidates(rule[: match.start()], own, steps, events, variables)
    return fragment, [
        (name if kind in ("keyword", "function") else _quote(name), kind)
        for kind, names in candidates.items()
        for name in starting(typed, dict.fromkeys(names))
    ]


def _in_line(line: str, after: str, variables: Mapping[str, Any]) -> tuple[str, list[Suggestion]]:
    *earlier, typed = line.split(" ")
    previous = earlier[-1] if earlier else ""
    names: Iterable[str]
    if typed.startswith("-"):
        names, kind = OPTIONS, "param"
    elif previous in ("--time", "--type"):
        events = _vocabulary(" ".join(earlier[:-1]), _plain(after), variables)
        names, kind = map(_quote, events.fields([])), "property"
    elif previous in ("-o", "--unit"):
        names, kind = ("s", "ms", "us", "ns") if previous == "--unit" else (), "keyword"
    else:
        names, kind = inputs.input_names(variables), "class"
    return typed, [(name, kind) for name in starting(typed, names)]


def _candidates(
    before: str, rule: str, steps: Sequence[str], events: Vocabulary, variables: Mapping[str, Any]
) -> Candidates:
    clause, text, depth = _place(before)
    is_after_value = bool(_AFTER_VALUE.search(text)) or text.strip() == "*"
    following = () if depth else keywords.CLAUSES[1:]
    if _AFTER_NUMBER.search(text) and clause in ("WINDOW", "WITHIN", "TOLERANCE", "WATERMARK"):
        return {"keyword": ("EVENTS",) if "COUNT" in text.upper() else UNITS}
    match clause:
        case "":
            return {"keyword": keywords.CLAUSES}
        case "SELECT" | "WHERE" | "HAVING" | "CONDITION" if is_after_value:
            naming = ("AS",) if clause == "SELECT" and not depth else ()
            is_naming = re.search(r"\bAS\s+\Z", text, re.I)
            return {} if is_naming else {"keyword": (*naming, *following, *OPERATORS)}
        case "SELECT" | "WHERE" | "HAVING" | "CONDITION":
            hidden = keywords.AGGREGATES if clause == "WHERE" else ()
            return {
                "instance": [*steps, *(_ALIAS.findall(rule) if clause == "HAVING" else ())],
                "property": events.fields([]),
                "function": (name for name in function_names() if name not in hidden),
                "keyword": CONSTANTS,
            }
        case "PATTERN" if depth and (is_after_value or text.rstrip().endswith(("+", "*", "?"))):
            return {"keyword": ("WHERE", "OR")}
        case "PATTERN" if depth or re.search(r"\bAFTER\s+\Z", text, re.I):
            return {"class": events.event_types(), "keyword": ("ANY", "NOT")}
        case "CREATE RULE" if len(text.split()) == 1:
            return {"keyword": ("AS",)}
        case "ON MATCH ALERT":
            return {
                "keyword": SEVERITIES if text.rstrip().endswith("=") else ("severity", *following)
            }
    if is_after_value or depth:
        return {"keyword": following}
    by_clause: dict[str, Candidates] = {
        "FROM": {
            "class": [*_RULE.findall(before.rpartition(";")[0]), *inputs.input_names(variables)]
        },
        "GROUP BY": {"property": events.fields([])},
        "WINDOW": {"keyword": keywords.WINDOWS},
        "PATTERN": {"keyword": keywords.PATTERNS},
        "ACTION": {"function": ACTIONS},
        "AFTER MATCH SKIP": {"keyword": ("PAST LAST", "TO NEXT")},
    }
    return by_clause.get(clause, {})


def _place(before: str) -> tuple[str, str, int]:
    """The clause that the text ends in, what it holds so far, and how many brackets are open.

    A step's condition counts as the clause "CONDITION".
    """
    clause, start, depth = "", 0, 0
    condition: tuple[int, int] | None = None  # where it starts, and at what depth
    for mark in _LANDMARK.finditer(before):
        word = " ".join(mark[0].upper().split())
        if word == ";":
            clause, start, depth, condition = "", mark.end(), 0, None
        elif mark["clause"] and not depth:
            clause, start = word, mark.end()
        depth = max(0, depth + (word in ("(", "[")) - (word in (")", "]")))
        if condition and (depth < condition[1] or (word == "," and depth == condition[1])):
            condition = None
        elif not condition and clause == "PATTERN" and depth and word in ("WHERE", "["):
            condition = mark.end(), depth
    if condition:
        return "CONDITION", before[condition[0] :], depth
    return clause, before[start:], depth


def _vocabulary(line: str, rule: str, variables: Mapping[str, Any]) -> Vocabulary:
    return Vocabulary(line, [name.strip('"') for name in _FROM.findall(rule)], variables)


def _keep_comments(match: re.Match[str]) -> str:
    return " " if match["string"] or match["name"] else match[0]


def _plain(text: str) -> str:
    """Without comments, and with nothing in its strings."""
    return _QUOTED_OR_COMMENT.sub(lambda it: "''" if it["string"] else it["name"] or " ", text)


def _quote(name: str) -> str:
    return name if re.fullmatch(_NAME, name) else '"' + name.replace('"', '""') + '"'
