import pytest

from tests.engine.schemas.test_data import FIRST, SECOND
from workbench.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "first.json").write_text(FIRST.to_json())
    (tmp_path / "second.json").write_text(SECOND.to_json())
    return lambda line: (main(["schema", *line.split()]), "".join(capsys.readouterr()))


def test_check(run, tmp_path):
    (tmp_path / "good.csv").write_text("id,shop\n1,a\n")
    (tmp_path / "bad.csv").write_text("id,shop\n1,a\n,b\n")
    (tmp_path / "bad.json").write_text(FIRST.to_json().replace("Byte", "Bite"))
    assert run("check first.json good.csv")[0] == 0
    for arguments, message in {
        "first.json bad.csv": "`bad.csv`: The field `id` in row 1 is required",
        "bad.json": "Did you mean `Byte`?",
        "missing.json": "cannot be read",
        "first.json --table order": "Did you mean `orders`?",
    }.items():
        status, output = run(f"check {arguments}")
        assert status == 1
        assert message in output


def test_evolve(run):
    status, output = run("evolve first.json second.json")
    assert (status, output.count("[field renamed]")) == (0, 1)
    status, output = run("evolve second.json first.json")
    assert (status, output.count("[field deleted]")) == (1, 3)


def test_generate_checks_the_module_that_it_replaces(run, tmp_path):
    assert run("generate first.json") == (0, FIRST.to_python())
    assert (
        run("generate first.json -o shop.py")[0] == run("generate second.json -o shop.py")[0] == 0
    )
    assert "field deleted" in run("generate first.json -o shop.py")[1]
    assert (tmp_path / "shop.py").read_text() == SECOND.to_python()
    assert "not a generated module" in run("generate first.json -o second.json")[1]
    assert (tmp_path / "second.json").read_text() == SECOND.to_json()
