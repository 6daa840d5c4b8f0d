"""A log for other tools."""

import os

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.jobs import as_job
from workbench.engine.process.events import Events
from workbench.engine.process.loading.ordering import sort_cases
from workbench.engine.process.loading.tables import is_xes
from workbench.engine.process.log.base import LogBase, decoded, free_name
from workbench.engine.process.xes.writing import write_xes
from workbench.engine.tables.files.paths import local_path
from workbench.engine.tables.files.writing.spelling import as_text
from workbench.engine.tables.result import Result


class Exporting(LogBase):
    @as_job
    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the events as `.xes` or `.xes.gz`, or in any format that a result is written in."""
        if not is_xes(path):
            Result(self.to_arrow()).export(path)
            return
        table, offsets = self._standard_table(), self.events.offsets
        if self.events.has_starts:
            table, offsets = _with_lifecycles(table, self.events)
        write_xes(local_path(path), table, offsets)

    @as_job
    def to_pm4py(self) -> pd.DataFrame:
        """A sorted DataFrame with the names and types that pm4py expects: text keys, UTC times."""
        self.events.clock.require_times("pm4py")
        frame = Result(self._standard_table()).to_pandas()
        for name in {"time:timestamp", "start_timestamp"} & set(frame):
            times = frame[name].dt
            frame[name] = times.tz_convert("UTC") if times.tz else times.tz_localize("UTC")
        return frame

    def _standard_table(self) -> pa.Table:
        events, resource = self.events, self.events.origin.columns.resource
        case_of_event = events.case_of_event
        columns = {
            "case:concept:name": as_text(events.cases).take(case_of_event),
            "concept:name": as_text(events.activities).take(events.codes),
        }
        if events.clock.timed:
            columns["time:timestamp"] = events.clock.instants(events.ends)
        if events.has_starts:
            columns["start_timestamp"] = events.clock.instants(events.starts)
        for name in sorted(events.origin.attributes, key=lambda name: name != resource):
            values = events.attribute(name)
            if name == resource and not name.startswith("org:"):
                name = "org:resource"
            elif name.startswith("case:"):
                coded = self._case_attribute(name)
                if coded is None:
                    name = name.replace(":", "_", 1)
                else:
                    values = decoded(coded).take(case_of_event)
            columns[free_name(name, columns)] = values
        return pa.table(columns)


def _with_lifecycles(table: pa.Table, events: Events) -> tuple[pa.Table, np.ndarray]:
    """Two rows for each event that takes time, which its instance number pairs again."""
    copies = 1 + (events.starts != events.ends)
    event_of_row = np.repeat(np.arange(len(events)), copies)
    is_start = np.append(event_of_row[1:] == event_of_row[:-1], False)
    offsets = offsets_of(events.count_in_cases(copies))
    order = np.arange(len(event_of_row), dtype=np.int32)
    ticks = np.where(is_start, events.starts[event_of_row], events.ends[event_of_row])
    ticks = sort_cases(offsets, order, ticks)
    added = {
        "time:timestamp": events.clock.instants(ticks),
        "lifecycle:transition": pa.array(["complete", "start"], pa.large_string()).take(
            is_start[order].astype(np.int8)
        ),
        "concept:instance": as_text(pa.array(event_of_row[order])),
    }
    rows = table.drop_columns(["time:timestamp", "start_timestamp"]).take(event_of_row[order])
    kept = {free_name(name, added): rows[name] for name in rows.column_names}
    return pa.table(kept | added), offsets
