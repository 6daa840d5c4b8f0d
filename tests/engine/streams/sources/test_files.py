import json
import random

import pytest

import workbench as wb


def lines(*numbers):
    return "".join(json.dumps({"timestamp": n, "n": n}) + "\n" for n in numbers)


def append(path, content, source=None):
    with path.open("ab") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    assert source is None or source.catch_up(30)


def test_a_file_appears_grows_is_truncated_and_rotated(stream, rows, tmp_path):
    path = tmp_path / "app.log"
    source = stream.attach(path)
    source.catch_up(30)
    assert source.state == "waiting"
    append(path, lines(0) + lines(1000)[:9], source)
    assert rows("n") == [0]
    append(path, lines(1000)[9:] + "oops\n\n[1]\n", source)
    path.write_text(lines(2000, 3000, 4000))  # longer than before
    source.catch_up(30)
    rotated = path.rename(tmp_path / "app.log.1")
    append(rotated, lines(5000).strip())
    append(path, lines(6000), source)
    assert rows("n") == list(range(0, 7000, 1000))
    assert [row["event"] for row in stream.rejects().to_list()] == ["oops", "[1]"]


def test_a_large_backlog_with_odd_lines(stream, rows, tmp_path):
    events = [{"timestamp": n, "n": n, "day": "2026-01-02"} for n in range(20_000)]
    events[9000]["extra"], events[12_000]["n"], events[15_000]["n"] = True, 0.5, "many"
    texts = [json.dumps(event) for event in events]
    texts[17_000] = texts[17_000][:-3]
    (path := tmp_path / "events.jsonl").write_text("\n".join(texts) + "\n")
    stream.attach(path).catch_up(30)
    assert rows("n") == [
        event["n"] for at, event in enumerate(events) if at not in (15_000, 17_000)
    ]
    assert (rows("extra").count(True), set(rows("day"))) == (1, {"2026-01-02"})
    assert stream.counts["rejected"] == 2


PLAIN = (
    "timestamp,zip,price,ok,note\n"
    '2026-03-13 10:00:00,007,1.5,true,"Zoë, ""Z""\nsecond line"\n'
    "2026-03-14 10:00:00,12,NA,FALSE,déjà vu\n"
    "2026-04-01 10:00:00,34,3,,5\n"
)
GERMAN = (
    "timestamp;zip;price;note\r\n13.03.2026 10:00;007;1.234,50;Größe für Müller\r\n"
    "01.04.2026 10:00;12;2,5;Straße\r\n"
)
SAVED = {
    "plain": PLAIN.encode(),
    "mark": PLAIN.replace("\n2026", "\r\n2026").encode("utf-8-sig"),
    "german": GERMAN.encode("cp1252"),
    "unicode": GERMAN.replace(";", "\t").encode("utf-16"),
    "title": b"Export of sales\n\ntimestamp,n\n2026-03-13,1\n2026-03-14,2\n",
    "days": b"sep=|\ntimestamp|n\n13/03/2026 10:00|1\n01/04/2026 10:00|2\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_csv_is_read_as_wb_read_does_however_it_is_cut(stream, rows, tmp_path, name):
    path, content, rng = tmp_path / "events.csv", SAVED[name], random.Random(name)
    source = stream.attach(path)
    while content:
        size = rng.randrange(1, 30)
        append(path, content[:size], source)
        content = content[size:]
    assert rows() == wb.epl("SELECT *", {"events": wb.read(path)}).to_list()


def test_bad_csv_rows_are_rejected_alone(stream, rows, tmp_path):
    append(path := tmp_path / "events.csv", "timestamp,n\n0,0\nsoon,1\n100,2\n")
    source = stream.attach(path)
    source.catch_up(30)
    append(path, b'200,3\n300\n400,many\n,4\n500,"5\n600,"6"x,\n700,7,7\n800,8\n', source)
    assert rows("n") == [0, 2, 3, 8]
    assert stream.counts["rejected"] == 7


def test_csv_that_leaves_a_question_open(stream, rows, tmp_path):
    append(path := tmp_path / "events.csv", "timestamp,n\n01/02/2026,1\n")
    with pytest.raises(wb.FileError, match="dayfirst"):
        stream.attach(path).wait(30)
    stream.attach(wb.sources.follow(path, dayfirst=True)).catch_up(30)
    assert [time.month for time in rows("timestamp")] == [2]


def test_csv_without_the_time(stream, tmp_path):
    append(path := tmp_path / "events.csv", "when,n\n2026-01-01,1\n2026-01-02,1\n")
    with pytest.raises(wb.StreamError, match="no field `timestamp`"):
        stream.attach(path).wait(30)


def test_starting_at_the_end_and_attaching_twice(stream, rows, tmp_path):
    append(path := tmp_path / "events.csv", "timestamp,n\n0,0\n100,")
    source = stream.attach(wb.sources.follow(path, start="end"))
    append(path, "1\n", source)
    again = stream.attach(path)
    append(path, "200,2\n", again)
    assert (rows("n"), source.state, list(stream.sources)) == ([1, 2], "stopped", ["events.csv"])


def test_a_checkpoint_finds_a_file_that_was_rotated_meanwhile(tmp_path):
    path, seen = tmp_path / "events.csv", []

    def run():
        with wb.Stream(unit="s", checkpoint=tmp_path / "saved") as stream:
            stream.rule("SELECT zip WATERMARK 0s").subscribe(lambda row: seen.append(row["zip"]))
            stream.attach(path).catch_up(30)

    append(path, "timestamp,zip\n0,007\n")
    run()
    append(path, "100,12\n")
    path.rename(tmp_path / "events.csv.1")
    append(path, "zip,timestamp\n34,200\n")
    run()
    assert seen == ["007", "12", "34"]


@pytest.mark.parametrize("name", ["a.parquet", "a.csv.gz", ""])
def test_what_cannot_be_followed(stream, tmp_path, name):
    with pytest.raises(wb.FileError):
        stream.attach(tmp_path / name)


def test_a_cell_run_twice_goes_on_where_the_first_run_was(tmp_path):
    path, seen = tmp_path / "events.jsonl", []
    for number in (0, 100):
        stream = wb.Stream("twice", unit="s", checkpoint=tmp_path / "saved")
        stream.rule("SELECT n WATERMARK 0s").subscribe(lambda row: seen.append(row["n"]))
        stream.checkpoint()
        append(path, lines(number), stream.attach(path))
    stream.close()
    assert (seen, wb.sources.running()) == ([0, 100], [])


@pytest.mark.parametrize(
    "content", [lines(0, 1).strip(), "timestamp,n\n0,0\n1,1"], ids=["json", "csv"]
)
def test_a_flush_takes_a_last_line_without_a_line_end(stream, rows, tmp_path, content):
    (path := tmp_path / "events.log").write_text(content)
    stream.attach(path).catch_up(30)
    assert rows("n") == [0]
    stream.flush()
    assert rows("n") == [0, 1]
