"""What only a real kernel shows: imports, messages and interrupts."""

import json
import subprocess
import sys

import pytest
from jupyter_client.manager import start_new_kernel

from tests.extension.slow import ENDLESS_QUERY

PATIENCE_SECONDS = 120
HEAVY = {"anywidget", "duckdb", "numba", "numpy", "pandas", "plotly", "pyarrow"}


@pytest.fixture(scope="module")
def kernel():
    manager, client = start_new_kernel()

    def run(cell, listen=lambda message: None):
        """The kind and content of the cell's outputs."""
        outputs = []

        def hear(message):
            if not message["msg_type"].startswith(("comm", "status", "execute_input")):
                outputs.append((message["msg_type"], message["content"]))
                listen(message)

        client.execute_interactive(cell, output_hook=hear, timeout=PATIENCE_SECONDS)
        return outputs

    run.interrupt = manager.interrupt_kernel
    yield run
    client.stop_channels()
    manager.shutdown_kernel()


def test_loading_imports_no_large_library():
    code = "%load_ext workbench\nimport json, sys; print(json.dumps(list(sys.modules)))"
    output = subprocess.check_output([sys.executable, "-m", "IPython", "--quick", "-c", code])
    assert not HEAVY & set(json.loads(output))


def test_a_plain_import_registers_the_displays(kernel):
    kind, content = kernel("import workbench as wb; wb.aql('RETURN 1')")[-1]
    assert kind == "execute_result"
    assert "application/vnd.jupyter.widget-view+json" in content["data"]


def test_an_error_has_no_stack(kernel):
    kernel("%load_ext workbench")
    kind, content = kernel("%%aql\nRETURN NOPE(1)")[-1]
    assert kind == "error"
    assert content["traceback"][0].startswith("QueryError:")
    assert "  2 | RETURN NOPE(1)" in content["traceback"]
    assert len(content["traceback"]) < 8


@pytest.mark.parametrize("cell", ["%%aql\n{}", "%aql {}", "import workbench; workbench.aql({!r})"])
def test_long_work_shows_progress_stops_on_an_interrupt_and_tidies_up(kernel, cell):
    interrupts = [kernel.interrupt]

    def interrupt_on_progress(message):
        if message["msg_type"] == "update_display_data" and interrupts:
            interrupts.pop()()

    kernel("%load_ext workbench")
    outputs = kernel(cell.format(ENDLESS_QUERY), interrupt_on_progress)

    updates = [content["data"] for kind, content in outputs if kind == "update_display_data"]
    assert "<progress" in updates[0]["text/html"]
    assert updates[-1] == {}
    assert ("clear_output" in dict(outputs)) == cell.startswith("%%")
    assert outputs[-1][1]["traceback"] == ["KeyboardInterrupt: The work was stopped."]
    assert kernel("%aql RETURN 1")[-1][0] == "execute_result"
