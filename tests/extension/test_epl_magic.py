import re

import pytest
from IPython.core.completer import provisionalcompleter

import workbench as wb
from workbench.engine.streams.epl import keywords
from workbench.extension.assets import shipped_folder

EVENTS = [
    {"timestamp": f"2026-03-02T10:00:0{n}", "type": kind, "unit price": n, "to": {"city": "x"}}
    for n, kind in enumerate(["view", "buy", "view", "sign-up"])
]
SECRET = "https://hooks.example.test/T0/hush-hush"


@pytest.fixture
def run(shell):
    """Runs a cell, with `clicks` as a table and `live` as a stream named `shop`."""
    live = wb.Stream("shop")
    shell.user_ns.update(clicks=EVENTS, live=live, url=SECRET, least=2)

    def run(cell, id="one"):
        outcome = shell.run_cell(cell, cell_id=id)
        outcome.raise_error()
        return outcome.result

    yield run
    live.close()


@pytest.mark.parametrize(
    "cell",
    [
        "%%epl -o found\nFROM clicks WHERE {}",
        "%%epl clicks -o found\nWHERE {}",
        "%%epl -o found clicks\nFROM stores WHERE {}",
        "%%epl -o found\nNAME dear FROM clicks WHERE {}; FROM dear",
    ],
)
def test_a_table_is_replayed(run, shell, cell):
    run(cell.format('"unit price" >= @least'))
    assert shell.user_ns["found"]["unit price"].tolist() == [2, 3]


def test_events_is_the_default_and_the_options_name_its_columns(run, shell):
    shell.user_ns["events"] = [{"seen at": 1500, "kind": "a"}, {"seen at": 2500, "kind": "b"}]
    found = run('%%epl --time "seen at" --type=kind --unit ms\nPATTERN SEQ(a, b)').to_list()
    assert [row["match_end"].isoformat() for row in found] == ["1970-01-01T00:00:02.500000+00:00"]


def test_a_file_is_replayed(run, tmp_path):
    (tmp_path / "a b.csv").write_text("timestamp,n\n2026-03-02T10:00:00,7\n")
    assert run(f'%%epl "{tmp_path}/a b.csv"\nSELECT n').to_list()[0]["n"] == 7


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("%%epl\nSELECT type\nFROM clics", r"(?s)`clics` \(line 3, column 6\).*mean `clicks`"),
        ("\n%%epl clicks\nSELECT typo", r"line 3, column 8"),
        ("%%epl\nSELECT type", "does not say which"),
        ("%%epl lve\nSELECT type", "mean `live`"),
        ("%%epl live --time at\nSELECT type", "is for a table"),
        ("%%epl clicks --tim at\nSELECT type", "mean `--time`"),
        ("%%epl clicks -o\nSELECT type", "needs a name"),
        ("%%epl SELECT type\nFROM clicks", "starts on the next line"),
    ],
)
def test_mistakes(run, cell, words):
    with pytest.raises(wb.QueryError, match=words):
        run(cell)


@pytest.mark.parametrize(
    ("line", "source"), [("live", ""), ("shop", ""), ("", "live"), ("", "shop"), ("live", "clicks")]
)
def test_a_stream_is_found_by_its_variable_or_its_name(run, shell, line, source):
    run(f"%%epl {line} -o rule\nSELECT type {source and 'FROM'} {source}")
    shell.user_ns["live"].push(EVENTS)
    assert len(shell.user_ns["rule"].results().to_list()) == 4


@pytest.mark.parametrize("cell", ["\nFROM views", "\nFROM seen", " seen\n", " live\nFROM views"])
def test_a_rule_reads_another(run, shell, cell):
    run("%%epl live -o seen\nNAME views WHERE type = 'view'")
    pairs = run(f"%%epl{cell} WINDOW COUNT(2)", id="two")
    shell.user_ns["live"].push(EVENTS)
    assert [row["count"] for row in pairs.results().to_list()] == [2]


def test_two_streams_of_one_name_are_not_guessed_between(run, shell):
    shell.user_ns["other"] = wb.Stream("shop")
    with pytest.raises(wb.QueryError, match="`live`, `other`"):
        run("%%epl\nFROM shop")


def test_running_a_cell_again_replaces_its_rules(run, shell):
    live = shell.user_ns["live"]
    first, beside = run("%%epl live\nSELECT type"), run("%%epl live\nSELECT type", id="two")
    edited = run("%%epl live\nWHERE type = 'buy'")
    assert first.is_stopped
    assert live.rules == {"rule_1": edited, "rule_2": beside}

    with pytest.raises(wb.QueryError, match="`rule_1` from this cell's last run goes on"):
        run("%%epl live\nWHERE")
    assert edited.is_running
    run("%%epl live\nNAME a SELECT type; NAME b FROM a")
    assert set(live.rules) == {"a", "b", "rule_2"}
    run("%%epl clicks\nSELECT type")
    assert live.rules == {"rule_2": beside}


def test_recorded_actions_are_pointed_out_and_secrets_are_not(run, shell):
    replay = run("%%epl clicks\nSELECT type ACTION webhook(@url)")
    data, _ = shell.display_formatter.format(replay)
    assert replay.note.startswith("4 of its actions")
    assert replay.note in data["text/html"]

    view = wb.explore(run("%%epl live\nSELECT type ACTION webhook(@url)"))
    shell.user_ns["live"].push(EVENTS)
    view.records = "unsent"
    assert len(view._screen["records"]["columns"][0]["cells"]) == 4
    assert "hush" not in f"{data} {view.get_state()} {view.static_html()}"
    view.close()


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (" cl|\n", ["clicks"]),
        (" sh|\n", ["shop"]),
        (" clicks --t|\n", ["--time", "--type"]),
        (" --time ti|\nFROM clicks", ["timestamp"]),
        ("\nSEL|", ["SELECT"]),
        ("\nSELECT * FROM cl|", ["clicks"]),
        ("\nSELECT * F|", ["FROM"]),
        ("\nSELECT times| FROM clicks WINDOW", ["timestamp"]),
        (" clicks\nSELECT unit|", ['"unit price"']),
        (' clicks\nSELECT "unit p|', ['"unit price"']),
        (" clicks\nSELECT to.|", ["to.city"]),
        (" clicks\nSELECT topn|", ["TOPN"]),
        (" clicks\nWHERE topn|", []),
        (" clicks\nSELECT type AS FR|", []),
        (" clicks\nSELECT COUNT(*) AS many HAVING man|", ["many"]),
        (" clicks\nWHERE type = 'b|", ["buy"]),
        (" clicks\nWHERE type IN ('buy', 'v|", ["view"]),
        (" clicks\nWHERE x > @le|", ["@least"]),
        (" clicks\nWHERE x > 1 GR|", ["GROUP BY"]),
        (" clicks\nWHERE x > 1 AND times|", ["timestamp"]),
        (" clicks\nWINDOW S|", ["SLIDING", "SESSION"]),
        (" clicks\nWINDOW TUMBLING(5 MIN|", ["MINUTES"]),
        (" clicks\nPATTERN ST|", ["STRICT"]),
        (" clicks\nPATTERN SEQ(a: |", ["buy", '"sign-up"', "view", "ANY", "NOT"]),
        (" clicks\nPATTERN SEQ(a: view{2} W|", ["WHERE"]),
        (" clicks\nPATTERN SEQ(a: view WHERE times|", ["timestamp"]),
        (" clicks\nPATTERN SEQ(a: view WHERE f(x, y) > 1, b|", ["buy"]),
        (" clicks\nPATTERN SEQ(a: view, buy[a.ti|", ["a.timestamp"]),
        (" clicks\nSELECT look| PATTERN SEQ(looked: view)", ["looked"]),
        (" live\nFROM clicks PATTERN SEQ(v|", ["view"]),
        (" live\nGROUP BY ti|", ["timestamp"]),
        (" clicks\nACTION log(), we|", ["webhook"]),
        (" clicks\nSELECT type -- it's FR|", []),
    ],
)
def test_completion(run, shell, cell, expected):
    cell = f"%%epl{cell}"
    with provisionalcompleter():
        found = shell.Completer.completions(cell.replace("|", ""), cell.index("|"))
        texts = [completion.text for completion in found]
    assert texts == expected


def test_the_highlighter_knows_the_engines_words():
    script = (shipped_folder("widgets") / "lab/epl.js").read_text()
    highlighted = set(" ".join(re.findall(r"words\(`(.*?)`\)", script, re.DOTALL)).split())
    words = [*keywords.CLAUSES, *keywords.WINDOWS, *keywords.PATTERNS, *keywords.MICROSECONDS]
    assert set(" ".join(words).split()) - highlighted == {"COUNT"}  # it shows as a function
