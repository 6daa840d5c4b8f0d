import re

import pyarrow as pa
import pytest
from IPython.core.completer import provisionalcompleter

from workbench.engine.aql import keywords
from workbench.extension.assets import shipped_folder


@pytest.fixture
def complete(shell):
    """The completions at the `|` in a cell."""
    shell.user_ns["orders"] = [{"unit price": 1, "to": {"city": "x"}, "items": [{"sku": "a"}]}]
    shell.user_ns["least"] = 3

    def complete(cell):
        with provisionalcompleter():
            found = shell.Completer.completions(cell.replace("|", ""), cell.index("|"))
            return [completion.text for completion in found]

    return complete


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("FOR s IN stores FILT|", ["FILTER"]),
        ("RETURN date_tr|", ["DATE_TRUNC"]),
        ("FOR s IN |", ["stores", "orders"]),
        ("FOR s IN or|", ["orders"]),
        ("FOR v, e IN out|", ["OUTBOUND"]),
        ("FOR v, edge IN 1..2 ANY 1 orders PRUNE edg|", ["edge"]),
        ("FOR v, e, p IN 1..2 OUTBOUND s._id orders RETURN e.it|", ["e.items"]),
        ('FOR v, e IN ANY SHORTEST_PATH "a/b" TO @c orders RETURN e.it|', ["e.items"]),
        ("FOR s IN stores\n  RETURN s.|", ["s.store_id", "s.city", "s.region", "s.opened"]),
        ("for s in stores return UPPER(s.C|)", ["s.city"]),
        ("FOR o IN orders RETURN {a: o.un|}", ["o.`unit price`"]),
        ("FOR o IN orders RETURN o.`unit p|", ["o.`unit price`"]),
        ("FOR o IN orders RETURN o.to.|", ["o.to.city"]),
        ("FOR o IN orders FOR i IN o.items RETURN i.|", ["i.sku"]),
        ("FOR s IN @@stores RETURN s.ci|", ["s.city"]),
        ("FOR s IN stores // FOR s IN orders\nRETURN s.ci|", ["s.city"]),
        (
            "FOR s IN stores COLLECT place = s.city AGGREGATE plenty = COUNT() RETURN pl|",
            ["place", "plenty"],
        ),
        ("RETURN @le|", ["@least"]),
        ("FOR a IN a.b RETURN a.|", []),
        ("FOR s IN 'missing.csv' RETURN s.|", []),
    ],
)
def test_in_a_cell(complete, query, expected):
    assert complete(f"%%aql\n{query}") == expected


def test_in_a_line_magic(complete):
    assert complete("n = 1\nx = %aql FOR s IN stores RETURN s.ci|") == ["s.city"]


def test_options(complete):
    assert complete("%%aql -o x --p|\nRETURN 1") == ["--profile"]


def test_python_is_left_alone(complete):
    assert complete("%aql RETURN 1\nleas|") == ["least"]


def test_files_and_their_columns(complete, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my sales.csv").write_text("amount,day\n1,2\n")
    assert complete('%%aql\nFOR s IN "my s|') == ["my sales.csv"]
    assert complete('%%aql\nFOR s IN "my sales.csv" RETURN s.a|') == ["s.amount"]


def test_a_stream_is_not_used_up(complete, shell):
    reader = shell.user_ns["reader"] = pa.table({"a": [1]}).to_reader()
    assert complete("%%aql\nFOR r IN reader RETURN r.|") == ["r.a"]
    assert len(reader.read_all()) == 1


def test_the_highlighter_knows_the_engines_keywords():
    folder = shipped_folder("widgets") / "lab"
    script = (folder / "aql.js").read_text() + (folder / "tokens.js").read_text()
    highlighted = " ".join(re.findall(r"words\(`(.*?)`\)", script, re.DOTALL))
    assert set(highlighted.split()) == set(" ".join(keywords.KEYWORDS + keywords.RESERVED).split())
