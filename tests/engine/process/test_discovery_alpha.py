import itertools
from random import Random

import pytest

from tests.engine.process.model_oracles import play, random_tree, words
from workbench.engine.errors import LimitError
from workbench.engine.process.discovery import alpha, discover
from workbench.engine.process.models.model import ProcessModel
from workbench.engine.process.traces import Traces


def places(model):
    """Each place as the activities before and after it."""
    found = [([], []) for _ in model.net.places]
    for transition in model.net.transitions:
        for side, arcs in enumerate((transition.gives, transition.takes)):
            for arc in arcs:
                found[arc.place][side].append(transition.label)
    return sorted(("".join(sorted(before)), "".join(sorted(after))) for before, after in found)


def places_by_definition(log):
    follows = {pair for trace in log for pair in itertools.pairwise(trace)}
    labels = sorted({label for trace in log for label in trace})
    unrelated = [
        set(chosen)
        for size in range(len(labels))
        for chosen in itertools.combinations(labels, size + 1)
        if follows.isdisjoint(itertools.product(chosen, chosen))
    ]
    pairs = [
        (causes, effects)
        for causes, effects in itertools.product(unrelated, repeat=2)
        if all((a, b) in follows and (b, a) not in follows for a in causes for b in effects)
    ]
    maximal = [(a, b) for a, b in pairs if sum(a <= c and b <= d for c, d in pairs) == 1]
    maximal += [((), {trace[0] for trace in log}), ({trace[-1] for trace in log}, ())]
    return sorted(("".join(sorted(a)), "".join(sorted(b))) for a, b in maximal)


def test_the_textbook_log():
    model = discover(Traces.of(["abcd", "acbd", "aed"]), "alpha")
    expected = [("", "a"), ("a", "be"), ("a", "ce"), ("be", "d"), ("ce", "d"), ("d", "")]
    assert places(model) == expected
    assert words(model) == {"abcd", "acbd", "aed"}


@pytest.mark.parametrize("seed", range(150))
def test_places_are_the_maximal_pairs(seed):
    random = Random(seed)
    log = [random.choices("abcdefgh", k=random.randint(1, 3)) for _ in range(random.randint(1, 16))]
    assert places(discover(Traces.of(log), "alpha")) == places_by_definition(log)


@pytest.mark.parametrize("seed", range(15))
def test_places_are_those_of_pm4py(seed):
    from pm4py.algo.discovery.alpha.variants.classic import apply
    from pm4py.objects.log.obj import Event, EventLog, Trace

    random = Random(seed)
    tree = random_tree(random, "abcdefghij", silent=0)
    log = [play(random, tree) for _ in range(100)]
    theirs = apply(EventLog(Trace(Event({"concept:name": a}) for a in trace) for trace in log))
    assert places(discover(Traces.of(log), "alpha")) == places(ProcessModel.from_pm4py(theirs))


def test_noise_ignores_rare_pairs():
    traces = Traces.of(["abcd"] * 50 + ["acbd"])
    assert words(discover(traces, "alpha")) == {"abcd", "acbd"}
    assert words(discover(traces, "alpha", noise=0.1)) == {"abcd"}


def test_a_wide_choice_is_one_place():
    log = [["start", str(number), "end"] for number in range(300)]
    assert len(discover(Traces.of(log), "alpha").net.places) == 4


@pytest.mark.parametrize("limit", ["MOST_ARCS", "MOST_STEPS"])
def test_exponentially_many_places_are_refused(monkeypatch, limit):
    monkeypatch.setattr(alpha, limit, 10_000)
    pairs = [(f"left {number}", f"right {number}") for number in range(40)]
    log = [["start", *order] for pair in pairs for order in (pair, pair[::-1])]
    with pytest.raises(LimitError, match="too tangled"):
        discover(Traces.of(log), "alpha")
