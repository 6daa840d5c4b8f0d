import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import workbench as wb
from tests.engine.flight.plain import SALES, Plain
from workbench.cli import main
from workbench.engine.flight import server as server_module


def test_a_plain_client_lists_reads_writes_and_queries(tmp_path):
    (tmp_path / "shops.csv").write_text("zip;shop\n01067;Dresden\n")
    wb.Store(tmp_path / "store").write("sales", SALES)
    command = [sys.executable, "-m", "workbench.cli", "serve", "--port", "0", "--store", "store"]
    command += ["--table", "shops=shops.csv", "--type", "zip=string"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    environment = os.environ | {"WORKBENCH_TOKEN": ""}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, **pipes) as process:
        try:
            lines = [process.stdout.readline().strip() for _ in range(2)]
            token_file = Path(lines[1].removeprefix("The token is in "))
            token = token_file.read_text().strip()
            plain = Plain(SimpleNamespace(address=lines[0].split()[-1], token=token))
            plain.put("copy", plain.get("sales"))
            assert plain.names() == ["copy", "sales", "shops"]
            assert plain.get("shops").to_pylist() == [{"zip": "01067", "shop": "Dresden"}]
            assert plain.get("copy").to_pylist() == SALES.to_pylist()
            assert plain.is_served()
            lines += psutil.Process(process.pid).cmdline()
        finally:
            process.terminate()
        assert token not in "".join([*lines, process.stdout.read()])
    assert process.returncode == 0
    assert not token_file.exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--host", "0.0.0.0"], "Give `--certificate` and `--key`"),
        (["--upload-limit", "much"], "`--upload-limit` must be"),
        (["--table", "t=missing.csv"], "missing.csv"),
        (["--store", "missing"], "no store"),
    ],
)
def test_mistakes(arguments, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(server_module, "FlightServer", lambda *_: pytest.fail("It would listen."))
    assert main(["serve", *arguments]) == 1
    assert words in capsys.readouterr().err


def test_no_flag_takes_the_token(capsys):
    with pytest.raises(SystemExit):
        main(["serve", "--token", "a-token-of-some-length"])
    assert "unrecognized" in capsys.readouterr().err
