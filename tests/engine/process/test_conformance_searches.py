"""Every search against plain definitions and pm4py, on random and awkward models."""

import dataclasses
from random import Random

import numpy as np
import pytest

from tests.engine.process.conformance_support import (
    checked_costs,
    least_cost,
    net_of,
    plain_precision,
    play,
    random_net,
    random_tree,
    with_noise,
)
from workbench.engine.errors import Cancelled, LimitError, ProcessError
from workbench.engine.jobs import Job
from workbench.engine.process import conformance
from workbench.engine.process.conformance import prefixes
from workbench.engine.process.conformance.alignments import Aligner
from workbench.engine.process.conformance.blocks import tree_of
from workbench.engine.process.conformance.graph_search import GraphSearch
from workbench.engine.process.conformance.marking_search import MarkingSearch
from workbench.engine.process.conformance.markings import as_arrays
from workbench.engine.process.conformance.net_language import NetLanguage
from workbench.engine.process.conformance.reachability import explore
from workbench.engine.process.conformance.runs import BUDGET, transition_labels, words_of
from workbench.engine.process.conformance.token_replay import MISSING, REMAINING, Replayer
from workbench.engine.process.conformance.tree_search import TreeSearch
from workbench.engine.process.models.model import ProcessModel
from workbench.engine.process.models.tree import Block, Leaf
from workbench.engine.process.traces import Traces


def tree_and_log(random, labels, cases=8):
    tree = random_tree(random, labels)
    log = [with_noise(random, play(random, tree), labels)[:12] for _ in range(cases)]
    return ProcessModel.from_tree(tree).net, [*log, []]


def example(kind, seed):
    random = Random(seed)
    if kind == "tree":
        return tree_and_log(random, list("abcdefg")[: random.randint(1, 7)])
    if kind == "repeated labels":
        return tree_and_log(random, random.choices("abcd", k=6))
    return random_net(random), [random.choices("aabbccd?", k=length % 6) for length in range(12)]


def searches(net):
    labels, graph, nodes = transition_labels(net), explore(net, limit=BUDGET), tree_of(net)
    yield GraphSearch(graph, graph.final, labels)
    yield MarkingSearch(as_arrays(net), budget=20_000)
    if nodes and (on_tree := TreeSearch.of(nodes, labels)):
        yield on_tree


def replay_fits(net, traces):
    replayer = Replayer(net, budget=BUDGET)
    tokens, _ = replayer.count_tokens(replayer.run(words_of(traces, net)), traces.weights)
    return (tokens[MISSING] + tokens[REMAINING] == 0).tolist()


@pytest.mark.parametrize("kind", ["tree", "repeated labels", "any net"])
def test_every_search_is_valid_and_optimal_and_replay_agrees(kind):
    for seed in range(100):
        net, log = example(kind, seed)
        traces = Traces.of(log)
        expected = [least_cost(net, traces.names(number)) for number in range(len(traces))]
        for search in searches(net):
            assert checked_costs(net, traces, search.align(words_of(traces, net))) == expected
        assert replay_fits(net, traces) == [cost == 0 for cost in expected]


@pytest.mark.parametrize("kind", ["tree", "repeated labels", "any net"])
def test_precision_is_its_definition(kind, monkeypatch):
    monkeypatch.setattr(prefixes, "TABLE_CELLS", 400)  # several batches
    for seed in range(100):
        net, log = example(kind, seed)
        traces, expected = Traces.of(log), pytest.approx(plain_precision(net, log))
        assert conformance.precision(traces, ProcessModel(net)) == expected
        words = words_of(traces, net)
        assert prefixes.precision_of(NetLanguage(net), words, traces.weights) == expected


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")  # pm4py uses numpy.matrix
def test_costs_equal_those_of_pm4py():
    from pm4py.algo.conformance.alignments.petri_net import algorithm
    from pm4py.objects.log.obj import Event, Trace

    for seed in range(25):
        net, log = tree_and_log(Random(seed), list("abcdefgh"))
        traces, theirs = Traces.of(log), ProcessModel(net).to_pm4py()
        expected = []
        for number in range(len(traces)):
            trace = Trace([Event({"concept:name": name}) for name in traces.names(number)])
            variant = algorithm.VERSION_DIJKSTRA_NO_HEURISTICS
            expected.append(algorithm.apply(trace, *theirs, variant=variant)["cost"] // 10_000)
        for search in searches(net):
            assert checked_costs(net, traces, search.align(words_of(traces, net))) == expected


def test_the_tree_of_a_large_net_is_found():
    labels = [f"a{number}" for number in range(80)]
    for seed in range(30):
        assert tree_of(ProcessModel.from_tree(random_tree(Random(seed), labels)).net)


def test_forty_parallel_branches_read_from_pnml():
    labels = [f"a{number}" for number in range(40)]
    branches = tuple(Block("choice", (Leaf(label), Leaf())) for label in labels)
    tree = Block("sequence", (Block("parallel", branches), Leaf("end")))
    model = ProcessModel.from_pnml(ProcessModel.from_tree(tree).to_pnml())
    fitting = [*Random(0).sample(labels, 30), "end"]
    traces = Traces.of([fitting] * 2 + [fitting[:-1] + fitting[:1]])
    words = words_of(traces, model.net)
    for runs in (
        Aligner(model.net, budget=1).run(words),
        MarkingSearch(as_arrays(model.net), budget=BUDGET).align(words),
    ):
        assert checked_costs(model.net, traces, runs) == [0, 2]
    assert replay_fits(model.net, traces) == [True, False]
    expected = pytest.approx(31 / sum(range(11, 42)))
    assert conformance.precision(traces, model) == expected
    assert prefixes.precision_of(NetLanguage(model.net), words, traces.weights) == expected


def test_a_tree_nested_deeper_than_the_stack():
    tree = Leaf("0")
    for depth in range(1, 700):
        tree = Block("choice", (Leaf(), Block("sequence", (tree, Leaf(str(depth))))))
    model = ProcessModel.from_tree(tree)
    traces = Traces.of([["0", "1"], ["698", "699"]])
    runs = Aligner(model.net, budget=1).run(words_of(traces, model.net))
    assert checked_costs(model.net, traces, runs) == [2, 0]
    assert conformance.precision(traces, model) == pytest.approx(6 / 1400)


def test_a_trace_too_long_for_the_tree_goes_to_the_graph():
    loops = tuple(Block("loop", (Leaf(), Leaf(label))) for label in "ab")
    once = tuple(Leaf(label) for label in "cdefghi")
    net = ProcessModel.from_tree(Block("parallel", loops + once)).net
    traces = Traces.of(["a" * 9000 + "cdefgh", "cdefghi"])
    runs = Aligner(net, budget=1).run(words_of(traces, net))
    assert checked_costs(net, traces, runs) == [1, 0]


def test_an_unbounded_net_is_aligned_exactly():
    net = net_of(("a", "i", "ip"), ("b", "i", "o"), ("c", "op", "o"))
    traces = Traces.of(["aaabccc", "aabc", "cb"])
    runs = Aligner(net, budget=BUDGET).run(words_of(traces, net))
    assert checked_costs(net, traces, runs) == [0, 1, 1]


@pytest.mark.parametrize(
    ("steps", "error"),
    [
        ([], ProcessError),
        ([("a", "i", "p"), ("b", "pq", "o")], ProcessError),
        ([("a", "i", "ip"), ("b", "i", "oo"), ("c", "p", "")], LimitError),
        ([("a", "i", "p"), (None, "p", "ppp"), ("b", "pp", "o")], LimitError),
    ],
)
def test_a_net_that_cannot_finish_is_refused(steps, error):
    with pytest.raises(error, match="final marking"):
        Aligner(net_of(*steps), budget=5000)


def test_precision_refuses_endless_silent_tokens():
    net = net_of((None, "i", "ii"), ("a", "i", "o"))
    with pytest.raises(LimitError, match="markings"):
        conformance.precision(Traces.of(["aa"]), ProcessModel(net))


@pytest.mark.parametrize(
    ("steps", "sound", "reason"),
    [
        ([("a", "i", "o")], True, "every case"),
        ([("a", "i", "pp"), ("b", "pp", "o")], True, "every case"),
        ([("a", "i", "ip"), ("b", "i", "o")], False, "without limit in `p`"),
        ([("a", "i", "op")], False, "cannot be reached"),
        ([("a", "i", "o"), ("b", "i", "p")], False, "tokens are in `p`"),
        ([("a", "i", "o"), ("b", "p", "o")], False, "`b` can never happen"),
    ],
)
def test_soundness(steps, sound, reason):
    verdict = ProcessModel(net_of(*steps)).soundness()
    assert verdict.sound is sound
    assert reason in str(verdict)


def test_soundness_is_not_guessed_past_the_bound(monkeypatch):
    monkeypatch.setattr(conformance.reachability, "MARKINGS_FOR_SOUNDNESS", 100)
    net = dataclasses.replace(net_of(("a", "i", "o")), initial=(500, 0), final=(0, 500))
    assert ProcessModel(net).soundness().sound is None


def test_generalisation():
    model = ProcessModel(net_of(("a", "i", "o"), ("b", "i", "o"), ("c", "i", "o")))
    result = conformance.generalisation(Traces.of("aaaabbbbbbbbb"), model)
    assert result == pytest.approx(1 - np.mean([1 / 2, 1 / 3, 1]))


def test_a_cancelled_job_stops_the_work():
    net, log = example("tree", 1)
    aligner, job = Aligner(net, budget=BUDGET), Job()
    job.cancel()
    with job.running(), pytest.raises(Cancelled):
        aligner.run(words_of(Traces.of(log), net))
