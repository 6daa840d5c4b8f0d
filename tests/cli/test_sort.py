import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from workbench.cli import main
from workbench.engine.sorting import native

COMMAND = [sys.executable, "-m", "workbench.cli", "sort"]


@pytest.fixture
def sort(tmp_path, capfdbinary):
    """Runs the command in this process, and gives its status, output and errors."""

    def run(text, *flags):
        (tmp_path / "input").write_bytes(text)
        usual = os.dup(0)
        with (tmp_path / "input").open("rb") as file:
            os.dup2(file.fileno(), 0)
        try:
            status = main(["sort", *flags])
        except SystemExit as exit:
            status = exit.code
        finally:
            os.dup2(usual, 0)
            os.close(usual)
        output, errors = capfdbinary.readouterr()
        return status, output, errors.decode()

    return run


def digits(text):
    return "".join(f"{digit}\n" for digit in text).encode()


@pytest.mark.parametrize(
    "flags",
    [
        "--window=2 --progressive",
        "-window 2 -progressive",
        "-progressive=true --window 2 -comment -x",
        "--progressive=1 -window=2 --statistics=false",
    ],
)
def test_late_lines_come_last_with_a_warning(sort, flags):
    warning = "last 1 records written out of order. increase --window to at least 4\n"
    assert sort(digits("234567189"), *flags.split()) == (1, digits("234567891"), warning)


def test_a_late_line_in_the_unfinished_batch_is_noticed(sort):
    assert sort(digits("2345671"), "--window=2", "--progressive")[:2] == (1, digits("2345671"))
    assert sort(digits("2345671"), "--window=4", "--progressive") == (0, digits("1234567"), "")


@pytest.mark.parametrize("progressive", [False, True])
def test_statistics(sort, progressive):
    flags = ["--window=2", f"--progressive={progressive}", "--statistics", "--comment", 'a "b"']
    status, output, errors = sort(digits("234567189"), *flags)
    assert (status, output) == (
        (1, digits("234567891")) if progressive else (0, digits("123456789"))
    )
    first, *others = errors.splitlines()
    figures = json.loads(first)
    assert list(figures) == ["read", "duration", "durationSeconds", "args", "window", "spillLimit"]
    assert figures.pop("duration") / 1e9 == figures.pop("durationSeconds") > 0
    assert figures == {"read": 9, "args": flags, "window": 4, "spillLimit": 1}
    assert len(others) == progressive


@pytest.mark.parametrize("flags", ["", "--progressive", "--statistics"])
def test_lines_come_out_byte_for_byte(sort, flags):
    long = b"\xfe" * 3_000_000
    text = b"b \r\n" + long + b"\n\n a\n\0\xff\nb\n\na\t"
    assert sort(text, *flags.split())[:2] == (0, b"\n\n\0\xff\n a\na\t\nb\nb \r\n" + long + b"\n")
    assert sort(b"", *flags.split())[:2] == (0, b"")


@pytest.mark.parametrize(
    "flags",
    ["--window=0", "--window -3", "--window=x", "--window", "--progressive=so", "--win=2", "a.log"],
)
def test_bad_flags(sort, flags):
    status, output, errors = sort(b"a\n", *flags.split())
    assert (status, output) == (2, b"")
    assert errors.startswith("usage: workbench sort")


@pytest.mark.parametrize("flag", ["-h", "-help", "--help"])
def test_help(sort, flag):
    status, output, _ = sort(b"", flag)
    assert status == 0
    assert b"--progressive" in output


@pytest.mark.skipif(not shutil.which("sort"), reason="there is no `sort` to compare with")
@pytest.mark.parametrize("flags", ["", "--statistics", "--progressive --window=200000"])
def test_equals_the_system_sort_on_random_bytes(sort, flags):
    text = random.Random(1).randbytes(10_000_000)
    peer = subprocess.run(
        ["sort"], input=text, capture_output=True, check=True, env=os.environ | {"LC_ALL": "C"}
    )
    assert sort(text, *flags.split())[:2] == (0, peer.stdout)


def test_progressive_writes_while_reading_and_ends_quietly_on_a_closed_pipe():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "--progressive", "--window=2"], bufsize=0, **pipes) as process:
        process.stdin.write(digits("2143"))
        assert process.stdout.readline() == b"1\n"
        process.stdout.close()
        process.stdin.write(digits("56"))
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_failed_write_is_fatal_and_no_slow_library_is_loaded(sort):
    sort(b"")  # compiles the kernels, if they are not cached
    command = [sys.executable, "-X", "importtime", *COMMAND[1:]]
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(command, input=b"a\n", stdout=full, stderr=subprocess.PIPE)
    *imports, last = done.stderr.decode().splitlines()
    assert (done.returncode, last) == (1, "fatal: [Errno 28] No space left on device")
    assert {line.split()[-1] for line in imports}.isdisjoint(
        {"numba", "pandas", "pyarrow", "duckdb"}
    )


def test_damaged_kernels_in_the_cache_are_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(native, "_cache_folders", lambda: [tmp_path / "file/unwritable", tmp_path])
    (tmp_path / "file").touch()
    builds = iter([b"first", b"second"])
    monkeypatch.setattr(native, "_compile", lambda: next(builds))
    assert native._cached_code() == native._cached_code() == b"first"
    [cached] = tmp_path.glob("*.bin")
    cached.write_bytes(cached.read_bytes()[:-1])
    assert native._cached_code() == b"second"
