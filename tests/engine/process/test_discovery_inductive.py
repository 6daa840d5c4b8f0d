import sys
from random import Random

import pytest

from tests.engine.process.model_oracles import (
    fits,
    is_sound,
    language,
    play,
    random_tree,
    tree_language,
)
from workbench.engine.errors import Cancelled, LimitError, ProcessError
from workbench.engine.jobs import Job
from workbench.engine.process.discovery import ALGORITHMS, discover
from workbench.engine.process.models.tree import notation
from workbench.engine.process.traces import Traces


def mined(log, **options):
    return notation(discover(Traces.of(log), **options).tree).replace("'", "")


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ([], "tau"),
        ([""], "tau"),
        (["a", ""], "X(tau, a)"),
        (["a", "aaa"], "*(a, tau)"),
        (["", "aa"], "*(tau, a)"),
        (["abcd", "acbd", "aed"], "->(a, X(+(b, c), e), d)"),
        (["abcd", "acbd", "abcefbcd", "acbefcbd"], "->(a, *(+(b, c), ->(e, f)), d)"),
        (["a", "aba", "aca"], "*(a, X(b, c))"),
        # The strict sequence, then each fall-through.
        (["abc", "ab", "a"], "->(a, X(tau, ->(b, X(tau, c))))"),
        (["ad", "abcd"], "->(a, X(tau, ->(b, c)), d)"),
        (["abc", "bac", "bca", "ba"], "+(a, ->(b, X(tau, c)))"),
        (["abc", "bcaa", "baac", "b"], "+(*(tau, a), ->(b, X(tau, c)))"),
        (["ab", "abab"], "*(->(a, b), tau)"),
    ],
)
def test_textbook_logs(log, expected):
    assert mined(log) == expected


@pytest.mark.parametrize("seed", range(40))
def test_rediscovers_a_tree_from_a_complete_log(seed):
    random = Random(seed)
    tree = random_tree(random, "abcdefg"[: random.randint(2, 7)], silent=0)
    model = discover(Traces.of(play(random, tree) for _ in range(1500)))
    assert language(model, 7) == tree_language(tree, 7)


@pytest.mark.parametrize("seed", range(150))
def test_fits_any_log_and_is_sound(seed):
    random = Random(seed)
    labels = "abcdefgh"[: random.randint(2, 8)]
    if seed % 2:
        tree = random_tree(random, labels)
        log = [play(random, tree) for _ in range(random.randint(1, 12))]
    else:
        log = [random.choices(labels, k=random.randint(0, 7)) for _ in range(random.randint(1, 9))]
    traces = Traces.of(log)
    model = discover(traces)
    assert all(fits(model, trace) for trace in log)
    assert model.activities == list(traces.activities)
    assert is_sound(model.net)
    for noise in (0.3, 1):
        assert is_sound(discover(traces, noise=noise).net)


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (["abc"] * 50 + ["ac"], "->(a, b, c)"),
        (["abcd"] * 50 + ["abcad", "dabcd"], "->(a, b, c, d)"),
        (["ab"] * 50 + ["cd"] * 50 + ["abc", "cda"], "X(->(a, b), ->(c, d))"),
        (["abc"] * 50 + ["ac"] * 20, "->(a, X(tau, b), c)"),
    ],
)
def test_noise_leaves_out_only_what_is_rare(log, expected):
    assert mined(log, noise=0.2) == expected


def test_a_tree_may_be_deeper_than_the_recursion_limit():
    names = [f"{number:04}" for number in range(sys.getrecursionlimit() // 2 + 10)]
    log = [names[: length + 1] + names[:length][::-1] for length in range(len(names))]
    model = discover(Traces.of(log))
    assert model.activities == names
    assert repr(model).startswith("<ProcessModel (inductive): 510 activities")
    assert sum(node.kind == "task" for node in model.bpmn.nodes) == len(names)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_many_activities(algorithm):
    random = Random(1)
    tree = random_tree(random, [f"step {number}" for number in range(600)], silent=0.05)
    traces = Traces.of(play(random, tree) for _ in range(40))
    assert discover(traces, algorithm).activities == list(traces.activities)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("log", [[], [""], ["", "ab"]])
def test_empty_traces_fit(algorithm, log):
    assert fits(discover(Traces.of(log), algorithm), "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algorithm": "heuristics"}, "Did you mean `heuristic`"),
        ({"algorithm": None}, "no discovery algorithm"),
        ({"noise": 20}, "`noise` must be a number from 0 to 1, not 20"),
        ({"noise": "0.2"}, "`noise` must be"),
        ({"noise": float("nan")}, "`noise` must be"),
        ({"dependency": 0.5}, "no `dependency` threshold"),
        ({"algorithm": "heuristic", "dependency": -1}, "`dependency` must be"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ProcessError, match=message):
        discover(Traces.of(["ab"]), **arguments)


def test_too_many_activities():
    with pytest.raises(LimitError, match="5,001 activities"):
        discover(Traces.of([[str(number) for number in range(5001)]]))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_can_be_cancelled(algorithm):
    job = Job()
    job.cancel()
    with job.running(), pytest.raises(Cancelled):
        discover(Traces.of(["abcd", "acbd"]), algorithm)
