"""The facts of each analysis against plain Python, and how answers join them."""

import collections
import random

import pandas as pd
import pytest

import workbench as wb
from tests.engine.llm.mock import MODEL, answers, notes

PAIR = ("Check credit", "Approve order")


def log_of(traces):
    rows = [{"case": at, "activity": name} for at, trace in enumerate(traces) for name in trace]
    return wb.EventLog(rows, timestamp=None)


def test_conformance_has_each_deviating_case_and_asks_once_a_variant(server, log):
    def reply(request):
        steps = request.data["steps"]
        skipped = [step["activity"] for step in steps if step["outcome"] == "skipped"]
        return answers(request, explanation=repr(skipped), activities=skipped)

    server.reply = reply
    model = log.discover(noise=0.2)
    rows, alignment = server.llm().conformance(log, model).to_list(), log.align(model)
    fitness = {row["case"]: row["fitness"] for row in alignment.deviating().to_list()}
    assert {row["case"]: row["fitness"] for row in rows} == fitness != {}
    for row in rows:
        moves = alignment.moves_of(row["case"]).to_list()
        assert row["skipped"] == [move["activity"] for move in moves if move["kind"] == "model"]
        assert row["extra"] == [move["activity"] for move in moves if move["kind"] == "log"]
        assert row["llm_explanation"] == repr(row["skipped"])
    assert len(server.requests) == len({row["variant"] for row in rows})


def test_an_invented_activity_leaves_the_facts(server):
    server.reply = lambda request: answers(request, activities=["z"])
    [row] = server.llm().conformance(log_of(["abc", "ac"]), log_of(["abc"]).discover()).to_list()
    assert (row["case"], row["skipped"], row["llm_explanation"]) == (1, ["b"], None)
    assert "not in the question: 'z'" in row["llm_error"]


def continuation(history, prefix):
    """The counts after the longest ending with five occurrences, or else after the last step."""
    steps, best = f"^{prefix}", collections.Counter()
    for length in range(1, len(steps) + 1):
        counts = collections.Counter(
            trace[at]
            for trace in (f"^{each}$" for each in history)
            for at in range(1, len(trace))
            if trace[:at].endswith(steps[-length:])
        )
        if length == 1 or counts.total() >= 5:
            best = counts
    return best


@pytest.mark.parametrize("seed", range(5))
def test_next_activity_counts(seed):
    draw = random.Random(seed)
    history = ["".join(draw.choices("abc", k=draw.randint(1, 6))) for _ in range(4**seed)]
    running = ["".join(draw.choices("aabbccz", k=draw.randint(1, 8))) for _ in range(60)]
    facts = wb.LLM().next_activity(log_of(history), log_of(running), preview=True).facts
    for prefix, row in zip(running, facts.to_list(), strict=True):
        counts = continuation(history, prefix)
        assert row["support"] == counts.total()
        if counts:
            assert counts[row["next"] or "$"] == max(counts.values())
            assert row["probability"] == max(counts.values()) / counts.total()
        else:
            assert (row["next"], row["probability"], row["matched"]) == (None, None, 0)


@pytest.mark.parametrize(("said", "kept"), [("c", "c"), (None, None), ("z", None)])
def test_the_models_next_activity_stands_beside_the_engines(server, said, kept):
    server.reply = lambda request: answers(request, next=said)
    [row] = server.llm().next_activity(log_of(["ab", "ab", "ac"]), ["a"]).to_list()
    assert (row["next"], row["llm_next"]) == ("b", kept)
    assert (row["llm_error"] is None) == (said != "z")


def test_four_eyes_shares_questions_and_names_each_rows_own_case(server, log):
    server.reply = lambda request: answers(request, explanation="PERSON_1 in case_1")
    result, breaches = server.llm().four_eyes(log, *PAIR), log.four_eyes(*PAIR)
    assert result.to_arrow().select(breaches.names) == breaches.to_arrow()
    assert 0 < len(server.requests) < len(breaches)
    for row in result.to_list():
        assert row["llm_explanation"] == f"{row['resource']} in {row['case']}"


def payments():
    """Three hundred ordinary cases, of which the first eight then get one oddity each."""
    cases = [
        [
            {"case": case, "activity": name, "resource": who, "amount": 100.0 + case}
            | {"timestamp": pd.Timestamp(2026, 3, 2, hour, tz="Asia/Tokyo")}
            for name, who, hour in (("Enter", "Ann", 8), ("Approve", "Bo", 11), ("Pay", "Cy", 15))
        ]
        for case in range(300)
    ]
    cases[0][0]["resource"] = cases[0][1]["resource"] = "Di"
    del cases[1][2]
    cases[2].append(cases[2][2])
    cases[3][2]["resource"] = "Ann"
    cases[4][2]["timestamp"] += pd.Timedelta(hours=8)
    for event in cases[5]:
        event["timestamp"] = cases[5][0]["timestamp"]
    cases[6][0]["amount"] = 90_000.0
    cases[7][0]["amount"] = 490.0
    return wb.EventLog(pd.DataFrame([event for case in cases for event in case]))


def test_each_planted_indicator_is_found_and_no_other(server):
    server.reply = lambda request: answers(request, indicators=["rushed"])
    model = log_of([["Enter", "Approve", "Pay"]]).discover()
    result = server.llm().fraud(
        payments(), model=model, four_eyes=[("Enter", "Approve")], amount="amount", limit=500
    )
    planted = "same_person skipped_step rare_step unusual_person odd_hours rushed high_amount"
    rows = result.to_list()
    for case, (name, row) in enumerate(zip([*planted.split(), "near_limit"], rows, strict=True)):
        assert (row["case"], row["indicators"], row[name]) == (case, [name], True)
        assert (row["llm_error"] is None) == (name == "rushed")  # the others do not show it


def test_fraud_leaves_out_what_the_log_cannot_show():
    facts = wb.LLM().fraud(log_of(["ab"] * 200 + ["ba"]), preview=True).facts
    assert facts.to_list() == [{"case": 200, "indicators": ["rare_step"], "rare_step": True}]


def test_answers_feed_queries_filters_and_files(server, log, tmp_path):
    result = server.llm().fraud(log, four_eyes=[PAIR])
    query = 'FOR r IN found FILTER r.llm_risk == "low" AND "same_person" IN r.indicators RETURN r'
    chosen = wb.aql(query, {"found": result})
    assert log.filter_cases(chosen).cases.to_list() == (
        log.filter_cases(log.four_eyes(*PAIR)).cases.to_list()
    )
    result.export(tmp_path / "found.parquet")
    assert set(pd.read_parquet(tmp_path / "found.parquet")["llm_model"]) == {MODEL}
    preview = wb.LLM().fraud(log, preview=True)
    total = wb.aql("FOR q IN p COLLECT AGGREGATE n = SUM(q.rows) RETURN n", {"p": preview})
    assert total.to_list() == [len(preview.facts)]


def test_earlier_answers_are_kept_when_asking_again(server):
    llm = server.llm()
    again = llm.sentiment(llm.sentiment(notes(1), "note"), "note")
    assert {"input_llm_score", "llm_score"} <= set(again.names)


def test_nothing_to_ask(server, log):
    llm, empty = server.llm(), log.filter_cases([])
    results = [
        llm.conformance(log, log.discover()),
        llm.conformance(empty, log.discover()),
        llm.next_activity(log, empty),
        llm.four_eyes(empty, *PAIR),
        llm.fraud(empty, amount="amount"),
        llm.sentiment(pd.DataFrame(notes(1))[:0], "note"),
    ]
    assert [(len(result), result.names[-1]) for result in results] == [(0, "llm_error")] * 6
    assert llm.sentiment([{"note": None}], "note").to_list()[0]["llm_sentiment"] is None
    assert server.requests == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda llm, log: llm.sentiment(log, "chanel"), "Did you mean `channel`"),
        (lambda llm, log: llm.sentiment(log, "amount"), "not text"),
        (lambda llm, log: llm.sentiment(log, "channel", top=-1), "`top`"),
        (lambda llm, log: llm.four_eyes(log, "Check", "Pay"), "no activity `Check`"),
        (lambda llm, log: llm.next_activity(log, []), "list of activities"),
        (lambda llm, log: llm.next_activity(log.filter_cases([]), ["a"]), "no cases"),
        (lambda llm, log: llm.fraud(log, four_eyes=PAIR), "pairs of activities"),
        (lambda llm, log: llm.fraud(log, amount="channel"), "not amounts"),
        (lambda llm, log: llm.fraud(log, limit=5), "needs `amount`"),
    ],
)
def test_wrong_arguments(server, log, call, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        call(server.llm(), log)
    assert server.requests == []
