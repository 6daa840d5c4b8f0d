import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import workbench as wb
from tests.engine.serving.exports import FEATURES, logits, probabilities, rows

LABELS = np.array(["low", "mid", "high"])
CLOSE = {"rtol": 1e-4, "atol": 1e-5}


def events(count=60):
    frame = rows(count)
    frame["timestamp"] = pd.date_range("2026-01-01", periods=count, freq="s", tz="UTC")
    frame["type"] = np.resize(["open", "close"], count)
    return frame


def test_aql(workspace, classifier):
    frame = rows(5000)
    expected = probabilities(frame)

    def run(query):
        return workspace.aql(query, {"t": frame}, {"m": classifier}).to_list()

    assert run("FOR r IN t RETURN PREDICT(@m, r)") == list(LABELS[expected.argmax(axis=1)])
    assert_allclose(run("FOR r IN t RETURN PREDICT_PROBABILITY(@m, r)"), expected.max(1), **CLOSE)
    query = 'FOR r IN t RETURN PREDICT_PROBABILITY(@m, MERGE(r, {a: 0}), "mid")'
    assert_allclose(run(query), probabilities(frame.assign(a=0))[:, 1], **CLOSE)
    query = "FOR r IN t COLLECT p = PREDICT(@m, r) WITH COUNT INTO n RETURN n"
    assert run(query) == list(np.unique_counts(LABELS[expected.argmax(axis=1)]).counts)
    assert run("RETURN PREDICT(@m, {a: 0, b: 1, c: 0})") == ["low"]
    assert run("RETURN [{a: 0, b: 0, c: 1}, null][* RETURN PREDICT(@m, CURRENT)]") == [
        ["high", None]
    ]
    assert run("RETURN PREDICT(@m, null)") == [None]


def test_an_automl_model_gives_the_same_everywhere(trained):
    model, sales = trained
    expected = model.predict(sales).to_pandas()["probability_True"]
    query = "FOR s IN sales RETURN PREDICT_PROBABILITY(@m, s, true)"
    assert_allclose(wb.aql(query, {"sales": sales}, {"m": model}).to_list(), expected)
    rule = "SELECT PREDICT_PROBABILITY(@m, *, TRUE) AS p FROM sales"
    timed = sales.assign(at=pd.date_range("2026-01-01", periods=len(sales)))
    replay = wb.epl(rule, {"sales": timed}, {"m": model}, time="at")
    assert_allclose(replay.to_pandas()["p"], expected)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("PREDICT(@m, {a: 1, b: 2})", "lack the model's feature `c`"),
        ("PREDICT(@m, r.a)", "needs a row or an object"),
        ("PREDICT('m', r)", "needs a bound model"),
        ("PREDICT(@number, r)", "needs a bound model"),
        ("@m", "A model is not a value"),
        ("PREDICT_PROBABILITY(@m, r, 'hihg')", "Did you mean `'high'`"),
        ("PREDICT_PROBABILITY(@plain, r)", "gives no probabilities"),
        ("PREDICT(@m, {a: 'x', b: 1, c: r.c})", "`a` holds strings"),
    ],
)
def test_mistakes(classifier, scaled, value, message):
    bind = {"m": classifier, "plain": scaled(1), "number": 1}
    with pytest.raises(wb.QueryError, match=message) as caught:
        wb.aql(f"FOR r IN t RETURN {value}", {"t": rows()}, bind)
    assert caught.value.span is not None


def test_the_cache_never_serves_a_replaced_model(registry, scaled):
    table = wb.aql("RETURN {a: 0, b: 1, c: 0}")
    registry.register("m", scaled(1))
    bind, query = {"m": registry["m"]}, "FOR r IN t RETURN PREDICT(@m, r)"
    assert wb.aql(query, {"t": table}, bind).to_list() == [1]
    wb.Registry(registry.folder).register("m", scaled(2))
    assert wb.aql(query, {"t": table}, bind).to_list() == [2]
    assert [row["rows"] for row in registry.health().to_list()] == [1, 1]


def test_a_view_keeps_its_version(tmp_path, registry, scaled):
    store = wb.Store(tmp_path / "store")
    store.write("t", [{"id": 1, "a": 0.0, "b": 1.0, "c": 0.0}], key="id")
    registry.register("m", scaled(1))
    query = "FOR r IN t COLLECT AGGREGATE total = SUM(PREDICT(@m, r)) RETURN total"
    view = wb.Workspace().view("v", query, {"t": store.table("t")}, {"m": registry["m"]})
    registry.register("m", scaled(2))
    store.write("t", [{"id": 1, "a": 0.0, "b": 5.0, "c": 0.0}], mode="upsert")
    assert view.result().to_list() == [5]


def replayed(rule, frame, bind):
    """The rule's rows, which must be the same on a live stream."""
    replay = wb.epl(rule, {"events": frame}, bind).to_pandas()
    with wb.Stream("events") as stream:
        live = stream.rule(rule, bind=bind)
        for event in frame[:10].to_dict("records"):
            stream.push(event)
        stream.push(frame[10:])
        stream.flush()
        pd.testing.assert_frame_equal(live.results().to_pandas(), replay, **CLOSE)
    return replay


def test_epl(classifier, scaled):
    frame, bind = events(), {"m": classifier, "n": scaled(1)}
    shares, numbers = probabilities(frame), logits(frame)[:, 0]
    rule = "SELECT PREDICT_PROBABILITY(@m, *) AS p FROM events WHERE PREDICT(@m, *) = 'mid'"
    assert_allclose(replayed(rule, frame, bind)["p"], shares[shares.argmax(1) == 1, 1], **CLOSE)
    rule = 'SELECT 1 + PREDICT(@n, {a: 2 * a, "b": b, c}) AS p FROM events'
    expected = 1 + logits(frame.assign(a=2 * frame["a"]))[:, 0]
    assert_allclose(replayed(rule, frame, bind)["p"], expected, **CLOSE)
    rule = "SELECT AVG(PREDICT(@n, *)) AS p FROM events WINDOW COUNT(20)"
    assert_allclose(replayed(rule, frame, bind)["p"], numbers.reshape(3, 20).mean(1), **CLOSE)
    rule = "SELECT PREDICT(@n, {a: SUM(a), b: SUM(b), c: SUM(c)}) AS p WINDOW COUNT(20)"
    assert_allclose(replayed(rule, frame, bind)["p"], numbers.reshape(3, 20).sum(1), **CLOSE)
    rule = """SELECT PREDICT(@n, x) AS p, SUM(PREDICT(@n, y)) AS q
        PATTERN STRICT SEQ(x: open, y: close WHERE PREDICT(@n, *) > PREDICT(@n, x))"""
    pairs = numbers.reshape(-1, 2)
    found = replayed(rule, frame, bind)[["p", "q"]]
    assert_allclose(found, pairs[pairs[:, 1] > pairs[:, 0]], **CLOSE)


def test_a_field_that_the_stream_lacks_gives_no_prediction(trained):
    model, sales = trained
    event = sales.iloc[0].to_dict() | {"at": "2026-01-01T00:00:00"}
    lacking = {name: event[name] for name in event if name != model.features[0]}
    rule = "SELECT PREDICT(@m, *) AS p"
    with pytest.raises(wb.QueryError, match=f"no field `{model.features[0]}`"):
        wb.epl(rule, {"events": [lacking]}, {"m": model}, time="at")
    with wb.Stream("events", time="at") as stream:
        live = stream.rule(rule, bind={"m": model})
        stream.push(lacking)
        assert live.results().to_list()[0]["p"] is None
        stream.push(event)
        stream.flush()
        found = [row["p"] for row in live.results().to_list()]
    assert found == [None, model.predict_one(event)["prediction"]]


def test_a_rule_outlasts_a_server_that_fails(server):
    model = wb.TensorFlowServing(server.url, "risk", features=FEATURES, classes=LABELS, logits=True)
    frame = events(600)
    with wb.Stream("events") as stream:
        rule = stream.rule("SELECT a WHERE PREDICT(@m, *) != 'low'", bind={"m": model})
        server.fault = 503, b""
        stream.push(frame[:300])
        assert not len(rule.results())
        assert len(server.paths) <= 3
        server.fault = None
        stream.push(frame[300:])
        stream.flush()
        assert len(rule.results()) == (logits(frame[300:]).argmax(axis=1) != 0).sum()
        assert len(stream.rejects()) == 300


@pytest.mark.parametrize(
    "call",
    ["SENTIMENT($note)", "TOKENS(LOWER($note))", "GEO_CONTAINS(@area, GEO_POINT($a, $b))"],
)
def test_other_domains_functions_give_the_same_in_rules(call):
    frame = events(20)
    frame["note"] = np.resize(["A great shop!", None, "Awful and slow."], 20)
    square = [[0, 0], [0, 2], [2, 2], [2, 0], [0, 0]]
    bind = {"area": {"type": "Polygon", "coordinates": [square]}}
    query = f"FOR e IN t RETURN {{value: {call.replace('$', 'e.')}}}"
    found = replayed(f"SELECT {call.replace('$', '')} AS value", frame, bind)
    pd.testing.assert_frame_equal(found[["value"]], wb.aql(query, {"t": frame}, bind).to_pandas())
