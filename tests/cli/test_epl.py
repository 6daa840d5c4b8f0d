import json
import subprocess
import sys

import pytest

from workbench.cli import main

RULE = "SELECT SUM(n) AS n FROM sales WHERE n > @least WINDOW TUMBLING(1m) WATERMARK 0s"
FLAGS = ["--time", "at", "--unit", "s", "--bind", "least=0"]
COMMAND = [sys.executable, "-m", "workbench.cli", "epl", RULE, *FLAGS]


def sums(output):
    return [json.loads(line)["n"] for line in output.splitlines()]


def test_a_file_is_replayed_in_order(tmp_path, capfd):
    (tmp_path / "rule.epl").write_text(f"{RULE} ACTION kafka('sums')")
    (tmp_path / "e.csv").write_text("at,n\n70,4\n0,1\n5,2\n")
    paths = [str(tmp_path / name) for name in ("rule.epl", "e.csv")]
    assert main(["epl", *paths, *FLAGS, "--format", "jsonl"]) == 0
    output, errors = capfd.readouterr()
    assert (sums(output), errors) == ([3, 4], "2 actions were not sent. `--send` sends them.\n")


def test_rows_of_units_and_totals_can_be_left_out(tmp_path, capfd):
    (tmp_path / "e.csv").write_text("at,n\ns,kg\n0,1\n5,2\nTotal,3\n")
    flags = [*FLAGS, "--skip", "1", "--footer", "1", "--format", "jsonl"]
    assert main(["epl", RULE, str(tmp_path / "e.csv"), *flags]) == 0
    assert sums(capfd.readouterr().out) == [3]


def test_standard_input_runs_live():
    text = "at,n\n0,1\n5,2\nbroken\n70,4\n1,8\n71,16"
    done = subprocess.run(COMMAND, input=text, capture_output=True, text=True, check=True)
    assert sums(done.stdout) == [3, 20]
    assert "'broken'" in done.stderr
    assert done.stderr.endswith("5 events, 1 rejected, 1 late.\n")


def test_following_goes_on_from_its_checkpoint(tmp_path):
    path, found = tmp_path / "events.jsonl", []
    command = [*COMMAND, path, "--follow", "--checkpoint", tmp_path / "saved"]
    for events in ([(0, 1), (60, 2)], [(110, 4), (120, 8)]):
        with path.open("a") as file:
            file.writelines(json.dumps({"at": at, "n": n}) + "\n" for at, n in events)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            found += sums(process.stdout.readline())
            process.terminate()
            assert process.wait() == 130
    assert found == [1, 6]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.epl", "e.csv"], "neither a rule nor a file"),
        (["SELECT *", "e.csv"], "`--time`"),
        (["SELECT *", "e.csv", "--time", "at"], "`--unit s`, `ms`, `us` or `ns`"),
        (["SELECT *", "e.csv", "--follow", "--footer", "1"], "`--footer` does not apply"),
        (["SELECT @x", "e.csv"], "--bind x=VALUE"),
        (["SELECT *", "e.csv", "--checkpoint", "saved"], "--follow"),
        (["SELECT *", "e.csv", "--follow", "--format", "csv"], "JSON Lines"),
    ],
)
def test_mistakes(arguments, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "e.csv").write_text("at,n\n0,1\n")
    assert main(["epl", *arguments]) == 1
    assert words in capsys.readouterr().err
