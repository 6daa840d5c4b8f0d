"""A process is killed at random moments, and starts again from its checkpoint."""

import itertools
import json
import os
import random
import subprocess
import sys
import time

import pytest

import workbench as wb
from tests.engine.streams.sources.test_kafka import produce

RULE = "SELECT a.n AS a, b.n AS b PATTERN SEQ(a: x, b: y) WITHIN 1d GROUP BY key WATERMARK 0s"
PROGRAM = """
import os, sys, time
import workbench as wb
from workbench.engine.streams.sources import files, kafka

files.BLOCK_BYTES, kafka.MESSAGES_A_READ = 2000, 30  # many moments between batches
rule, folder, cluster = sys.argv[1:]

def write(rows):
    os.write(1, "".join(f"{row['a']} {row['b']}\\n" for row in rows.to_list()).encode())
    time.sleep(0.005)

with wb.Stream(unit="s", checkpoint=f"{folder}/saved", checkpoint_every=0.02) as stream:
    stream.rule(rule).subscribe(write, batches=True)
    stream.keeper.listeners.append(lambda positions: os.write(1, b"saved\\n"))
    source = wb.sources.kafka("crashes", cluster) if cluster else f"{folder}/events.jsonl"
    assert stream.attach(source).catch_up(60)
"""


@pytest.mark.parametrize("kind", ["file", "kafka"])
def test_no_match_is_missing(kind, tmp_path, request):
    rng = random.Random(kind)
    events = [
        {"timestamp": 60 * n, "n": n, "type": rng.choice("xy"), "key": rng.randrange(40)}
        for n in range(4000)
    ]
    expected = {f"{row['a']} {row['b']}" for row in wb.epl(RULE, {"e": events}, unit="s").to_list()}
    cluster = request.getfixturevalue("kafka_cluster") if kind == "kafka" else ""
    if cluster:
        produce(cluster, "crashes", events)
    else:
        (tmp_path / "events.jsonl").write_text("".join(json.dumps(it) + "\n" for it in events))
    command, found = [sys.executable, "-c", PROGRAM, RULE, tmp_path, cluster], []
    for _ in range(3 if os.environ.get("CI") else 1):  # each start takes seconds
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            found += [process.stdout.readline() for _ in range(rng.randrange(20, 150))]
            # The first checkpoint may have been under way before those rows.
            for _ in range(2):
                found += itertools.takewhile(lambda line: line != "saved\n", process.stdout)
            time.sleep(rng.random() / 50)
            process.kill()
            found += process.stdout.readlines()
    last = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True
    ).stdout.splitlines()
    assert {line.strip() for line in found + last} - {"", "saved"} == expected
    assert not expected <= set(last)
