"""The tables that list a registry's models and their health."""

from collections.abc import Callable, Iterable, Sequence

import pyarrow as pa

from workbench.engine.serving.health import Tally
from workbench.engine.serving.index import Entry
from workbench.engine.tables.types import FLOAT, INTEGER, STRING, TIMESTAMP

type Report = Callable[[Sequence[Entry], Sequence[Tally]], pa.Table]


def listing(entries: Sequence[Entry], tallies: Sequence[Tally]) -> pa.Table:
    return pa.table(
        _keys(entries)
        | {
            "algorithm": pa.array([entry.algorithm for entry in entries], STRING),
            "task": pa.array([entry.task for entry in entries], STRING),
            "features": pa.array([len(entry.features) for entry in entries], INTEGER),
            "created": _instants(entry.created for entry in entries),
            "last_used": _instants(tally.last_used for tally in tallies),
            "description": pa.array([entry.description for entry in entries], STRING),
        }
    )


def health(entries: Sequence[Entry], tallies: Sequence[Tally]) -> pa.Table:
    types = dict.fromkeys(("requests", "errors", "rows"), INTEGER)
    types |= dict.fromkeys(("mean_ms", "p99_ms"), FLOAT)
    figures = {name: pa.array([getattr(it, name) for it in tallies], types[name]) for name in types}
    last_used = _instants(tally.last_used for tally in tallies)
    return pa.table(_keys(entries) | figures | {"last_used": last_used})


def _keys(entries: Sequence[Entry]) -> dict[str, pa.Array]:
    versions = [entry.version for entry in entries]
    are_numbers = all(isinstance(version, int) for version in versions)
    column = pa.array(versions, INTEGER) if are_numbers else pa.array(map(str, versions), STRING)
    return {"name": pa.array([entry.name for entry in entries], STRING), "version": column}


def _instants(seconds: Iterable[float | None]) -> pa.Array:
    return pa.array([None if it is None else round(it * 1e6) for it in seconds], TIMESTAMP)
