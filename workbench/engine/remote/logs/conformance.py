"""Conformance of a log on a cluster. The workers share its variants, so each is explained once."""

import functools
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.jobs import as_job
from workbench.engine.process.conformance.cases import Cases
from workbench.engine.process.conformance.methods import prepare
from workbench.engine.process.conformance.result import Conformance, Method
from workbench.engine.process.conformance.runs import Rows, Runs, words_of
from workbench.engine.process.events import Events
from workbench.engine.process.models.model import ProcessModel
from workbench.engine.process.models.net import PetriNet
from workbench.engine.remote.held import Held
from workbench.engine.remote.logs.events import SpreadEvents
from workbench.engine.remote.logs.fetching import in_case_order

# Each task sets up its searches afresh, so there are few. An interrupt lands between them.
TASKS_A_THREAD, FEWEST_EVENTS_A_TASK = 2, 1_000


def _times(share: Events, variants: int) -> np.ndarray:
    times = np.zeros(variants)
    times[share.variant_numbers - 1] = Cases.of(share).times
    return times


def _cases(share: Events) -> pa.Table:
    variant = share.variant_numbers[share.variant_of_case] - 1
    return pa.table({"case": share.cases, "variant": variant})


class _SpreadCases:
    """Stands in for `Cases`. What has a value for each case is fetched only on demand."""

    def __init__(self, events: SpreadEvents) -> None:
        traces = events.traces
        self._events, self.clock = events, events.clock
        self.variants, self.weights = Rows(traces.codes, traces.offsets), traces.weights
        self.activities = traces.activities

    @functools.cached_property
    @as_job
    def times(self) -> np.ndarray:
        return self._events.numbered().shares.reduce(_times, np.add.reduce, len(self.variants))

    @functools.cached_property
    @as_job
    def _table(self) -> pa.Table:
        return in_case_order(self._events.numbered().shares.gather(_cases)).combine_chunks()

    @property
    def ids(self) -> pa.Array:
        return self._table["case"].combine_chunks()

    @property
    def variant_of_case(self) -> np.ndarray:
        return self._table["variant"].to_numpy()


def _explain(words: Rows, net: PetriNet, name: Method, budget: int) -> Runs:
    return prepare(name, net, budget=budget).engine.run(words)


def check(events: Any, model: ProcessModel, name: Method, budget: int) -> Conformance:
    method, cluster = prepare(name, model.net, budget=budget), events.shares.cluster
    cases: Any = _SpreadCases(events)
    words = words_of(events.traces, model.net)
    size = len(words.values) // (TASKS_A_THREAD * cluster.capacity().threads) + 1
    chunks = list(words.chunks(max(size, FEWEST_EVENTS_A_TASK)))
    stage = "Aligning" if name == "align" else "Replaying"
    runs = Runs.joined(
        Held.of(cluster, stage, chunks).gather(_explain, model.net, name, budget) if chunks else []
    )
    return Conformance(model, name, cases, runs, method.score(cases, runs), events=events)
