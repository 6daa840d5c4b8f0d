"""Which values of case attributes go with some chosen cases, such as the slow ones."""

import math
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from workbench.engine.columns.codes import Codes
from workbench.engine.process.events import Events
from workbench.engine.process.groups import Summary
from workbench.engine.tables import types
from workbench.engine.tables.files.writing.spelling import as_text
from workbench.engine.tables.result import Result

FEWEST_CASES = 5
MOST_PLAIN_VALUES = 8
RANGES = 4


def find_drivers(events: Events, attributes: Mapping[str, Codes], chosen: np.ndarray) -> Result:
    """One row for each value whose cases are chosen more often than the others, surest first."""
    everyone, all_chosen, durations = len(chosen), int(chosen.sum()), events.durations
    parts, tests = [], 0
    for name, coded in attributes.items():
        keys, labels = _groups(coded)
        cases = np.bincount(keys, minlength=len(labels))
        hits = np.bincount(keys[chosen], minlength=len(labels))
        testable = (cases >= FEWEST_CASES) & (everyone - cases >= FEWEST_CASES)
        tests += int(testable.sum())
        kept = np.flatnonzero(testable & (hits * everyone > all_chosen * cases))
        medians = Summary(keys, len(labels), durations).percentile(50)
        parts.append(
            ([name] * len(kept), labels.take(kept), cases[kept], hits[kept], medians[kept])
        )

    names = [name for part in parts for name in part[0]]
    values = pa.chunked_array([part[1] for part in parts], types.STRING)
    cases, hits, medians = (
        np.concatenate([np.empty(0, np.int64), *(part[at] for part in parts)]) for at in (2, 3, 4)
    )
    rate, elsewhere = hits / cases, (all_chosen - hits) / (everyone - cases)
    log_p = _log_tail(hits, cases, all_chosen, everyone)
    table = pa.table(
        {
            "attribute": pa.array(names, types.STRING),
            "value": values,
            "cases": cases,
            "rate": rate,
            "rate_elsewhere": elsewhere,
            "median_duration": events.clock.durations(medians),
            "p_value": np.minimum(np.exp(log_p) * tests, 1),
        }
    )
    return Result(table.take(np.argsort(log_p, kind="stable")))


def _groups(coded: Codes) -> tuple[np.ndarray, pa.Array]:
    """Each case's group, and their names. Numbers and times with many values go in quarters."""
    codes, values = coded
    texts = as_text(values)
    is_ordered = types.is_number(values.type) or pa.types.is_temporal(values.type)
    if is_ordered and len(values) > MOST_PLAIN_VALUES and len(known := codes[codes >= 0]):
        shares = np.arange(1, RANGES + 1) / RANGES
        highs = np.unique(np.quantile(known, shares, method="inverted_cdf"))
        ranges = np.searchsorted(highs, known)
        lows = [known[ranges == at].min() for at in range(len(highs))]
        bounds = zip(texts.take(lows).to_pylist(), texts.take(highs).to_pylist(), strict=True)
        spelt = [low if low == high else f"{low} to {high}" for low, high in bounds]
        texts = pa.array(spelt, types.STRING)
        codes = np.where(codes < 0, -1, np.searchsorted(highs, codes))
    return codes + 1, pa.concat_arrays([pa.nulls(1, types.STRING), texts])


def _log_tail(hits: np.ndarray, cases: np.ndarray, all_hits: int, everyone: int) -> np.ndarray:
    """Fisher's exact test, one-sided: the log of the chance of this many hits or more."""
    log_factorial = np.vectorize(lambda count: math.lgamma(count + 1), otypes=[float])

    def log_choose(count: np.ndarray | int, taken: np.ndarray) -> np.ndarray:
        return log_factorial(count) - log_factorial(taken) - log_factorial(count - taken)

    misses = everyone - all_hits
    first = (
        log_choose(all_hits, hits) + log_choose(misses, cases - hits) - log_choose(everyone, cases)
    )
    # Above the mean, each term is a smaller part of the one before it.
    term, total, count = np.ones(len(hits)), np.ones(len(hits)), hits.astype(float)
    while (term > 1e-12).any():
        term *= (all_hits - count) * (cases - count) / ((count + 1) * (misses - cases + count + 1))
        total += term
        count += 1
    return first + np.log(total)
