import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import workbench as wb
from tests.engine.serving.exports import rows
from workbench.engine.serving.health import Tally
from workbench.extension.serving import pages

ROW = {"b": 1.0, "a": 0.0, "c": 0.0}


class Offset(wb.Backend):
    features = ("a",)

    def __init__(self, offset):
        self.offset = offset

    def run(self, rows):
        return rows["a"].to_numpy() + self.offset

    def save(self, folder):
        (folder / "offset").write_text(str(self.offset))

    @classmethod
    def load(cls, folder):
        return cls(float((folder / "offset").read_text()))


def test_versions(registry, scaled):
    first = registry.register("risk", scaled(1))
    latest, other = registry["risk"], wb.Registry(registry.folder)
    assert other.register("risk", scaled(2)).version == 2
    assert (first.predict_one(ROW), latest.predict_one(ROW)) == (
        {"prediction": 1},
        {"prediction": 2},
    )
    with pytest.raises(wb.ModelError, match="several versions"):
        registry.unregister("risk")
    other.unregister("risk", version=2)
    assert latest.predict_one(ROW) == {"prediction": 1}
    assert registry.register("risk", scaled(3)).version == 3
    with pytest.raises(wb.ModelError, match="already has a version 3"):
        registry.register("risk", scaled(4), version=3)
    registry.register("risk", first, version="v1.0")
    assert [row["version"] for row in other.models().to_list()] == ["1", "3", "v1.0"]
    for version in (1, 3, None):
        registry.unregister("risk", version=version)
    assert "risk" not in other
    assert not list((registry.folder / "models").iterdir())
    with pytest.raises(wb.ModelError, match="no model named `risk`"):
        latest.predict_one(ROW)


def test_a_version_that_is_replaced_at_once_is_noticed(registry):
    other = wb.Registry(registry.folder)
    for offset in range(20):
        registry.register("m", Offset(offset), version=1)
        assert other.predict_one("m", ROW, version=1) == {"prediction": offset}
        registry.unregister("m")


def test_an_automl_model_comes_back_the_same(registry, trained):
    model, sales = trained
    registry.register("large", model, description="Above the median")
    again = wb.Registry(registry.folder)
    assert again.predict("large", sales).to_arrow() == model.predict(sales).to_arrow()
    (listed,) = again.models().to_list()
    assert (listed["algorithm"], listed["features"]) == (model.algorithm, len(model.features))
    assert listed["created"] < listed["last_used"]


def test_names_are_only_text(registry):
    for name in ("../up", "Risk", "risk", "<b>"):
        registry.register(name, Offset(1))
    assert list(registry) == ["../up", "<b>", "Risk", "risk"]
    assert list(registry.folder.parent.iterdir()) == [registry.folder]
    assert "<b>" not in pages.registry_page(registry)["text/html"]
    assert "<b>" not in pages.served_page(registry["<b>"])["text/html"]


def test_health(registry, classifier):
    registry.register("risk", classifier)
    assert registry.health().to_list()[0]["p99_ms"] is None
    registry.predict("risk", rows(10))
    registry.predict_one("risk", ROW)
    with pytest.raises(wb.ModelError):
        registry.predict_one("risk", {})
    (health,) = wb.Registry(registry.folder).health("risk").to_list()
    assert (health["requests"], health["errors"], health["rows"]) == (3, 1, 11)
    assert 0 < health["mean_ms"] <= health["p99_ms"]


def test_p99_is_of_the_latest_thousand():
    seconds, total = np.random.default_rng(0).exponential(size=1500), Tally()
    total.add(Tally(1500, seconds=seconds.sum(), latest=seconds))
    assert total.p99_ms == 1000 * np.percentile(seconds[500:], 99, method="inverted_cdf")
    assert total.mean_ms == pytest.approx(1000 * seconds.mean())


def test_threads_and_processes_lose_nothing(registry, scaled):
    registry.register("risk", scaled(1))
    script = f"""if True:
        import sys, workbench as wb
        registry = wb.Registry(sys.argv[1])
        for _ in range(5):
            registry.register("copy", registry["risk"])
            registry.predict_one("risk", {ROW})
    """
    command = [sys.executable, "-c", script, registry.folder]
    processes = [subprocess.Popen(command) for _ in range(2)]

    def work(turn):
        if turn % 40 == 0:
            registry.register("copy", Offset(turn))
            registry.health()
        return registry.predict_one("risk", ROW)["prediction"]

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(work, range(400))) == {1}
    assert [process.wait() for process in processes] == [0, 0]
    assert registry.health("risk").to_list()[0]["requests"] == 410
    assert [row["version"] for row in registry.health("copy").to_list()] == list(range(1, 21))


def test_what_cannot_be_registered_leaves_nothing(registry):
    class Unsaved(wb.Backend):
        features, run = ("a",), None

    with pytest.raises(wb.ModelError, match="type dict cannot be registered"):
        registry.register("m", {})
    with pytest.raises(wb.ModelError, match="cannot be kept on disk"):
        registry.register("m", Unsaved())
    assert not list(registry.folder.glob("models/*"))


def test_the_files_of_the_first_format(tmp_path):
    """Written out here, so that a change to the layout fails."""
    entry = {"id": "0" * 32, "name": "m", "version": 1, "kind": f"{__name__}:Offset"}
    entry |= {"algorithm": "Offset", "task": "regression", "features": ["a"]}
    entry |= {"description": "", "created": 1.8e9}
    folder = tmp_path / "models" / entry["id"]
    folder.mkdir(parents=True)
    (folder / "offset").write_text("4")
    health = {"requests": 2, "errors": 1, "rows": 1, "seconds": 3, "last_used": 1, "latest": [1, 2]}
    (folder / "health.json").write_text(json.dumps(health))

    def opened(format=1, **changes):
        index = {"format": format, "models": [entry | changes], "highest": {"m": 1}}
        (tmp_path / "registry.json").write_text(json.dumps(index))
        return wb.Registry(tmp_path)

    assert opened().health().to_list()[0]["mean_ms"] == 1500
    assert opened().predict_one("m", ROW) == {"prediction": 4}
    with pytest.raises(wb.ModelError, match="later release"):
        opened(format=2)
    with pytest.raises(wb.ModelError, match="damaged"):
        opened(id="..")
    with pytest.raises(wb.ModelError, match="not defined"):
        opened(kind="this:Model").predict_one("m", ROW)
    assert "this" not in sys.modules
