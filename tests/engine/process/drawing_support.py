"""Small logs to draw, and reading a picture back."""

import json
from xml.etree import ElementTree

import pandas as pd

from workbench import EventLog

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = [
    "<img src=x onerror=alert(1)> $a$",
    '"]; 0 -> 1 [label="',
    "</text></svg><script>alert(1)</script>",
    "it's &amp; \\N \x01\n{0}",
    "Prüfung 審査 🙂",
    "Start",
    "x" * 3_000,
]


def log_of(traces):
    """Each case takes an hour longer between its events than the one before."""
    zero = pd.Timestamp("2026-01-05")
    rows = [
        (case, activity, zero + pd.Timedelta(hours=step * (case + 1)))
        for case, trace in enumerate(traces)
        for step, activity in enumerate(trace)
    ]
    return EventLog(pd.DataFrame(rows, columns=["case", "activity", "timestamp"]))


def random_traces(random, activities):
    names = [f"step {number}" for number in range(activities)]
    weights = [random.random() ** 3 + 0.01 for _ in names]
    cases = random.randint(1, 25)
    return [random.choices(names, weights, k=random.randint(1, 8)) for _ in range(cases)]


def parts_of(svg):
    """The texts of each activity, by its name, and of each path, by its two ends."""
    parts = {}
    for group in ElementTree.fromstring(svg).iterfind(".//*[@data-choice]"):
        choice = json.loads(group.get("data-choice"))
        key = tuple(choice["path"]) if "path" in choice else choice["activity"]
        parts[key] = [text.text for text in group.iter(f"{SVG}text")]
    return parts
