import json

from tests.engine.streams.actions.support import action, numbers
from tests.servers import read_topic


def test_rows_arrive_in_order(start, kafka_cluster):
    dispatcher = start(kafka=kafka_cluster).run(numbers(5000), action("kafka", "hits"))
    assert (dispatcher.errors, dispatcher.counts["sent"]) == ([], 5000)
    records = read_topic(kafka_cluster, "hits", 5000)
    assert [json.loads(record.value())["n"] for record in records] == list(range(5000))
    assert {record.key() for record in records} == {b"watch"}


def test_a_message_that_is_too_large_fails_alone(start, kafka_cluster):
    dispatcher = start(kafka={"bootstrap.servers": kafka_cluster, "message.max.bytes": 1000})
    dispatcher.run([{"x": "a"}, {"x": "b" * 2000}, {"x": "c"}], action("kafka", "sizes", "${x}"))
    [error] = dispatcher.errors
    assert "MSG_SIZE_TOO_LARGE" in error
    assert [record.value() for record in read_topic(kafka_cluster, "sizes", 2)] == [b"a", b"c"]


def test_failures_say_why_and_print_nothing(start, refusing_port, capfd):
    clusters = {
        "did not confirm": f"127.0.0.1:{refusing_port}",
        "no.such.setting": {"no.such.setting": 1},
        "wb.Outlets(kafka=)": None,
    }
    for expected, cluster in clusters.items():
        dispatcher = start(kafka=cluster, timeout=0.1, retries=1)
        [error] = dispatcher.run(numbers(1), action("kafka", "hits")).errors
        assert expected in error
    assert capfd.readouterr().err == ""
