"""Seeded events and rules, each rule with a function that gives its rows by brute force."""

import datetime
import math

import pytest

from tests.engine.streams import oracle
from tests.engine.streams.oracle import Step

START = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
DELAY = 4


def at(seconds):
    return START + datetime.timedelta(seconds=seconds)


def random_events(random, count, *, disorder=0):
    """Some fields are absent at first, and `x` starts with whole numbers."""
    events, time = [], -20
    for position in range(count):
        time += random.choice([0, 0, 1, 1, 1, 2, 7])
        second = time - random.randint(0, disorder)
        event = {"timestamp": at(second), "t": second, "type": random.choice("AABBC")}
        choices = {
            "k": ["p", "p", "q", None],
            "j": [1, 2],
            "v": [None, -2, 0, 1, 1, 2, 3],
            "w": [None, 0, 1, 2],
            "x": [None, 1, -3] + [0.5, -2.25] * (position > count // 3),
            "s": [None, "", "a", "A", "ab", "a%", "é"],
        }
        for name, values in choices.items():
            if position > count // 10 or random.random() < 0.5:
                event[name] = random.choice(values)
        events.append(event)
    return events


def random_rule(random):
    keys = random.choice([[], ["k"], ["j"], ["k", "j"], ["x"]])
    filters = random.random() < 0.3
    text, rows_of = random.choice([_window_rule, _pattern_rule])(random)
    text += f" GROUP BY {', '.join(keys)}" * bool(keys)
    text = "WHERE NOT w = 1 " * filters + text

    def key_of(event):
        return tuple(event.get(key) for key in keys)

    def expected(events, delay):
        events = oracle.on_time(events, delay)
        events = [event for event in events if not filters or event.get("w") in (0, 2)]
        rows = rows_of(events, key_of)
        return [row | dict(zip(keys, key_of(last), strict=True)) for row, last in rows]

    return text, expected


def _random_aggregates(random):
    names = random.choices("vxs", k=random.randint(1, 4))
    forms = {"s": oracle.AGGREGATES}
    return [(random.choice(list(forms.get(name, oracle.ON_NUMBERS))), name) for name in names]


def _window_rule(random):
    kind = random.choice(["HOPPING", "HOPPING", "SLIDING", "SESSION", "COUNT", "RUNNING"])
    size = random.choice([1, 2, 5, 12])
    slide = random.choice([size, 1, 3, 7])
    clause = {
        "HOPPING": f"WINDOW HOPPING({size}s, {slide}s)",
        "SLIDING": f"WINDOW SLIDING({size}s)",
        "SESSION": f"WINDOW SESSION({size}s)",
        "COUNT": f"WINDOW COUNT({size}, {slide})",
        "RUNNING": "",
    }[kind]
    aggregates = _random_aggregates(random)
    items = [f"{form.format(name)} AS c{at}" for at, (form, name) in enumerate(aggregates)]
    fewest = random.choice([0, 0, 2])
    text = f"SELECT s, {', '.join(items)} {clause}" + f" HAVING COUNT(*) >= {fewest}" * bool(fewest)

    def rows_of(events, key_of):
        for start, end, inside in oracle.windows(events, key_of, kind, size, slide):
            row = (
                {"window_start": at(start), "window_end": at(end)}
                if clause
                else {"timestamp": at(end)}
            )
            for position, (form, name) in enumerate(aggregates):
                row[f"c{position}"] = oracle.aggregate(form, name, inside)
            if len(inside) >= fewest:
                yield row | {"s": inside[-1].get("s")}, inside[-1]

    return text, rows_of


def _known(test):
    return lambda left, right: left is not None and right is not None and test(left, right)


LESS, EQUAL, DIFFERS = (
    _known(t) for t in (lambda a, b: a < b, lambda a, b: a == b, lambda a, b: a != b)
)


def _last(events, name):
    return events[-1].get(name) if events else None


def _random_condition(random, earlier):
    """Text and a test. `earlier` is the position of an earlier step, or None."""
    own = {
        "": None,
        "v > 0": lambda e, _: LESS(0, e.get("v")),
        "s LIKE 'a%'": lambda e, _: (e.get("s") or "").startswith("a"),
    }
    if earlier is None:
        return random.choice([("", None), *own.items()])
    step = f"s{earlier + 1}"

    def over(form, name, attempt):
        return oracle.aggregate(form, name, attempt.of(earlier))

    def lower(text):
        return text and text.lower()

    across = {
        f"v = {step}.v": lambda e, a: EQUAL(e.get("v"), _last(a.of(earlier), "v")),
        "v = s1.v": lambda e, a: EQUAL(e.get("v"), _last(a.of(0), "v")),
        "s1.v = w": lambda e, a: EQUAL(e.get("w"), _last(a.of(0), "v")),
        f"x > {step}.x": lambda e, a: LESS(_last(a.of(earlier), "x"), e.get("x")),
        f"s != {step}.s": lambda e, a: DIFFERS(e.get("s"), _last(a.of(earlier), "s")),
        f"s < MAX({step}.s)": lambda e, a: LESS(e.get("s"), over("MAX({})", "s", a)),
        f"LOWER(s) = LOWER({step}.s)": lambda e, a: EQUAL(
            lower(e.get("s")), lower(_last(a.of(earlier), "s"))
        ),
        f"v > COALESCE({step}.v, 0)": lambda e, a: LESS(_last(a.of(earlier), "v") or 0, e.get("v")),
        "v < PREV(v)": lambda e, a: LESS(e.get("v"), _last(a.events, "v")),
        f"v < AVG({step}.x)": lambda e, a: LESS(e.get("v"), over("AVG({})", "x", a)),
        f"x = FIRST({step}.x)": lambda e, a: EQUAL(e.get("x"), over("FIRST({})", "x", a)),
        f"w = DISTINCT_COUNT({step}.s)": lambda e, a: EQUAL(
            e.get("w"), over("DISTINCT_COUNT({})", "s", a)
        ),
        f"COUNT({step}) < 2": lambda e, a: len(a.of(earlier)) < 2,
    }
    return random.choice([*own.items(), *across.items(), *[("", None)] * 5])


def _random_steps(random, kind, strict):
    count, steps, texts = random.randint(1, 4), [], []
    same_value = kind == "SEQ" and random.random() < 0.25
    for position in range(count):
        step = Step(random.choice(["A", "B", "C", "AB", ""]))
        if kind == "SEQ":
            can_negate = position and steps[-1].least and not strict
            step.negated = bool(can_negate) and random.random() < 0.25
            if not step.negated:
                is_inner = 0 < position < count - 1 and not steps[-1].negated
                limits = [(1, 1), (1, 1), (1, math.inf), (2, 3), (2, math.inf)]
                step.least, step.most = random.choice(limits + [(0, 1), (0, math.inf)] * is_inner)
        visible = [at for at, other in enumerate(steps) if not other.negated and kind == "SEQ"]
        condition, step.test = _random_condition(
            random, random.choice(visible) if visible else None
        )
        if same_value and position:
            name = "w" if step.types == "B" else "v"
            condition = f"{name} = s1.v"
            step.test = lambda e, a, name=name: EQUAL(e.get(name), _last(a.of(0), "v"))
        most = "" if step.most == math.inf else step.most
        text = "NOT " * step.negated + (" OR ".join(step.types) or "ANY")
        text += f"{{{step.least},{most}}}" * ((step.least, step.most) != (1, 1))
        texts.append(text + f" WHERE {condition}" * bool(condition))
        steps.append(step)
    return steps, texts


def _pattern_rule(random):
    kind = random.choice(["SEQ"] * 6 + ["AND", "OR"])
    strict, overlapping = kind == "SEQ" and random.random() < 0.2, random.random() < 0.4
    steps, texts = _random_steps(random, kind, strict)
    within = random.choice([3, 10, 25] + [math.inf] * (not steps[-1].negated))
    positive = [at for at, step in enumerate(steps) if not step.negated]
    reads = [(*pair, random.choice([*positive, None])) for pair in _random_aggregates(random)]
    items = [
        f"{form.format(name if step is None else f's{step + 1}.{name}')} AS c{at}"
        for at, (form, name, step) in enumerate(reads)
    ]
    shown = random.choice(positive)
    text = (
        f"SELECT s{shown + 1}.s AS own, COUNT(*), {', '.join(items)}"
        f" PATTERN {'STRICT ' * strict}{kind}({', '.join(texts)})"
        + f" WITHIN {within}s" * (within != math.inf)
        + " AFTER MATCH SKIP TO NEXT" * overlapping
    )

    def rows_of(events, key_of):
        options = {"within": within, "strict": strict, "overlapping": overlapping}
        for start, end, attempt in oracle.matches(events, key_of, kind, steps, **options):
            row = {"match_start": at(start), "match_end": at(end), "count": len(attempt.taken)}
            for position, (form, name, step) in enumerate(reads):
                covered = attempt.events if step is None else attempt.of(step)
                row[f"c{position}"] = oracle.aggregate(form, name, covered)
            yield row | {"own": _last(attempt.of(shown), "s")}, attempt.events[-1]

    return text, rows_of


def assert_same(rows, expected, rule):
    assert len(rows) == len(expected), rule
    for row, wanted in zip(rows, expected, strict=True):
        close = {
            name: pytest.approx(value, abs=1e-9) if isinstance(value, float) else value
            for name, value in wanted.items()
        }
        assert row == close, rule
