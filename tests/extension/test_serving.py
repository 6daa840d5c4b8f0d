import pytest
from IPython.core.completer import provisionalcompleter

import workbench as wb
from tests.engine.serving import exports
from workbench.engine.workspace.functions import DOMAIN_FUNCTIONS


@pytest.fixture
def notebook(shell, tmp_path):
    content = exports.classifier(["low", "mid", "high"]).SerializeToString()
    backend, registry = wb.OnnxModel(content, features=exports.FEATURES), wb.Registry(tmp_path)
    events = [{"timestamp": "2026-01-01T00:00:00", "a": 0, "b": 0, "c": 1}]
    risk = registry.register("risk", backend)
    shell.user_ns.update(backend=backend, registry=registry, risk=risk, events=events)
    return shell


@pytest.mark.parametrize(
    "cell",
    [
        "%%aql\nFOR e IN events RETURN {p: PREDICT(@risk, e)}",
        "%%epl\nSELECT PREDICT(@risk, *) AS p",
    ],
)
def test_a_variable_is_a_model(notebook, cell):
    assert notebook.run_cell(cell).result.to_list()[0]["p"] == "high"


@pytest.mark.parametrize("start", ["%%aql\nRETURN ", "%%epl events\nWHERE "])
def test_completion_offers_domain_functions_and_models(notebook, start):
    def offered(typed):
        with provisionalcompleter():
            found = notebook.Completer.completions(start + typed, len(start + typed))
            return [completion.text for completion in found]

    for name in DOMAIN_FUNCTIONS:
        assert name in offered(name[:-1])
    assert offered("PREDICT(@ris") == ["@risk"]


@pytest.mark.parametrize(
    ("name", "shown"),
    [("registry", "requests"), ("risk", "b, a, c"), ("backend", "low, mid, high")],
)
def test_displays(notebook, name, shown):
    bundle, _ = notebook.display_formatter.format(notebook.user_ns[name])
    assert shown in bundle["text/html"]
    assert shown in bundle["text/plain"]
