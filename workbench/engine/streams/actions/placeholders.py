"""The `${name}` marks in an action's arguments, and whether the text around them is JSON."""

import json
import re

PLACEHOLDER = re.compile(r"\$\{([^{}]*)\}")
ROW = "${json_payload}"


def json_shape(template: str) -> object:
    """The template read as JSON with 0 for each placeholder, or None if it is not JSON."""
    try:
        return json.loads(PLACEHOLDER.sub("0", template.replace(ROW, "{}")))
    except ValueError, RecursionError:
        return None


def is_json(template: str) -> bool:
    """
    >>> is_json('{"user": ${user}}'), is_json("[urgent] ${user}"), is_json("${user}")
    (True, False, False)
    """
    opens_object = re.match(r'\s*\{\s*("|\$\{)', template) is not None
    return opens_object or isinstance(json_shape(template), (dict, list, str))
