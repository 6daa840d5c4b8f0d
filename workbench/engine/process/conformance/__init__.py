"""Conformance of a log with a model. Modules with kernels are imported only when needed."""

from typing import TYPE_CHECKING

import numpy as np

from workbench.engine.process.conformance.blocks import tree_of
from workbench.engine.process.conformance.cases import Cases
from workbench.engine.process.conformance.checker import ConformanceChecker
from workbench.engine.process.conformance.result import Conformance, Method
from workbench.engine.process.conformance.runs import BUDGET, transition_labels, words_of
from workbench.engine.process.models.model import ProcessModel
from workbench.engine.process.traces import Traces

if TYPE_CHECKING:
    from workbench.engine.process.events import Events

__all__ = [
    "BUDGET",
    "Conformance",
    "ConformanceChecker",
    "align",
    "generalisation",
    "precision",
    "replay",
]


def _check(events: Events, model: ProcessModel, name: Method, budget: int) -> Conformance:
    from workbench.engine.process.conformance.methods import prepare

    method, cases = prepare(name, model.net, budget=budget), Cases.of(events)
    runs = method.engine.run(words_of(events.traces, model.net))
    return Conformance(model, name, cases, runs, method.score(cases, runs), events=events)


def align(events: Events, model: ProcessModel, *, budget: int = BUDGET) -> Conformance:
    """Optimal alignments. `budget` bounds the states of a variant's search in a very large net."""
    return _check(events, model, "align", budget)


def replay(events: Events, model: ProcessModel) -> Conformance:
    """Token replay."""
    return _check(events, model, "replay", BUDGET)


def precision(traces: Traces, model: ProcessModel) -> float:
    """The share of the activities enabled after the log's prefixes that the log also takes."""
    from workbench.engine.process.conformance.languages import Language, TreeLanguage
    from workbench.engine.process.conformance.prefixes import precision_of

    language: Language
    if nodes := tree_of(model.net):
        language = TreeLanguage(nodes, transition_labels(model.net))
    else:
        from workbench.engine.process.conformance.net_language import NetLanguage

        language = NetLanguage(model.net)
    return precision_of(language, words_of(traces, model.net), traces.weights)


def generalisation(traces: Traces, model: ProcessModel) -> float:
    """1 - mean(1 / sqrt(firings)) over the transitions. One that never fires counts as once."""
    from workbench.engine.process.conformance.moves import count_steps
    from workbench.engine.process.conformance.token_replay import Replayer

    if not model.net.transitions:
        return 1.0
    runs = Replayer(model.net, budget=BUDGET).run(words_of(traces, model.net))
    _, by_transition = count_steps(runs, traces.weights, len(model.net.transitions))
    return float(1 - np.mean(1 / np.sqrt(np.maximum(by_transition.sum(axis=0), 1))))
