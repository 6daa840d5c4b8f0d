"""The names that people give to the two ends of an edge."""

from collections.abc import Sequence

USUAL_ENDS = (
    ("source", "target"),
    ("_from", "_to"),
    ("from", "to"),
    ("src", "dst"),
    ("source", "destination"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("parent", "child"),
)


def usual_ends(names: Sequence[str]) -> list[tuple[str, str]]:
    """The pairs of columns that may hold the ends, the likeliest first.

    >>> usual_ends(["Dest", "miles", "Origin"])
    [('Origin', 'Dest')]
    """
    by_lower_case = {name.lower(): name for name in reversed(names)}
    return [
        (by_lower_case[tail], by_lower_case[head])
        for tail, head in USUAL_ENDS
        if tail in by_lower_case and head in by_lower_case
    ]
