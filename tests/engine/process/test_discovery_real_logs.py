import json

import pytest

from tests.support import LOGS, needs_logs
from workbench import EventLog, ProcessModel


@needs_logs
@pytest.mark.parametrize(
    "name", ["receipt.csv", "sepsis.csv", "helpdesk.xes.gz", "traffic_fines.parquet"]
)
def test_models_of_real_logs(name):
    facts = json.loads((LOGS / "expected.json").read_text())[name]
    columns = {key: facts[key] for key in ("case", "activity", "timestamp")}
    log = EventLog(LOGS / name, lifecycle=None, **columns)
    assert log.align(log.discover("inductive")).fitness == 1
    assert log.align(log.discover("heuristic")).fitness > 0.9

    ours, pm4pys = log.discover("inductive", noise=0.2), ProcessModel.read(LOGS / facts["model"])
    assert log.align(ours).fitness > log.align(pm4pys).fitness - 0.03
    assert log.precision(ours) > facts["precision"] - 0.01
    assert len(ours.net.transitions) < len(pm4pys.net.transitions)
