"""Random rules against the brute-force reading, however the events arrive."""

import os
import random

import pyarrow as pa
import pytest

import workbench as wb
from tests.engine.streams.random_rules import DELAY, assert_same, random_events, random_rule
from workbench.engine.columns import threads
from workbench.engine.streams import replay
from workbench.engine.streams.live import runner

SEEDS = range(int(os.environ.get("STREAM_SEEDS", 120)))


def cut(rng, events):
    while events:
        size = rng.choice([1, 1, 3, 20])
        yield events[0] if size == 1 else events[:size]
        events = events[size:]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_replay_equals_brute_force(seed, monkeypatch):
    rng = random.Random(seed)
    if seed % 2:  # as for a large table: several batches, threads and encoded text
        monkeypatch.setattr(replay, "BATCH_ROWS", 16)
        monkeypatch.setattr(threads, "MORSEL_ROWS", 32)
    (rule, expected), events = random_rule(rng), random_events(rng, 150, disorder=seed % 3 * 5)
    rows = (
        wb.Workspace(threads=3).epl(rule, {"events": events})
        if seed % 10 == 1
        else wb.epl(rule, {"events": events})
    )
    assert_same(rows.to_list(), expected(events, 10**6), rule)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_cut_and_any_disorder_give_the_same_rows(seed, monkeypatch):
    rng = random.Random(1000 + seed)
    monkeypatch.setattr(runner, "SPARE_EVENTS", rng.choice([25, 10**6]))
    (text, expected), events = random_rule(rng), random_events(rng, 120, disorder=DELAY + 2)
    stream, heard = wb.Stream(), []
    rule = stream.rule(f"{text} WATERMARK {DELAY}s")
    rule.subscribe(heard.append)
    for position, part in enumerate(cut(rng, events)):
        is_table = position > 5 and isinstance(part, list) and rng.random() < 0.3
        stream.push(
            pa.table({name: [e.get(name) for e in part] for name in events[-1]})
            if is_table
            else part
        )
    stream.flush()
    assert_same(rule.results().to_list(), expected(events, DELAY), text)
    assert_same(heard, expected(events, DELAY), text)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_checkpoint_at_any_point_changes_nothing(seed, tmp_path):
    rng = random.Random(2000 + seed)
    (text, expected), events = random_rule(rng), random_events(rng, 100, disorder=DELAY + 1)
    stops = sorted(rng.sample(range(101), 2))
    for start, stop in zip([0, *stops], [*stops, None], strict=True):
        with wb.Stream(checkpoint=tmp_path / "stream.ckpt") as stream:
            rule = stream.rule(f"{text} WATERMARK {DELAY}s")
            stream.push(events[start:stop])
            if stop is None:
                stream.flush()
    assert_same(rule.results().to_list(), expected(events, DELAY), text)
