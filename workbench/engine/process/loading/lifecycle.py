"""Pairing the start and complete rows of an activity into one event."""

import dataclasses
from collections.abc import Collection

import numpy as np

from workbench.engine.columns.codes import encode_integers
from workbench.engine.columns.kernels import kernel
from workbench.engine.errors import ProcessError
from workbench.engine.parts import Parts
from workbench.engine.process.events import Events
from workbench.engine.process.loading.columns import Columns
from workbench.engine.tables import coding

COMPLETE, START, ABORT, OTHER = range(4)
# A word that is not here, such as a sub-status, marks an event of its own.
KINDS = {
    **dict.fromkeys(("start", "started", "begin"), START),
    **dict.fromkeys(("complete", "completed", "end", "ended", "finish", "finished"), COMPLETE),
    **dict.fromkeys(("ate_abort", "pi_abort", "abort_activity", "abort_case"), ABORT),
    **dict.fromkeys(("schedule", "assign", "reassign", "suspend", "resume", "withdraw"), OTHER),
    **dict.fromkeys(("autoskip", "manualskip"), OTHER),
}


@kernel("void(int64[::1], int32[::1], uint8[::1], int32[::1], int32[::1], int32[::1], int32[::1])")
def _pair(
    offsets: np.ndarray,
    keys: np.ndarray,
    kinds: np.ndarray,
    oldest: np.ndarray,
    newest: np.ndarray,
    next_open: np.ndarray,
    partners: np.ndarray,
) -> None:
    """Each key has a queue of open starts. An entry from an earlier case counts as empty."""
    for case in range(len(offsets) - 1):
        first = offsets[case]
        for event in range(first, offsets[case + 1]):
            key = keys[event]
            if kinds[event] == START:
                if oldest[key] < first:
                    oldest[key] = event
                else:
                    next_open[newest[key]] = event
                newest[key] = event
            elif kinds[event] != OTHER and oldest[key] >= first:
                start = oldest[key]
                oldest[key] = next_open[start]
                partners[event], partners[start] = start, event


def _spellings(events: Events) -> tuple[np.ndarray, list[str]]:
    """The word of each of the origin's rows, and the words."""
    name = events.origin.columns.lifecycle
    assert name is not None
    codes, words = coding.encode(events.origin.column(name), name)
    return codes, [str(word).strip().lower() for word in words.to_pylist()]


def _kinds(events: Events) -> np.ndarray:
    codes, words = _spellings(events)
    return np.array([KINDS.get(word, COMPLETE) for word in words], np.uint8)[codes[events.rows]]


def check_words(shares: Parts[Events], columns: Columns) -> None:
    def has_known_word(events: Events) -> bool:
        return not KINDS.keys().isdisjoint(_spellings(events)[1])

    if not any(shares.gather(has_known_word)) and any(shares.gather(len)):
        name = columns.lifecycle
        message = f"The lifecycle column `{name}` has neither `start` nor `complete`."
        hint = f"To tell events apart by it, add it to the activity: `activity=[..., {name!r}]`."
        raise ProcessError(message, hint=hint)


def started_activities(events: Events) -> set[str]:
    return {events.labels[code] for code in np.unique(events.codes[_kinds(events) == START])}


def pair_lifecycles(events: Events, started_elsewhere: Collection[str] = ()) -> Events:
    """One event for each pair, at the place of its end. A start without an end stays an event.

    `started_elsewhere` are activities that have starts in other shares of the log.
    """
    kinds = _kinds(events)
    if not started_elsewhere and (kinds == COMPLETE).all():
        return events

    partners = _partners(events, kinds)
    is_paired = partners >= 0
    closes = is_paired & (kinds != START)
    kept = closes | (~is_paired & (kinds <= START))
    was_started = np.array([label in started_elsewhere for label in events.labels], bool)
    was_started[events.codes[kinds == START]] = True
    findings = events.origin.findings
    findings["other lifecycle steps"] = events.rows[~kept & ~is_paired]
    findings["unpaired starts"] = events.rows[~is_paired & (kinds == START)]
    findings["unpaired ends"] = events.rows[
        ~is_paired & (kinds == COMPLETE) & was_started[events.codes]
    ]
    if closes.any():
        starts = np.where(closes, events.starts[partners], events.starts)
        events = dataclasses.replace(events, starts=starts)
    return events.keep_events(kept)


def _partners(events: Events, kinds: np.ndarray) -> np.ndarray:
    """Pairs go by instance where that is given, and those left over first in, first out."""
    partners = np.full(len(events), -1, np.int32)
    if not len(events):
        return partners
    # Of a start and an end at one instant, the start is first, whichever row came first.
    order = _ends_after_tied_starts(events, kinds)
    rounds = [events.codes]
    if (name := events.origin.columns.instance) is not None:
        instances = events.coded(name).codes.astype(np.int64) << 32 | events.codes
        _, keys = encode_integers(len(events), lambda _, start, stop: instances[start:stop])
        rounds.insert(0, keys.astype(np.int32))
    for keys in rounds:
        unpaired = np.where(partners < 0, kinds[order], OTHER).astype(np.uint8)
        oldest, newest = np.full((2, keys.max() + 1), -1, np.int32)
        next_open = np.full_like(partners, -1)
        _pair(events.offsets, keys[order], unpaired, oldest, newest, next_open, partners)
    in_place = np.empty_like(partners)
    in_place[order] = np.where(partners < 0, -1, order[partners])
    return in_place


def _ends_after_tied_starts(events: Events, kinds: np.ndarray) -> np.ndarray:
    if not events.clock.timed:
        return np.arange(len(events), dtype=np.int32)
    is_new_instant = np.ones(len(events), bool)
    is_new_instant[1:] = events.ends[1:] != events.ends[:-1]
    is_new_instant[events.firsts] = True
    ranks = 2 * np.cumsum(is_new_instant) + (kinds != START)
    return np.argsort(ranks, kind="stable").astype(np.int32)
