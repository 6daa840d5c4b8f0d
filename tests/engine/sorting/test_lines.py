import bisect
import itertools
import random
import tempfile

import pytest

from workbench.engine.errors import FileError, LimitError
from workbench.engine.sorting import layout
from workbench.engine.sorting.lines import Lines
from workbench.engine.sorting.sorter import Sorter, whole_lines
from workbench.engine.sorting.window import Window

AMPLE = 1 << 30


def odd_bytes(dice, longest):
    return bytes(dice.choices(b"\0\1\t\x0b\r a\x7f\x80\xff", k=dice.randrange(longest)))


SHAPES = {
    "any bytes": lambda dice, at: odd_bytes(dice, 20),
    "zeros": lambda dice, at: bytes(dice.randrange(40)),
    "jitter": lambda dice, at: b"2016-03-06 %09d" % (at + dice.randrange(20)),
    "stragglers": lambda dice, at: b"%06d" % (at if dice.random() < 0.97 else dice.randrange(9999)),
    "common prefix": lambda dice, at: b"x" * dice.choice([70, 300, 301]) + odd_bytes(dice, 4),
    "staircase": lambda dice, at: b"a" * dice.randrange(200) + b"b",
    "few values": lambda dice, at: dice.choice([b"", b"GET", b"GET\0", b"GET /index.html"]),
    "reversed": lambda dice, at: b"%06d" % (10**5 - at // 2),
}


def make_lines(shape, count, dice):
    return [SHAPES[shape](dice, at) for at in range(count)]


def text_of(lines):
    return b"".join(line + b"\n" for line in lines)


def in_chunks(lines, dice):
    text, size = text_of(lines), dice.choice([7, 300, 5000, AMPLE])
    return whole_lines((text[at : at + size] for at in range(0, len(text), size)), longest=AMPLE)


@pytest.mark.parametrize("shape", SHAPES)
def test_order_is_pythons_and_stable(shape):
    dice = random.Random(1)
    for count in [*range(70), 500, 6000]:
        lines = make_lines(shape, count, dice)
        assert Lines.of(lines).order().tolist() == sorted(range(count), key=lines.__getitem__)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("memory", [6000, 200_000, AMPLE])
def test_sorter_in_memory_and_through_a_file(shape, memory):
    dice = random.Random(2)
    for count in (0, 1, 50, 1500):
        lines = make_lines(shape, count, dice)
        lines.insert(count // 2, b"long" * 2000)
        with Sorter(memory=memory) as sorter:
            for text in in_chunks(lines, dice):
                sorter.add(text)
            assert b"".join(sorter.finish()) == text_of(sorted(lines))


def test_a_missing_temporary_folder_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))

    def overflow():
        with Sorter(memory=100) as sorter:
            for _ in range(2000):
                sorter.add(memoryview(b"a line\n" * 10))

    with pytest.raises(FileError, match="TMPDIR"):
        overflow()


def test_endless_lines_and_windows_are_refused():
    with pytest.raises(LimitError, match="longer than 1,000"):
        list(whole_lines(itertools.repeat(b"no line feed"), longest=1000))
    with pytest.raises(LimitError, match="smaller --window"):
        Window(10**9, memory=1000).add(memoryview(b"a\n" * 100))


def play(lines, size, dice):
    window = Window(size, memory=AMPLE)
    released = [*map(window.add, in_chunks(lines, dice)), window.finish()]
    in_order, late = (b"".join(texts).split(b"\n")[:-1] for texts in zip(*released, strict=True))
    return window, in_order, sorted(late)


def one_line_at_a_time(lines, size):
    written, held, late, until_flush, seen_late = [], [], [], size, 0
    for line in lines:
        bisect.insort(late if written and line < written[-1] else held, line)
        until_flush -= 1
        if not until_flush:
            size *= 2 if len(late) > seen_late else 1
            until_flush, seen_late = size, len(late)
            written, held = written + held[:-size], held[-size:]
    return written + held, late


@pytest.mark.parametrize("shape", SHAPES)
def test_window_equals_its_definition_and_names_a_size_that_is_enough(shape):
    dice = random.Random(3)
    for _ in range(40):
        lines = make_lines(shape, dice.choice([0, 3, 9, 40, 250]), dice)
        size = dice.choice([1, 2, 3, 8, 30])
        window, in_order, late = play(lines, size, dice)
        assert (in_order, late) == one_line_at_a_time(lines, size)
        assert in_order == sorted(in_order)
        assert (window.read, window.late) == (len(lines), len(late))
        assert (window.size > size) == bool(late)
        for enough in (window.size, window.size + dice.randrange(9)) if late else ():
            assert one_line_at_a_time(lines, enough) == (sorted(lines), [])


@pytest.mark.parametrize("lateness", [40, 100, 700, 3000])
def test_the_named_window_is_not_far_too_large(lateness):
    lines = [b"%06d" % at for at in range(10_000)]
    lines.insert(9000, lines.pop(9000 - lateness))
    for seed in range(4):
        window, _, _ = play(lines, 4, random.Random(seed))
        assert lateness <= window.size < 2.5 * lateness


def test_hopeless_lines_do_not_grow_the_window_without_end():
    window = Window(1024, memory=4 * layout.GROWTH_LIMIT_BYTES)
    for block in range(100):
        window.add(memoryview(b"%06d\n" % block * 20_000 + b"\n"))
    assert window.size * layout.LINE_OVERHEAD <= layout.GROWTH_LIMIT_BYTES
