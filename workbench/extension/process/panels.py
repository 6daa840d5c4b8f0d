"""The words around the picture: the header, what stands out, and the facts of a choice."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workbench.engine.process.clock import Clock
from workbench.engine.process.conformance.deviations import sentence
from workbench.engine.process.drawing.graph import Figures
from workbench.engine.process.drawing.maps import Map, path_name
from workbench.engine.process.drawing.painting import ABSENT, TIMES
from workbench.engine.process.drawing.scene import Choice
from workbench.engine.process.drawing.text import brief_duration
from workbench.engine.process.log.log import EventLog
from workbench.engine.process.models.model import ProcessModel
from workbench.extension.process.choices import describe
from workbench.extension.process.study import Study

if TYPE_CHECKING:
    from workbench.engine.process.conformance.result import Conformance

MOST_BOTTLENECKS, MOST_DIFFERENCES, MOST_DEVIATIONS = 5, 8, 30
# Sorting mends this, so it needs nobody's attention.
HARMLESS = ("out of order",)

type Screen = dict[str, Any]


def size(log: EventLog) -> str:
    return log.summary().partition(";")[0]


def header(log: EventLog) -> Screen:
    """The columns, and the findings of the quality report with rows set aside first."""
    columns = {
        role: names if isinstance(names, str) else " + ".join(names)
        for role, names in log.columns.items()
    }
    findings = [
        {**row, "aside": row["effect"].startswith("Set aside")}
        for row in log.quality().to_list()
        if row["rows"] and row["check"] not in HARMLESS
    ]
    return {"columns": columns, "findings": sorted(findings, key=lambda row: not row["aside"])}


def bottlenecks(map: Map, clock: Clock) -> list[Screen]:
    """The paths on which most time is lost, whether or not the slider shows them."""
    (graph,) = map.graphs
    totals = {path: figures.total for path, figures in graph.paths.items() if figures.total > 0}
    worst = sorted(totals, key=lambda path: -totals[path])[:MOST_BOTTLENECKS]
    waiting = sum(totals.values())
    return [
        {
            "text": path_name(path),
            "note": f"{totals[path] / waiting:.0%} of waiting, median "
            + brief_duration(graph.paths[path].median, clock),
            "share": totals[path] / waiting,
            "choice": {"path": list(path)},
        }
        for path in worst
    ]


def differences(map: Map, names: Sequence[str]) -> list[Screen]:
    """The activities and paths whose share of cases differs most between two cohorts."""
    parts: list[tuple[Choice, list[Figures]]] = [
        ({"activity": name}, [graph.activities.get(name, ABSENT) for graph in map.graphs])
        for name in map.activities
    ]
    parts += [
        ({"path": list(path)}, [graph.paths.get(path, ABSENT) for graph in map.graphs])
        for path in map.paths(100)
    ]
    entries: list[Screen] = []
    for choice, figures in parts:
        first, second = (
            it.cases / max(graph.cases, 1) for it, graph in zip(figures, map.graphs, strict=True)
        )
        if first != second:
            note = f"{first:.0%} of {names[0]}, {second:.0%} of {names[1]}"
            share = abs(second - first)
            entries.append(
                {"text": describe(choice), "note": note, "share": share, "choice": choice}
            )
    return sorted(entries, key=lambda entry: -entry["share"])[:MOST_DIFFERENCES]


def _deviations(conformance: Conformance, clock: Clock) -> list[Screen]:
    cases = max(conformance.case_count, 1)
    return [
        {
            "text": sentence(row, clock),
            "share": row["cases"] / cases,
            "choice": {"deviation": [row["activity"], row["kind"]]},
        }
        for row in conformance.deviations.to_list()
    ]


def fit(conformance: Conformance, clock: Clock, activities: Sequence[str]) -> Screen:
    """How well the log fits, its commonest deviations, and the activities that the model lacks."""
    known = set(conformance.model.activities)
    by = "alignments" if conformance.method == "align" else "token replay"
    fitness = "not known" if conformance.unfinished else f"{conformance.fitness:.3f}"
    return {
        "headline": conformance.summary(top=0)[0],
        "fitness": f"Fitness {fitness}, by {by}",
        "deviations": _deviations(conformance, clock)[:MOST_DEVIATIONS],
        "lacking": [name for name in activities if name not in known],
    }


def _facts(figures: Figures, cases: int, clock: Clock, timing: str) -> dict[str, str]:
    share = figures.cases / max(cases, 1)
    facts = {"Events": f"{figures.events:,}", "Cases": f"{figures.cases:,} ({share:.0%})"}
    for name in TIMES:
        if not math.isnan(ticks := getattr(figures, name)):
            facts[f"{name.capitalize()} {timing}"] = brief_duration(ticks, clock)
    return facts


def on_map(choice: Choice, map: Map, clock: Clock) -> list[dict[str, str]] | None:
    """The facts of an activity or a path in each cohort. None if the map has no such thing."""
    if "activity" in choice:
        timing, found = "service", [it.activities.get(choice["activity"]) for it in map.graphs]
    else:
        timing, found = "waiting", [it.paths.get(tuple(choice["path"])) for it in map.graphs]
    if not any(found):
        return None
    return [
        _facts(figures or ABSENT, graph.cases, clock, timing)
        for figures, graph in zip(found, map.graphs, strict=True)
    ]


def on_model(
    choice: Choice, model: ProcessModel, conformance: Conformance | None, clock: Clock
) -> list[Screen] | None:
    """The deviations that a choice takes in. None if it has nothing to do with the model."""
    activity, kind = choice.get("deviation") or (choice["activity"], None)
    listed = [
        entry
        for entry in ([] if conformance is None else _deviations(conformance, clock))
        if activity in (None, entry["choice"]["deviation"][0])
        and kind in (None, entry["choice"]["deviation"][1])
    ]
    is_known = listed or (kind is None and activity in model.activities)
    return listed[:MOST_DEVIATIONS] if is_known else None


def variant_number(study: Study, steps: list[str]) -> int | None:
    traces = study.log.traces
    codes = {name: code for code, name in enumerate(traces.activities)}
    matches = np.flatnonzero(np.diff(traces.offsets) == len(steps))
    for step, name in enumerate(steps):
        matches = matches[traces.codes[traces.offsets[matches] + step] == codes.get(name, -1)]
    return int(matches[0]) if len(matches) else None


def case_number(study: Study, case: str) -> int | None:
    (number,) = study.log.events.case_numbers(pa.array([case]))
    return None if number < 0 else int(number)
