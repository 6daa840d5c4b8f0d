import contextlib
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.engine.cubes.palo.samples import DATABASE, write_database
from workbench.cli.cube import requests
from workbench.engine.cubes.palo import load_cube

PATIENCE = 120
WRONG_FORMAT = (
    "Error: wrong request format. Should be of the form '/request?param1=value&param2=value&..'."
)
GOOD_REQUEST, GOOD_REPLY = b"/cell/values?paths=2,2\n", b"1;1;20;;0;\n"
# Its reply is more than a pipe holds.
LARGE_REQUEST = b"/cell/area?area=%s,%s" % ((b":".join([b"0"] * 200),) * 2)


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("/cell/values?paths=0,2:7,1:0,2&cube=3&x", "1;1;0;;0;\n1;0;;;0;\n1;1;0;;0;\n"),
        (
            "/cell/area?area=7:2,1:0",
            "1;0;;7,1;;0;\n1;1;100;2,1;;0;\n1;1;40;7,0;;0;\n1;1;120;2,0;;0;\n",
        ),
        ("/cell/values", WRONG_FORMAT),
        ("/cell/values??", WRONG_FORMAT),
        ("/a?b", "/a: Unsupported request. Only /cell/values and /cell/area are supported.\n"),
        ("/cell/values?area=0,0", "Error: the parameter 'paths' is required for /cell/values."),
        ("/cell/area?", "Error: the parameter 'area' is required for /cell/area."),
        (
            "/cell/area?area=0,0&cube=4",
            "Error: the parameter 'cubeId' (4) does not point to the currently loaded cube (Id 3).",
        ),
        (
            "/cell/values?paths=0,0:0",
            "Error in cell path: wrong number of elements in requested cellpath\n",
        ),
        (
            "/cell/values?paths=0,x",
            "Error in cell path: requested element x does not exist in dimension 2\n",
        ),
        ("/cell/area?area=0", "Error: wrong number of dimensions in requested areapath\n"),
        (
            "/cell/area?area=0,",
            "Error: no element ids for at least one dimension in requested areapath\n",
        ),
        ("/cell/area?area=0,0:3", "Error: requested element 3 does not exist\n"),
    ],
)
def test_replies(tmp_path, line, reply):
    assert requests.answer(load_cube(write_database(tmp_path)), line) == reply


def server_command(folder, *options):
    return [sys.executable, "-m", "workbench.cli", "cube", folder, "-s", *options]


@contextlib.contextmanager
def server(folder, *options):
    with subprocess.Popen(server_command(folder, *options), stdout=subprocess.PIPE) as process:
        try:
            lines = (line.decode().strip() for line in process.stdout if b" pipe: " in line)
            yield process, *(Path(next(lines).partition(": ")[2]) for _ in range(2))
        finally:
            process.kill()


def ask(incoming, outgoing, request):
    """From another process, so that a server that hangs fails the test."""
    command = ["sh", "-c", 'cat > "$0" && cat "$1"', incoming, outgoing]
    return subprocess.run(command, input=request, capture_output=True, timeout=PATIENCE).stdout


def test_no_client_stops_the_server(tmp_path):
    write_database(tmp_path, DATABASE + '4;"Plan";2,1;2;1;1;\n')
    with server(tmp_path) as (process, incoming, outgoing):
        for pipe in (incoming, outgoing):
            assert stat.filemode(pipe.stat().st_mode) == "prw-------"
        assert ask(incoming, outgoing, b"") == WRONG_FORMAT.encode()
        assert ask(incoming, outgoing, b"\xff\x00") == WRONG_FORMAT.encode()
        assert b"shorter than 100000 bytes" in ask(incoming, outgoing, b"0" * 300_000)
        assert ask(incoming, outgoing, LARGE_REQUEST) == b"1;1;100;0,0;;0;\n" * 40_000

        incoming.write_bytes(b"/cell/values?paths=0,0\n")  # and never reads
        assert ask(incoming, outgoing, GOOD_REQUEST) == GOOD_REPLY

        incoming.write_bytes(LARGE_REQUEST)
        with outgoing.open("rb") as pipe:
            pipe.read(1)
        for _ in range(20):
            assert ask(incoming, outgoing, GOOD_REQUEST) == GOOD_REPLY

        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0
    assert not incoming.parent.exists()


def test_pipes_at_chosen_paths(tmp_path):
    chosen = [tmp_path / "in", tmp_path / "out"]
    options = ["--request-pipe", chosen[0], "--reply-pipe", chosen[1]]
    subprocess.run(["mkfifo", "-m", "666", chosen[0]], check=True)
    with server(write_database(tmp_path), *options) as (process, *pipes):
        assert pipes == chosen
        assert stat.filemode(chosen[0].stat().st_mode) == "prw-------"
        assert ask(*pipes, GOOD_REQUEST) == GOOD_REPLY
        process.send_signal(signal.SIGQUIT)
        assert process.wait(PATIENCE) == 0
    assert not any(pipe.exists() for pipe in chosen)


def test_a_file_is_not_replaced_by_a_pipe(tmp_path):
    taken = write_database(tmp_path) / "database.csv"
    command = server_command(tmp_path, "--reply-pipe", taken)
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, taken.read_text()) == (1, DATABASE)
    assert "cannot be made: File exists" in done.stderr
