from random import Random

import numpy as np
import pytest

from tests.engine.process.model_oracles import fits, is_sound, play, random_tree, words
from workbench.engine.process.discovery import discover
from workbench.engine.process.discovery.dependencies import dependency_measure, find_dependencies
from workbench.engine.process.discovery.sublogs import Sublog, count
from workbench.engine.process.traces import Traces

# The example of van der Aalst, Process Mining, section 7.2.
TEXTBOOK = ["ae"] * 5 + ["abce", "acbe", "ade"] * 10 + ["abe", "ace", "addde"] + ["adde"] * 2


def arcs(log, threshold, noise=0):
    traces = Traces.of(log)
    found = find_dependencies(Sublog.of(traces), noise, threshold).arcs[:-1, :-1]
    return {traces.activities[a] + traces.activities[b] for a, b in np.argwhere(found)}


def mined(log, **options):
    return discover(Traces.of(log), "heuristic", **options)


def test_the_textbook_dependency_graph():
    measure = dependency_measure(count(Sublog.of(Traces.of(TEXTBOOK))).follows)
    assert measure[0, :5].round(2).tolist() == [0, 0.92, 0.92, 0.93, 0.83]
    assert (measure[1, 2], measure[3, 3]) == (0, 0.8)
    assert arcs(TEXTBOOK, 0.7) == {"ab", "ac", "ad", "ae", "be", "ce", "dd", "de"}
    assert arcs(TEXTBOOK, 0.9) == {"ab", "ac", "ad", "be", "ce", "de"}


def test_the_textbook_splits_and_joins():
    assert words(mined(TEXTBOOK), 4) == {"ae", "abce", "acbe", "ade", "adde"}
    assert words(mined(TEXTBOOK, dependency=0.9), 4) == {"abce", "acbe", "ade"}


@pytest.mark.parametrize("seed", range(5))
def test_measures_are_those_of_pm4py(seed):
    from pm4py.algo.discovery.heuristics.variants.classic import apply_heu
    from pm4py.objects.log.obj import Event, EventLog, Trace

    random = Random(seed)
    log = [random.choices("abcde", k=6) for _ in range(30)]
    theirs = apply_heu(
        EventLog(Trace(Event({"concept:name": a}) for a in trace) for trace in log),
        {"dfg_pre_cleaning_noise_thresh": 0},
    )
    measure = dependency_measure(count(Sublog.of(Traces.of(log))).follows)
    assert theirs.dependency_matrix
    for source, row in theirs.dependency_matrix.items():
        ours = {target: measure["abcde".index(source), "abcde".index(target)] for target in row}
        assert ours == pytest.approx(row)


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (["abd", "abcbd"], {"abd", "abcbd"}),
        (["ac", "abc", "abbc"], {"ac", "abc", "abbc", "abbbc"}),
        (["abc", "bac"], {"abc", "bac"}),
        (["abcd", "acbd", "aefd", "afed"], {"abcd", "acbd", "aefd", "afed"}),
        (["abcde", "abdce", "adbce"], {"abcde", "abdce", "adbce"}),
    ],
)
def test_loops_and_parallel_branches(log, expected):
    assert words(mined(log * 10)) == expected


def test_a_cluster_that_would_be_unsound_takes_turns_and_the_others_stay_parallel():
    log = ["abcdefg", "acbdfeg", "abxdefg", "acbdefg"] * 10
    model = mined(log)
    assert is_sound(model.net)
    assert all(fits(model, trace) for trace in log)
    assert not fits(model, "abcdeg")


def test_noise_cleans_weak_arcs():
    log = ["abc"] * 100 + ["ac"] * 3
    assert words(mined(log)) == {"abc"}
    assert words(mined(log, noise=0)) == {"abc", "ac"}


@pytest.mark.parametrize("seed", range(150))
def test_every_net_is_sound_and_has_every_activity(seed):
    random = Random(seed)
    tree = random_tree(random, "abcdefgh", silent=random.choice([0, 0.2]))
    log = [play(random, tree) for _ in range(random.choice([5, 100]))]
    log += [random.choices("abcdefgh", k=4) for _ in range(random.choice([0, 3]))]
    model = mined(
        log, noise=random.choice([0, 0.05, 1]), dependency=random.choice([0, 0.5, 0.9, 1])
    )
    assert is_sound(model.net)
    assert model.activities == sorted({label for trace in log for label in trace})
