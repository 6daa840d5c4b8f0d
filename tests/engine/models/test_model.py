import datetime
import decimal
import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import workbench as wb
from workbench.engine.models import inputs

ROWS = 240


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    hours = pd.to_timedelta(random.integers(9000, size=ROWS), "h")
    at = pd.Timestamp("2026-01-01", tz="Europe/Berlin") + hours
    frame = pd.DataFrame(
        {
            "order_id": random.permutation(ROWS),
            "note": [f"note {row}" for row in range(ROWS)],
            "same": 1,
            "tags": [[row] for row in range(ROWS)],
            "size": random.choice([1.5, 2.5, 7, np.nan, np.inf, -np.inf], ROWS),
            "colour": random.choice(["red", "blue", "", None], ROWS),
            "shop": pd.Categorical(random.integers(60, size=ROWS)),
            "paid": pd.array(random.choice([True, False, None], ROWS), "boolean"),
            "price": [decimal.Decimal(int(it)) / 100 for it in random.integers(999, size=ROWS)],
            "at": at.where(random.random(ROWS) < 0.95),
            "day": at.date,
            "written": at.strftime("%Y-%m-%d %H:%M"),
            "clock": at.time,
            "wait": hours,
        }
    )
    return frame.assign(y=(frame["colour"] == "red") + (at.day_of_week >= 5) * 2)


@pytest.fixture(scope="module")
def model(frame):
    return wb.automl(frame, "y", trials=6, folds=2)


def test_raw_columns(model, frame):
    assert list(model.ignored) == ["order_id", "note", "same", "tags"]
    assert model.scores["accuracy"] > 0.95
    predicted = model.predict(frame)
    assert predicted.names == [*frame.columns, *model.schema.names]
    assert model.predict(predicted).names.count("prediction") == 1
    assert model.predict_table(predicted.to_arrow()[:0]).schema == model.schema


@pytest.mark.parametrize("algorithm", ["linear", "extra_trees"])
def test_one_row_equals_the_batch_on_any_thread(frame, algorithm):
    model = wb.automl(frame, "y", trials=1, folds=1, algorithms=algorithm)
    predicted = model.predict(frame)
    expected = predicted.to_arrow().select(model.schema.names).to_pylist()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict_one, frame.to_dict("records"))) == expected
        assert list(pool.map(model.predict_one, predicted.to_list())) == expected


def test_other_spellings_of_a_value(model, frame):
    row = frame.dropna().iloc[0].to_dict()
    spelt = {
        "at": row["at"].tz_convert("Asia/Tokyo").isoformat(),
        "shop": float(row["shop"]),
        "price": str(row["price"]),
        "written": pd.Timestamp(row["written"]),
    }
    expected = model.predict_one(row)
    assert model.predict_one(row | spelt) == expected
    assert model.predict([row | spelt]).to_list()[0].items() >= expected.items()


def test_polars_text_and_rows_without_a_target():
    frame = pl.DataFrame({"text": ["a", "b", "c"] * 9, "y": ["yes", "no", None] * 9})
    frame = frame.with_columns(kind=pl.col("text").cast(pl.Categorical))
    model = wb.automl(frame, "y", trials=1)
    assert (model.rows, model.evaluate(frame)["accuracy"]) == (18, 1)


def test_calendar_parts():
    stamps = pd.to_datetime(np.random.default_rng(0).integers(-1e6, 1e6, 500), unit="h")
    seconds = stamps.as_unit("s").asi8[:, None].astype(float)
    parts = inputs.with_calendar([0], seconds)[:, 1:]
    expected = [stamps.month - 1, stamps.day_of_week, stamps.hour, stamps.day - 1]
    np.testing.assert_equal(parts.T, [*expected, stamps.day_of_year - 1])


@pytest.mark.parametrize(
    "labels",
    [
        pa.array([False, True]),
        pa.array([3, 7], pa.int8()),
        pa.array([0.0, 1.0]),
        pa.array(["a", "b"], pa.large_string()),
        pa.array([datetime.date(2026, 1, 1), datetime.date(2026, 1, 2)]),
        pa.array([decimal.Decimal("1.0"), decimal.Decimal("2.0")]),
    ],
    ids=lambda labels: str(labels.type),
)
def test_labels_keep_their_type(labels, tmp_path):
    table = pa.table({"x": [0, 1] * 10, "y": labels.take([0, 1] * 10)})
    wb.automl(table, "y", trials=1, task="classification").save(tmp_path / "model")
    model = wb.Model.load(tmp_path / "model")
    assert model.predict_table(table)["prediction"].equals(table["y"])
    assert model.evaluate(table)["accuracy"] == 1


def test_an_unseen_category_or_a_gap_is_no_evidence():
    rows = [{"kind": kind, "y": y} for kind, y in [("a", 0.5), ("b", 10.5)] * 20]
    model = wb.automl(rows, "y", trials=1)
    predicted = model.predict([{"kind": "new"}, {"kind": None}]).to_pandas()["prediction"]
    assert list(predicted) == pytest.approx([5.5, 5.5])


@pytest.mark.parametrize(
    ("name", "value"), [("size", "large"), ("at", 5), ("at", "soon"), ("colour", [1])]
)
def test_a_value_of_the_wrong_kind(model, frame, name, value):
    row = frame.iloc[0].to_dict() | {name: value}
    for predict in (model.predict_one, lambda row: model.predict([row])):
        with pytest.raises(wb.ModelError, match=f"in `{name}`, not"):
            predict(row)


def test_a_missing_column(model, frame):
    renamed = frame.rename(columns={"colour": "color"})
    with pytest.raises(wb.ModelError, match=r"(?s)no column `colour`.*Did you mean `color`"):
        model.predict(renamed)
    with pytest.raises(wb.ModelError, match="no column `colour`"):
        model.predict_one(renamed.iloc[0].to_dict())


def test_evaluating_on_a_class_never_seen(model, frame):
    assert model.evaluate(frame.assign(y=99))["accuracy"] == 0


def test_explanations_of_a_known_function():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)), columns=list("abc"))
    model = wb.automl(frame.eval("y = 3 * a - b"), "y", trials=1)
    assert [row["column"] for row in model.importances.to_list()] == ["a", "b", "c"]
    assert model.importances.to_list()[0]["share"] == pytest.approx(0.75, abs=0.03)
    explained = model.explain({"a": 1, "b": 5, "c": 9}).to_pandas()
    assert list(explained["column"]) == ["b", "a", "c"]
    assert list(explained["contribution"]) == pytest.approx(
        [frame["b"].mean() - 5, 3 - 3 * frame["a"].mean(), 0], abs=0.05
    )


def test_contributions_add_up(model, frame):
    rows = model.explain(frame[:3]).to_pandas().groupby("row")
    totals = rows["contribution"].sum() + rows["baseline"].first()
    np.testing.assert_allclose(totals, model.predict(frame[:3]).to_pandas()["probability"])


def test_saving_and_loading(model, frame, tmp_path):
    model.save(tmp_path / "model")
    loaded = wb.Model.load(tmp_path / "model")
    assert (
        loaded.predict(frame)
        .to_arrow()[-50:]
        .select(loaded.schema.names)
        .equals(model.predict(frame[-50:]).to_arrow().select(model.schema.names))
    )
    for name in ("leaderboard", "importances", "fit"):
        assert getattr(loaded, name).to_list() == getattr(model, name).to_list()
    assert (loaded.scores, loaded.ignored) == (model.scores, model.ignored)


def rewritten(path, name, change):
    with zipfile.ZipFile(path) as archive:
        entries = {entry: archive.read(entry) for entry in archive.namelist()}
    if name.endswith(".npy"):
        buffer = io.BytesIO()
        np.save(buffer, change(np.load(io.BytesIO(entries[name]))))
        entries[name] = buffer.getvalue()
    else:
        entries[name] = json.dumps(change(json.loads(entries[name])))
    with zipfile.ZipFile(path.with_name("changed"), "w") as archive:
        for entry, content in entries.items():
            archive.writestr(entry, content)
    return path.with_name("changed")


@pytest.mark.parametrize(
    ("algorithm", "names"),
    [
        ("decision_tree", ["nodes", "roots", "steps", "thresholds", "leaves", "base"]),
        ("nearest_neighbours", ["points", "answers", "vote", "table", "numbers"]),
        ("linear", ["weights"]),
    ],
)
def test_damaged_arrays_are_refused(frame, tmp_path, algorithm, names):
    path = tmp_path / "model"
    many = frame.assign(many=[f"v{row % 110}" for row in range(ROWS)], more=lambda it: it["many"])
    wb.automl(many, "y", trials=1, folds=1, algorithms=algorithm).save(path)
    for name in names:
        changes = [lambda array: array[:0], lambda array: array.astype(object)]
        if name in ("nodes", "roots", "steps", "vote"):
            changes += [lambda array: array + 10_000, lambda array: array - 10_000]
        if name == "nodes":
            changes.append(np.zeros_like)  # a loop
        for change in changes:
            with pytest.raises(wb.ModelError, match="is damaged"):
                wb.Model.load(rewritten(path, f"0/{name}.npy", change))


def test_other_files_are_refused(model, tmp_path):
    path = tmp_path / "model"
    with pytest.raises(wb.ModelError, match="cannot be read"):
        wb.Model.load(path)
    model.save(path)
    with pytest.raises(wb.ModelError, match="version 2"):
        wb.Model.load(rewritten(path, "model.json", lambda manifest: manifest | {"version": 2}))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(wb.ModelError, match="not a saved model"):
        wb.Model.load(path)
