import gzip
import random
from xml.etree import ElementTree

import pandas as pd
import pytest
import r4pm

import workbench as wb
from tests.support import LOGS, needs_logs
from workbench.engine.process.xes.reading import read_xes
from workbench.engine.tables.files.reading import text

SAMPLE = """<?xml version="1.0" encoding="UTF-8"?>
<!-- <trace> in a comment -->
<log xmlns="http://www.xes-standard.org/">
  <global scope="event"><string key="concept:name" value="unknown"/></global>
  <classifier name="Both" keys="concept:name 'the state'"/>
  <string key="concept:name" value="the log"/>
  <trace>
    <event>
      <string value='R&amp;D &lt;&#233;&#x1F600;&gt;' key="concept:name" />
      <string key="the state" value="é>"></string>
      <date key="time:timestamp" value="2026-01-01T10:00:00.5+01:00"/>
      <int key="cost" value="3"><int key="cost" value="99"/></int>
      <list key="parts"><values><int key="cost" value="98"/></values></list>
    </event>
    <event>
      <string key="concept:name" value="b"/><string key="the state" value="x"/>
      <date key="time:timestamp" value="2026-01-01T08:00:00Z"/>
      <float key="cost" value="1.5"/><boolean key="urgent" value="true"/>
    </event>
    <string key="concept:name" value="NA"/><int key="size" value="1x"/>
  </trace>
  <trace/>
</log>
"""


def written(tmp_path, content, name="log.xes"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("chunk", [41, 43, 47, 53, 64, 1 << 22])
def test_a_file_cut_anywhere_reads_the_same(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(text, "CHUNK_BYTES", chunk)
    log = wb.EventLog(written(tmp_path, SAMPLE))
    assert log.to_arrow().drop_columns(["timestamp"]).to_pydict() == {
        "case": ["NA", "NA"],
        "activity": ["b", "R&D <é😀>"],
        "the state": ["x", "é>"],
        "cost": [1.5, 3.0],
        "urgent": [True, None],
        "case:size": ["1x", "1x"],
    }
    assert log.quality().to_list()[-1]["rows"] == 1


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (gzip.compress(SAMPLE.encode()), "Log.XES.gz"),
        (SAMPLE.replace("UTF-8", "UTF-16").encode("utf-16"), "log.xes"),
        (SAMPLE.replace("UTF-8", "ISO-8859-1").encode("latin-1"), "log.xes"),
        (SAMPLE.replace("\n", "\r\n").encode("utf-8-sig"), "log.xes"),
        (SAMPLE.strip().encode(), "log.xes"),
    ],
)
def test_encodings_and_classifiers(tmp_path, content, name):
    log = wb.EventLog(written(tmp_path, content, name), activity="Both")
    assert log.variants().to_list()[0]["variant"] == ["b+x", "R&D <é😀>+é>"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</log>", "", "ends at line 24"),
        ("</list>", "</lsit>", "line 13 closes an element"),
        ('value="b"', "value=b", "line 16 has a malformed tag"),
        ('value="b"', 'value="&b;"', "line 16 has an `&`"),
        ('value="b"', 'value="&#xD800;"', "line 16 has an `&`"),
        ("<log ", '<!DOCTYPE log [<!ENTITY b "c">]>\n<log ', "line 3 has a DOCTYPE"),
        ("<trace/>", "<a>" * 200, "line 22 nests"),
        ("</log>", "</log><log/>", "line 23 has an element outside"),
        ("2026-01-01T08:00:00Z", "noon", "`time:timestamp` is not a time in row 2"),
        ("<trace/>", '<event><string key="concept:name" value="c"/></event>', "empty in row 3"),
    ],
)
def test_a_broken_file_names_the_place(tmp_path, old, new, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.EventLog(written(tmp_path, SAMPLE.replace(old, new)))


def test_damage_never_loses_an_event_in_silence(tmp_path):
    generator, original = random.Random(1), SAMPLE.encode()
    for _ in range(300):
        at = generator.randrange(len(original))
        content = (
            original[:at] + generator.choice([b"", b"<", b'"', b"&", b"\xff"]) + original[at + 1 :]
        )
        try:
            table = read_xes(written(tmp_path, content)).table
        except wb.FileError:
            continue
        assert len(table) == 2


def test_export_and_read_back(tmp_path):
    table = wb.datasets.order_events(300).astype({"case": "str"})
    table["activity"] = table["activity"].replace("Ship goods", 'Ship <"&">\n\tgoods')
    table["case:amount"] = table.pop("amount")
    log = wb.EventLog(table)
    log.export(tmp_path / "log.xes.gz")
    again = wb.EventLog(tmp_path / "log.xes.gz").to_pandas()
    pd.testing.assert_frame_equal(again[list(log.names)], log.to_pandas())

    root = ElementTree.fromstring(gzip.decompress((tmp_path / "log.xes.gz").read_bytes()))
    assert len(root.findall("{*}trace")) == 300
    assert len(root.findall("{*}trace/{*}event")) == 2 * len(table)


def test_a_control_character_leaves_the_old_file(tmp_path):
    path = written(tmp_path, "old")
    log = wb.EventLog([{"case": 1, "activity": "a\x01", "timestamp": "2026-01-01"}])
    with pytest.raises(wb.FileError, match="control character"):
        log.export(path)
    assert path.read_text() == "old"


@needs_logs
@pytest.mark.parametrize("name", ["bpic2013_closed.xes.gz", "helpdesk.xes.gz"])
def test_every_column_equals_r4pms(name):
    ours = read_xes(LOGS / name).table.to_pandas()
    theirs = r4pm.df.import_xes(str(LOGS / name))[0].to_pandas()
    ours["time:timestamp"] = ours["time:timestamp"].dt.tz_convert(None)
    # r4pm gives a missing attribute the default that the file declares.
    pd.testing.assert_frame_equal(ours.fillna("UNKNOWN"), theirs.fillna("UNKNOWN"), check_like=True)


@pytest.mark.filterwarnings("ignore:::pm4py")
def test_pm4py_takes_the_log():
    import pm4py

    log = wb.EventLog(wb.datasets.order_events(200).sample(frac=1, random_state=0))
    expected = {tuple(row["variant"]): row["cases"] for row in log.variants().to_list()}
    assert pm4py.get_variants(log.to_pm4py()) == expected
