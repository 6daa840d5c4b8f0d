"""Filling a template for many rows at once, in the spelling that exported files use."""

import functools
import re
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.streams.actions.placeholders import PLACEHOLDER, is_json
from workbench.engine.tables import types
from workbench.engine.tables.files.writing import batches
from workbench.engine.tables.files.writing.spelling import as_json, as_objects, as_text, join

BOUNDS = (("window_start", "window_end"), ("match_start", "match_end"))

type Spelling = Callable[[pa.Array], pa.Array]


class Values:
    """What placeholders stand for in some output rows of one rule."""

    def __init__(self, rule: str, rows: pa.Table) -> None:
        self.count = rows.num_rows
        self.columns = dict(zip(rows.column_names, batches.normalised(rows), strict=True))
        self._rule = rule

    @functools.cached_property
    def objects(self) -> pa.Array:
        """Each row as JSON."""
        return as_objects(list(self.columns), list(self.columns.values()))

    def text(self, template: str) -> list[str]:
        return self._fill(template, _plain, _plain)

    def slack(self, template: str) -> list[str]:
        """Links and mentions work in the template, but not in the values."""
        return self._fill(template, _for_slack, _for_slack)

    def body(self, template: str) -> list[str]:
        """In JSON, a value is escaped inside quotes and is a JSON value outside them."""
        if not is_json(template):
            return self.text(template)
        return self._fill(template, as_json, _inside_json_string)

    def _fill(self, template: str, bare: Spelling, in_quotes: Spelling) -> list[str]:
        parts: list[pa.Array | str] = []
        is_quoted = False
        for position, piece in enumerate(PLACEHOLDER.split(template)):
            if position % 2:
                parts.append(self._spell(piece, in_quotes if is_quoted else bare))
            else:
                parts.append(piece)
                is_quoted ^= re.sub(r"\\.", "", piece).count('"') % 2 == 1
        if all(isinstance(part, str) for part in parts):
            return [template] * self.count
        return join(*parts).to_pylist()

    def _spell(self, name: str, spelling: Spelling) -> pa.Array | str:
        if name in self.columns:
            return spelling(self.columns[name])
        if name == "json_payload":
            return self.objects if spelling is as_json else spelling(self.objects)
        if name == "rule":
            return spelling(pa.repeat(pa.scalar(self._rule, types.STRING), self.count))
        if name == "window_duration":
            return self._durations()
        return f"${{{name}}}"

    def _durations(self) -> pa.Array:
        """The seconds of each row's window or match, which are spelt alike everywhere."""
        for names in BOUNDS:
            bounds = [self.columns[name] for name in names if name in self.columns]
            if len(bounds) == 2 and all(types.is_timestamp(bound.type) for bound in bounds):
                lengths = pc.subtract(bounds[1], bounds[0])
                ticks = lengths.cast(types.INTEGER).cast(types.FLOAT, safe=False)
                seconds = pc.divide(ticks, 1e9 if lengths.type.unit == "ns" else 1e6)
                return pc.replace_substring_regex(_plain(seconds), r"\.0$", "")
        return pa.repeat(pa.scalar("null", types.STRING), self.count)


def _plain(values: pa.Array) -> pa.Array:
    texts = as_text(values)
    if types.is_timestamp(values.type):
        texts = pc.replace_substring(texts, " ", "T")
    return texts.fill_null("null")


def _inside_json_string(values: pa.Array) -> pa.Array:
    return pc.utf8_slice_codeunits(as_json(_plain(values)), 1, -1)


def _for_slack(values: pa.Array) -> pa.Array:
    texts = _plain(values)
    for sign, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        texts = pc.replace_substring(texts, sign, entity)
    return texts
