"""Events as an XES file. Each step joins whole columns of text."""

import contextlib
import gzip
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import FileError
from workbench.engine.jobs import current_job
from workbench.engine.tables import types
from workbench.engine.tables.files.writing.spelling import as_text, concatenated, join
from workbench.engine.tables.files.writing.targets import replacing

EVENTS_A_BATCH = 1 << 15
HEADER = """<?xml version="1.0" encoding="UTF-8"?>
<log xes.version="1.0" xmlns="http://www.xes-standard.org/">
  <extension name="Concept" prefix="concept" uri="http://www.xes-standard.org/concept.xesext"/>
  <extension name="Time" prefix="time" uri="http://www.xes-standard.org/time.xesext"/>
  <extension name="Organizational" prefix="org" uri="http://www.xes-standard.org/org.xesext"/>
  <extension name="Lifecycle" prefix="lifecycle" uri="http://www.xes-standard.org/lifecycle.xesext"/>
  <classifier name="Activity" keys="concept:name"/>
"""
_ESCAPES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "\t": "#9", "\n": "#10", "\r": "#13"}
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"


def write_xes(path: Path, table: pa.Table, offsets: np.ndarray) -> None:
    """`table` has XES's names, with `case:` before a trace's. `offsets` cuts it into traces."""
    with replacing(path) as file, contextlib.ExitStack() as stack:
        if path.suffix.lower() == ".gz":
            file = stack.enter_context(gzip.GzipFile("", "wb", 3, file, mtime=0))  # type: ignore[arg-type]
        file.write(HEADER.encode())
        for text in _batches(table, offsets):
            file.write(text)
        file.write(b"</log>\n")


def _batches(table: pa.Table, offsets: np.ndarray) -> Iterator[pa.Buffer]:
    is_boundary = np.zeros(len(table) + 1, bool)
    is_boundary[offsets] = True
    for start in range(0, len(table), EVENTS_A_BATCH):
        current_job().report("Writing XES", start / len(table))
        batch = table.slice(start, EVENTS_A_BATCH).combine_chunks().to_batches()[0]
        columns = dict(zip(batch.column_names, batch.columns, strict=True))
        of_traces = {name[5:]: columns.pop(name) for name in list(columns) if name[:5] == "case:"}
        boundaries = is_boundary[start : start + len(batch) + 1]
        opening = join("  <trace>\n", *_elements(of_traces, "    "))
        events = join(
            pc.if_else(boundaries[:-1], opening, ""),
            "    <event>\n",
            *_elements(columns, "      "),
            "    </event>\n",
            pc.if_else(boundaries[1:], "  </trace>\n", "").cast(types.STRING),
        )
        yield concatenated(events)


def _elements(columns: Mapping[str, pa.Array], indent: str) -> Iterator[pa.Array]:
    for name, values in columns.items():
        if values.type == types.DATE:
            values = values.cast(types.NAIVE_TIMESTAMP)
        element, texts = _element_for(values.type), as_text(values)
        if element == "date":
            texts = pc.replace_substring(texts, " ", "T")
        key = _escaped(pa.array([name], types.STRING), name)[0].as_py()
        opening = f'{indent}<{element} key="{key}" value="'
        yield join(opening, _escaped(texts, name), '"/>\n').fill_null("")


def _element_for(type: pa.DataType) -> str:
    if types.is_number(type):
        return "int" if types.is_integer(type) else "float"
    return {"bool": "boolean", "timestamp": "date"}.get(types.kind_of(type), "string")


def _escaped(texts: pa.Array, name: str) -> pa.Array:
    if not pc.any(pc.match_substring_regex(texts, rf'[&<>"\t\n\r]|{_NOT_IN_XML}')).as_py():
        return texts
    if len(wrong := texts.filter(pc.match_substring_regex(texts, _NOT_IN_XML))):
        example = f"{wrong[0].as_py()!r:.60}"
        raise FileError(f"XML cannot hold the control character in {example}, in `{name}`.")
    for character, reference in _ESCAPES.items():
        texts = pc.replace_substring(texts, character, f"&{reference};")
    return texts
