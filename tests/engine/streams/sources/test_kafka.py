import contextlib
import json

import confluent_kafka

import workbench as wb


def produce(cluster, topic, values):
    producer = confluent_kafka.Producer({"bootstrap.servers": cluster, "log_level": 0})
    for at, value in enumerate(values):
        text = value if isinstance(value, str) else json.dumps(value)
        producer.produce(topic, text, partition=at % 3)
    assert producer.flush(30) == 0


def events(numbers):
    return [{"timestamp": n * 100, "n": n} for n in numbers]


def test_partitions_are_merged_and_offsets_committed(kafka_cluster, tmp_path):
    seen = []

    def run(**options):
        with wb.Stream(unit="s", **options) as stream:
            stream.rule("SELECT n WATERMARK 0s").subscribe(lambda row: seen.append(row["n"]))
            source = wb.sources.kafka("merged", kafka_cluster, group="watchers")
            assert stream.attach(source).catch_up(30)
            return stream.counts["rejected"]

    produce(kafka_cluster, "merged", [*events(range(5000)), "oops"])
    assert run(checkpoint=tmp_path / "saved") == 1
    settings = {"bootstrap.servers": kafka_cluster, "group.id": "watchers"}
    with contextlib.closing(confluent_kafka.Consumer(settings)) as consumer:
        places = [confluent_kafka.TopicPartition("merged", at) for at in range(3)]
        assert sum(place.offset for place in consumer.committed(places, 30)) == 5001
    produce(kafka_cluster, "merged", events(range(5000, 5010)))
    run()
    assert seen == list(range(5010))


def test_starting_at_the_end(stream, kafka_cluster):
    produce(kafka_cluster, "latest", events(range(5)))
    source = stream.attach(wb.sources.kafka("latest", kafka_cluster, start="end"))
    assert source.catch_up(30)
    assert source.counts["read"] == 0


def test_a_cluster_that_is_down_is_waited_for(stream, refusing_port):
    source = stream.attach(wb.sources.kafka("any", f"127.0.0.1:{refusing_port}"))
    assert not source.catch_up(0.2)
    assert source.state == "waiting"
