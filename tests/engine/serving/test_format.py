"""A registry and models saved in format version 1. Never write these files again."""

import shutil
from pathlib import Path

import pytest

import workbench as wb

ROW = {"amount": 47.5, "shop": "a", "day": "2026-03-02"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("linear", {"prediction": "yes", "probability": 0.5170715416111392}),
        ("decision_tree", {"prediction": "no", "probability": 0.6842105263157895}),
        ("nearest_neighbours", {"prediction": 99.03565973483839}),
    ],
)
def test_saved_models_still_predict_the_same(name, expected, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "registry")

    predicted = wb.Registry(folder).predict_one(name, ROW)

    assert {key: predicted[key] for key in expected} == pytest.approx(expected)
