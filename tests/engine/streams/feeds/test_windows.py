"""What fires, on worked examples and against a brute-force reading of the rules."""

import itertools
import random

import pytest

import workbench as wb


def above_one_and_rising(row, other_row, first):
    if first:
        return [row["x"]] if row["x"] > 1 else []
    return row["x"] > other_row["x"]


def flat(matches):
    return [x for [x] in matches]


TIME, RISING = {"window_type": "time"}, {"match_type": "matchRecognise"}
GAPS = {"consecutive": "nonConsecutive"}
EXAMPLES = {
    "standard": ({}, "2 3 0 4 5 6 7", [[4, 5, 6]]),
    "gaps": (GAPS, "2 0 3 0 0 4 5 6", [[4, 5, 6]]),
    "time": (TIME | {"window_size": 10}, "2@0 3@6 4@11 5@16", [[3, 4, 5]]),
    "no restart": (
        {"reset_strategy": "noRestart"},
        "2 3 4 5 6",
        [[2, 3, 4], [2, 3, 4, 5], [3, 4, 5, 6]],
    ),
    "rising": (RISING, "10 11 9 19 20", [[9, 19, 20]]),
    "rising in time": (RISING | TIME, "14@0 15@3 16@5 17@6", [[15, 16, 17]]),
    "rising with gaps": (RISING | GAPS, "10 11 9 19 20", [[10, 11, 19], [9, 19, 20]]),
    "every minute": (
        TIME | {"match_type": "every", "window_size": 60, "number_of_matches": None},
        "2@5 0@20 4@59 6@60 8@190",
        [[2, 4], [6], [8]],
    ),
    "every four rows": ({"match_type": "every"}, "2 0 3 4 5 0 0 6 7 8 9", [[2, 3, 4]]),
    "only stores": ({"number_of_matches": 0}, "2 3 4 5", []),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_worked_examples(name):
    options, rows, expected = EXAMPLES[name]
    feed, seen = wb.Feed("numbers"), []
    options = {"window_size": 4, "number_of_matches": 3} | options
    window = feed.window("w", above_one_and_rising, flat, **options)
    window.subscribe(seen.append)
    for x, _, time in (word.partition("@") for word in rows.split()):
        feed.push({"x": int(x), "timestamp": int(time or 0)})
    feed.flush()
    assert seen == window.results() == expected


def test_trades_with_a_row_function_of_all_six_arguments():
    def rising_volume(parameters, joins, row, otherRow, sequence, matchRecogniseFirst):
        if matchRecogniseFirst:
            return list(row.values())[:3] if row["price"] > parameters[sequence] else []
        return row["volume"] > otherRow["volume"]

    def mean_volume(matches):
        return sum(match[2] for match in matches) / len(matches)

    feed = wb.Feed("trades")
    options = {"window_size": 4, "number_of_matches": 3} | RISING | TIME
    low = feed.window("low", rising_volume, mean_volume, parameters=[0.5] * 3, **options)
    steep = feed.window("steep", rising_volume, mean_volume, parameters=[1, 1, 2], **options)
    for price, volume in [(1.01, 14), (1.02, 15), (2.00, 16)]:
        feed.push({"symbol": "GOOG", "price": price, "volume": volume, "timestamp": 0})
    assert (low.results(), steep.results()) == ([15], [])


def brute_force(rows, size, matches, kind, match_type, consecutive, restart):
    """Gives what fires, each row's `sequence`, and what the window holds in the end."""

    def in_window(now):
        if kind == "size":
            return range(max(0, now - size + 1), now + 1)
        newest = max(time for _, time in rows[: now + 1])
        return [at for at in range(now + 1) if newest - rows[at][1] <= size]

    xs = [x for x, _ in rows]
    held = [[xs[at]] for at in in_window(len(rows) - 1) if xs[at] > 1]
    fired, sequences, runs = [], [], []
    if match_type == "every":
        periods = {}
        for at, (x, time) in enumerate(rows):
            period = periods.setdefault((at if kind == "size" else time) // size, [])
            sequences.append(len(period))
            period += [x] * (x > 1)
        if kind == "size":
            periods.pop(len(rows) // size, None)
        return [it for it in periods.values() if len(it) >= matches > 0], sequences, held
    for now, x in enumerate(xs):
        alive = in_window(now)
        runs = [tuple(at for at in run if at in alive) for run in runs]
        runs = [list(run) for run in dict.fromkeys(runs) if run]
        sequences.append(len(runs[0]) if runs else 0)
        if x <= 1:
            runs = [] if consecutive else runs
            continue
        passes = [match_type == "standard" or x > xs[run[-1]] for run in runs]
        runs = [run + [now] * passed for run, passed in zip(runs, passes, strict=True)]
        if not runs or not all(passes):
            runs = [[now]] if consecutive else [*runs, [now]]
        firing = [run for run in runs if run[-1] == now and len(run) >= matches > 0]
        fired += [[xs[at] for at in run] for run in firing]
        runs = [run for run in runs if not (restart and run in firing)]
    return fired, sequences, held


@pytest.mark.parametrize("kind", ["size", "time"])
@pytest.mark.parametrize("match_type", ["standard", "match_recognise", "every"])
def test_equal_to_brute_force(kind, match_type):
    def spy(row, other_row, first, sequence, parameters):
        parameters += [sequence] * first
        return above_one_and_rising(row, other_row, first)

    generator = random.Random(5)
    for consecutive, restart, _ in itertools.product([True, False], [True, False], range(60)):
        size, matches = generator.randint(1, 9), generator.randint(0, 4)
        rows, newest = [], -20
        for _ in range(40):
            newest += generator.choice([0, 0, 1, 1, 2, 7])
            slack = newest % size if match_type == "every" else size
            rows.append((generator.randint(0, 9), newest - generator.randint(0, slack)))
        feed, sequences = wb.Feed("numbers"), []
        window = feed.window(
            "w",
            spy,
            flat,
            window_size=size,
            number_of_matches=matches,
            window_type=kind,
            match_type=match_type,
            consecutive=consecutive,
            reset_strategy="restart" if restart else "no_restart",
            parameters=sequences,
        )
        window.search([0])  # from here on, the index must be kept up
        feed.push([{"x": x, "timestamp": time} for x, time in rows])
        feed.flush()
        expected = brute_force(rows, size, matches, kind, match_type, consecutive, restart)
        assert (window.results(), sequences, window.search(["_"])) == expected
        assert window.search([5]) == [it for it in expected[2] if it == [5]]
