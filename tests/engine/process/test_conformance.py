"""Results of conformance: on the real logs, in business words, and chunk by chunk."""

import datetime
import json
from random import Random

import pandas as pd
import pytest

from tests.engine.process.conformance_support import net_of, play, random_tree, with_noise
from tests.support import LOGS, assert_same, needs_logs
from workbench.engine.errors import LimitError, ProcessError
from workbench.engine.process.conformance import ConformanceChecker, align, precision, replay
from workbench.engine.process.log.log import EventLog
from workbench.engine.process.models.model import ProcessModel

EXPECTED = json.loads((LOGS / "expected.json").read_text()) if LOGS.exists() else {}
ORDER = ProcessModel(net_of(("Order", "i", "p"), ("Approve", "p", "q"), ("Pay", "q", "o")))


def log_of(traces, days=None):
    """`days` gives a case's gap between events, which is otherwise one day."""
    start = datetime.datetime(2026, 1, 1)
    rows = [
        (case, activity, start + datetime.timedelta(at * (days or {}).get(case, 1)))
        for case, trace in traces.items()
        for at, activity in enumerate(trace)
    ]
    return EventLog(pd.DataFrame(rows, columns=["case", "activity", "timestamp"]))


@pytest.fixture(scope="module")
def orders():
    traces = {
        1: ["Order", "Approve", "Pay"],
        2: ["Order", "Pay"],
        3: ["Order", "Pay"],
        4: ["Order", "Call", "Call", "Approve", "Pay"],
    }
    return log_of(traces, days={2: 5, 3: 7, 4: 0.25}).events


@needs_logs
@pytest.mark.parametrize("name", EXPECTED)
def test_real_logs(name):
    expected = EXPECTED[name]
    columns = {key: expected[key] for key in ("case", "activity", "timestamp")}
    events = EventLog(LOGS / name, lifecycle=None, **columns).events
    model = ProcessModel.read(LOGS / expected["model"])
    aligned, replayed = align(events, model), replay(events, model)
    cases = aligned.cases.to_pandas()
    assert cases.deviations.sum() == expected["alignment_deviations"]
    assert cases.fits.sum() == expected["alignment_fitting_cases"]
    assert aligned.deviations.to_pandas()["count"].sum() == expected["alignment_deviations"]
    assert (aligned.moves.to_pandas().kind != "model").sum() == expected["events"]
    assert replayed.cases.to_pandas().fits.equals(cases.fits)
    assert replayed.fitness == pytest.approx(expected["replay_log_fitness"], abs=0.02)
    assert round(precision(events.traces, model), 6) == expected["precision"]


def test_alignments(orders):
    result = align(orders, ORDER)
    cases = result.cases.to_pandas()
    assert cases.deviations.tolist() == [0, 1, 1, 2]
    assert cases.fitness.tolist() == pytest.approx([1, 4 / 5, 4 / 5, 6 / 8])
    assert result.fitness == pytest.approx(1 - 4 / 24)
    assert result.mean_fitness == pytest.approx(cases.fitness.mean())
    assert result.moves_of(2).to_list() == [
        {"case": 2, "step": 1, "kind": "synchronous", "activity": "Order"},
        {"case": 2, "step": 2, "kind": "model", "activity": "Approve"},
        {"case": 2, "step": 3, "kind": "synchronous", "activity": "Pay"},
    ]
    assert result.moves.to_list()[3:6] == result.moves_of(2).to_list()
    assert result.transitions.to_pandas().model.tolist() == [0, 2, 0]
    assert repr(result) == "<Conformance by alignments: fitness 0.833, 1 of 4 cases fit>"


def test_deviations_in_business_words(orders):
    result = align(orders, ORDER)
    assert result.summary() == [
        "1 of 4 cases fit",
        "Approve skipped in 2 cases, which run 4 days longer",
        "Call is extra in 1 case, which runs 1 day shorter",
    ]
    assert result.deviations.to_pandas()["count"].tolist() == [2, 2]
    for arguments, cases in [
        ((), [2, 3, 4]),
        (("Approve",), [2, 3]),
        ((None, "extra"), [4]),
        (("Approve", "extra"), []),
    ]:
        assert result.deviating(*arguments).to_pandas().case.tolist() == cases


def test_replay_counts_tokens_and_unknown_activities(orders):
    result = replay(orders, ORDER)
    tokens = result.cases.to_pandas()[["produced", "consumed", "missing", "remaining"]]
    assert tokens.to_numpy().tolist() == [[4, 4, 0, 0], [3, 3, 1, 1], [3, 3, 1, 1], [6, 6, 2, 2]]
    assert result.fitness == 1 - 4 / 16
    assert result.transitions.to_pandas().forced.tolist() == [0, 0, 2]
    assert result.places.to_list()[2:] == [
        {"place": "p", "missing": 0, "remaining": 2},
        {"place": "q", "missing": 2, "remaining": 0},
    ]
    assert result.deviating("Pay", "forced").to_pandas().case.tolist() == [2, 3]


def test_a_log_that_fits_and_a_log_with_no_cases(orders):
    for kept in (orders.lengths == 3, orders.lengths == 0):
        events = orders.keep_cases(kept)
        for result in (align(events, ORDER), replay(events, ORDER)):
            assert (result.fitness, result.mean_fitness) == (1, 1)
            assert len(result.deviations) == len(result.deviating("Pay")) == 0
        assert precision(events.traces, ORDER) == 1


def test_a_log_without_times():
    frame = pd.DataFrame(
        {"case": [1, 1, 1, 2, 2], "activity": ["Order", "Approve", "Pay", "Order", "Pay"]}
    )
    result = EventLog(frame, timestamp=None).align(ORDER)
    assert result.summary() == ["1 of 2 cases fit", "Approve skipped in 1 case"]
    assert result.deviations.to_list()[0]["longer_by"] is None


def test_a_search_past_its_budget_is_flagged():
    model = ProcessModel(net_of(("a", "i", "ip"), ("b", "i", "o"), ("c", "op", "o")))
    result = align(log_of({"easy": "abc", "hard": "a" * 30}).events, model, budget=50)
    assert result.cases.to_list() == [
        {"case": "easy", "fitness": 1.0, "fits": True, "deviations": 0, "finished": True},
        {"case": "hard", "fitness": None, "fits": None, "deviations": None, "finished": False},
    ]
    assert "1 not finished" in repr(result)
    assert len(result.moves) == 3
    assert len(result.deviating()) == 0
    for ask in (
        lambda: result.fitness,
        lambda: result.mean_fitness,
        lambda: result.moves_of("hard"),
    ):
        with pytest.raises(LimitError, match="budget"):
            ask()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda events: align(events, ORDER).moves_of("x"), "no case `x`"),
        (lambda events: align(events, ORDER).deviating("Aprove"), "Did you mean `Approve`"),
        (lambda events: align(events, ORDER).deviating(kind="skip"), "Did you mean `skipped`"),
        (lambda events: align(events, ORDER).places, "Use `replay`"),
        (lambda events: replay(events, ORDER).moves, "Use `align`"),
        (lambda events: align(events, ORDER, budget=0), "positive"),
        (lambda events: ConformanceChecker(ORDER, "aling"), "Did you mean `align`"),
        (lambda events: ConformanceChecker(ORDER).add([]), "must be an event log"),
        (lambda events: ConformanceChecker(ORDER).result, "No case"),
    ],
)
def test_mistakes_are_explained(orders, ask, message):
    with pytest.raises(ProcessError, match=message):
        ask(orders)


@pytest.mark.parametrize("check", [align, replay])
def test_chunks_give_the_result_of_the_whole_log(check):
    random, labels = Random(3), list("abcdefghijkl")
    tree = random_tree(random, labels)
    model = ProcessModel.from_tree(tree)
    traces = {case: with_noise(random, play(random, tree), labels) or "a" for case in range(200)}
    checker = ConformanceChecker(model, check.__name__)
    for part in (2, 0, 1):
        checker.add(log_of({case: trace for case, trace in traces.items() if case % 3 == part}))
        assert len(checker.result.cases) > 0
    whole = check(log_of(traces).events, model)
    assert checker.result.fitness == whole.fitness
    for table in ("cases", "deviations", "transitions", "moves" if check is align else "places"):
        assert_same(getattr(checker.result, table).to_list(), getattr(whole, table).to_list())


def test_a_refused_chunk_leaves_the_checker_as_it_was():
    checker = ConformanceChecker(ORDER).add(log_of({1: ["Order"]}))
    with pytest.raises(ProcessError, match="Case `1` was in an earlier chunk"):
        checker.add(log_of({1: ["Pay"], 2: ["Order"]}))
    with pytest.raises(ProcessError, match="case ids were int64"):
        checker.add(log_of({"x": ["Pay"]}))
    assert checker.add(log_of({2: ["Pay"]})).result.cases.to_pandas().case.tolist() == [1, 2]
