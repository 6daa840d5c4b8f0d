"""Bringing a log's events, or a table about its cases, to the client."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.errors import LimitError
from workbench.engine.jobs import current_job
from workbench.engine.process.events import Events
from workbench.engine.remote.held import bytes_in
from workbench.engine.remote.logs.events import SpreadEvents
from workbench.engine.tables import coding
from workbench.engine.tables.combinations import unite
from workbench.engine.tables.sources import ArrowSource

# Joining the shares takes this many times their size.
COPIES = 3


def in_case_order(tables: Sequence[pa.Table]) -> pa.Table:
    """The shares' tables, whose first column is the case. Its rows keep their order."""
    table = pa.concat_tables(tables, promote_options="permissive")
    return table.take(np.argsort(coding.encode(table[0], "case").codes, kind="stable"))


def _trimmed(share: Events) -> Events:
    """Without the source's rows that a filter has removed."""
    origin = share.origin
    assert origin.numbers is not None
    used = np.unique(np.concatenate([share.rows, *origin.findings.values()]).astype(np.int64))
    table = origin.table.to_arrow().take(used)
    findings = {check: np.searchsorted(used, rows) for check, rows in origin.findings.items()}
    origin = dataclasses.replace(
        origin, table=ArrowSource(table, table), numbers=origin.numbers[used], findings=findings
    )
    return dataclasses.replace(share, rows=np.searchsorted(used, share.rows), origin=origin)


def fetch_events(spread: SpreadEvents) -> Events:
    trimmed, room = spread.shares.map(_trimmed), current_job().memory_limit // COPIES
    if (size := sum(trimmed.gather(bytes_in))) > room:
        raise LimitError(
            f"The log takes {size / 1e6:,.0f} MB, and there is room here for {room / 1e6:,.0f} MB.",
            hint="Filter it first, as in `log.filter_time(...).to_local()`.",
        )
    return _joined(trimmed.gather(lambda share: share), spread)


def _joined(shares: list[Events], spread: SpreadEvents) -> Events:
    of_shares: list[Any] = [share.origin.numbers for share in shares]
    numbers = np.concatenate(of_shares)
    in_order = np.argsort(numbers)
    table = pa.concat_tables(share.origin.table.to_arrow() for share in shares).take(in_order)
    places = np.empty(len(numbers), np.int32)
    places[in_order] = np.arange(len(numbers))
    rows_of = np.split(places, np.cumsum([*map(len, of_shares)])[:-1])
    found: dict[str, list[np.ndarray]] = {}
    for share, own in zip(shares, rows_of, strict=True):
        for check, rows in share.origin.findings.items():
            found.setdefault(check, []).append(own[rows])
    origin = dataclasses.replace(
        spread.origin,
        table=ArrowSource(table, table),
        numbers=numbers[in_order],
        findings={check: np.sort(np.concatenate(rows)) for check, rows in found.items()},
    )

    cases, case_places = unite([pa.table({"case": share.cases}) for share in shares])
    _, code_places = unite([pa.table({"activity": share.activities}) for share in shares])
    case_of_event = np.concatenate(
        [np.repeat(own, share.lengths) for share, own in zip(shares, case_places, strict=True)]
    )
    order = np.argsort(case_of_event, kind="stable")
    codes = [own[share.codes] for share, own in zip(shares, code_places, strict=True)]
    event_rows = [own[share.rows] for share, own in zip(shares, rows_of, strict=True)]
    ends = np.concatenate([share.ends for share in shares])[order]
    starts = np.concatenate([it.starts for it in shares])[order] if spread.has_starts else ends
    return Events(
        cases[0].combine_chunks(),
        offsets_of(np.bincount(case_of_event)),
        spread.activities,
        np.concatenate(codes)[order].astype(np.int32),
        starts,
        ends,
        np.concatenate(event_rows)[order],
        spread.clock,
        origin,
    )
