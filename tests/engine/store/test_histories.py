"""Random histories, against a dict that is changed in the same way."""

import itertools
import random
from collections import Counter

import polars as pl
import pytest


def bag(rows):
    return Counter(frozenset((k, v) for k, v in row.items() if v is not None) for row in rows)


def play(store, seed):
    """The rows by id, for each version."""
    draw = random.Random(seed)
    names = ["part", "x"]

    def rows_for(ids):
        choices = {"part": ["a", "b/c %", None], "x": [1, 2, None], "late": [None, 0.5, 1.5]}
        return {id: {"id": id} | {name: draw.choice(choices[name]) for name in names} for id in ids}

    rows = rows_for(range(12)) | {12: {"id": 12, "part": "a", "x": 1}}
    store.write("t", list(rows.values()), partition_by="part" if seed % 2 else None)
    versions = {0: rows}
    for step in range(9):
        names += ["late"] if step == 4 else []
        action = draw.choice(
            ["append", "upsert", "upsert", "delete", "where", "replace", "compact"]
        )
        ids = draw.sample(range(25), 6)
        if action == "compact":
            version = store.compact("t")
        elif action == "delete":
            version = store.delete("t", [{"id": id} for id in ids], key="id")
            rows = {id: row for id, row in rows.items() if id not in ids}
        elif action == "where":
            version = store.delete("t", where="row.x == null AND row.part != @p", bind={"p": "a"})
            rows = {id: row for id, row in rows.items() if row["x"] or row["part"] == "a"}
        else:
            new = rows_for(id for id in ids if action != "append" or id not in rows)
            key = "id" if action == "upsert" else None
            version = store.write("t", list(new.values()), mode=action, key=key)
            rows = new if action == "replace" else rows | new
        versions[version] = rows
    return versions


def expected_diff(before, after):
    return {
        id: "ADDED" if id not in before else "MODIFIED" if id in after else "DELETED"
        for id in sorted(before | after)
        if id not in before or id not in after or bag([before[id]]) != bag([after[id]])
    }


@pytest.mark.parametrize("seed", range(4))
def test_every_version_and_every_difference(store, seed):
    versions = play(store, seed)
    table = store.table("t")
    assert [row["version"] for row in store.history("t").to_list()] == list(versions)
    for version, rows in versions.items():
        assert bag(store.read("t", version=version).to_list()) == bag(rows.values())
    assert bag(pl.read_delta(store.folder / "t").to_dicts()) == bag(rows.values())

    for first, last in [*itertools.pairwise(versions), (0, 4), (2, version), (0, version)]:
        before, after = versions[first], versions[last]
        removed, added = (bag(part.to_pylist()) for part in table.row_changes(first, last))
        assert removed <= bag(before.values())
        assert bag(before.values()) - removed + added == bag(after.values())
        found = store.diff("t", first, last, key="id").to_list()
        assert [(row["id"], row["change"]) for row in found] == [
            *expected_diff(before, after).items()
        ]
        for row in found:
            assert row["x_before"] == before.get(row["id"], {}).get("x")
            assert row["x_after"] == after.get(row["id"], {}).get("x")
    backwards = store.diff("t", last, 0, key="id").to_list()
    assert {row["id"]: row["change"] for row in backwards} == expected_diff(after, versions[0])

    replayed = {}
    for event in store.changes("t").to_list():
        if event["change"] == "DELETED":
            del replayed[event["id"]]
        else:
            replayed[event["id"]] = {name: event[name] for name in table.names}
    assert bag(replayed.values()) == bag(after.values())


def test_equal_rows_are_counted(store):
    store.write("t", [{"x": 1, "y": 1}] * 3 + [{"x": 2, "y": 1}])
    store.delete("t", where="row.x == 1")
    store.write("t", [{"x": 1, "y": 1}])
    table = store.table("t")
    assert [len(part) for part in table.row_changes(0, 1)] == [3, 0]
    assert [part.to_pylist() for part in table.row_changes(0, columns=["x"])] == [
        [{"x": 1}] * 2,
        [],
    ]
    assert [len(part) for part in table.row_changes(-1)] == [0, 2]
