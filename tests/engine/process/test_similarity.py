"""Similar processes, against the definitions worked out by brute force."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.engine.process.model_oracles import random_tree, tree_language
from workbench.engine.process.conformance import blocks
from workbench.engine.process.models.net import Arc, PetriNet, Transition
from workbench.engine.process.models.tree import Block, Leaf
from workbench.engine.process.similarity.behaviour import outline_of_model
from workbench.engine.process.similarity.index import terms_of

NAMES = ["Approve order", "Order approval", "Pay", "pay pay", "Ship goods", "→", ""]
COMPONENTS = ["graph", "vector", "behavioural"]


def log_of(traces):
    rows = [{"case": at, "activity": name} for at, trace in enumerate(traces) for name in trace]
    return wb.EventLog(rows, timestamp=None)


def pairs(traces, ways):
    return {pair for trace in traces for pair in ways([None, *trace, None])}


def direct(traces):
    return pairs(traces, itertools.pairwise)


def eventual(traces):
    return pairs(traces, lambda run: itertools.combinations(run, 2))


def by_definition(left, right, library):
    def names(traces):
        return set(itertools.chain(*traces))

    def counts(traces):
        return Counter(term for name in names(traces) for term in terms_of(name))

    def vector(traces):
        having = Counter(term for each in library for term in counts(each))
        return {
            term: count * (1 + math.log((1 + len(library)) / (1 + having[term])))
            for term, count in counts(traces).items()
        }

    graphs = [names(each) | direct(each) for each in (left, right)]
    one, other = vector(left), vector(right)
    lengths = math.hypot(*one.values()) * math.hypot(*other.values())
    product = sum(weight * other.get(term, 0) for term, weight in one.items())
    return [
        1 - len(graphs[0] ^ graphs[1]) / (len(graphs[0]) + len(graphs[1])),
        product / lengths if lengths else float(one == other),
        len(eventual(left) & eventual(right)) / len(eventual(left) | eventual(right)),
    ]


def scores(library, query, **options):
    return {row["name"]: row for row in library.similar(query, top=None, **options).to_list()}


def test_scores_follow_the_definitions():
    rng = random.Random(1)
    languages = [[[]], *([rng.choices(NAMES, k=rng.randint(1, 6))] for _ in range(15))]
    languages += [[rng.choices(NAMES[:5], k=rng.randint(1, 5)) for _ in "abc"] for _ in range(4)]
    languages.append([["Pay", "Never seen"]])
    processes = [each[0] if len(each) == 1 else log_of(each) for each in languages]
    library = wb.ProcessLibrary(dict(enumerate(processes[:-1])))
    for query, language in zip(processes, languages, strict=True):
        found = scores(library, query, weights={"graph": 1, "vector": 2, "behavioural": 5})
        for at, other in enumerate(languages[:-1]):
            expected, row = by_definition(language, other, languages[:-1]), found[str(at)]
            assert [row[name] for name in COMPONENTS] == pytest.approx(expected)
            assert row["similarity"] == pytest.approx(np.average(expected, weights=[1, 2, 5]))
            assert other != language or row["similarity"] == 1


def relations(model):
    outline = outline_of_model(model)
    names = [*outline.activities, None]
    matrices = outline.direct, outline.eventual
    return [{(names[a], names[b]) for a, b in np.argwhere(each)} for each in matrices]


@pytest.mark.parametrize("seed", range(60))
def test_a_model_has_the_relations_of_its_runs(seed, monkeypatch):
    rng = random.Random(seed)
    tree = random_tree(rng, rng.choices("abcd", k=rng.randint(1, 3)))
    runs, model = tree_language(tree, 7), wb.ProcessModel.from_tree(tree)
    assert relations(model) == [direct(runs), eventual(runs)]

    larger = wb.ProcessModel.from_tree(random_tree(rng, rng.choices("abcdefghij", k=8)))
    assert relations(wb.ProcessModel(larger.net)) == relations(larger)
    monkeypatch.setattr(blocks, "tree_of", lambda net: None)  # so the markings are explored
    assert relations(wb.ProcessModel(larger.net)) == relations(larger)


def net(*transitions):
    places = 1 + max(max(takes + gives) for _, takes, gives in transitions)
    steps = [
        Transition(label, label, tuple(map(Arc, takes)), tuple(map(Arc, gives)))
        for label, takes, gives in transitions
    ]
    initial, final = ([int(place == at) for place in range(places)] for at in (0, 1))
    return wb.ProcessModel(PetriNet(tuple(map(str, range(places))), tuple(steps), initial, final))


def test_dead_ends_are_no_behaviour():
    model = net(("a", [0], [1]), ("stuck", [0], [2]), ("never", [2, 3], [1]))
    (row,) = wb.ProcessLibrary({"m": model}).similar(["a"]).to_list()
    assert (row["similarity"], row["exact"]) == (1, True)


def test_unbounded_net_goes_by_its_arcs_and_says_so():
    model = net(("a", [0], [0, 2]), ("b", [0], [1]))
    (row,) = wb.ProcessLibrary({"m": model}).similar(log_of(["aab", "b"])).to_list()
    assert (row["similarity"], row["exact"]) == (1, False)


def test_wide_parallel_model_is_exact():
    model = wb.ProcessModel.from_tree(Block("parallel", tuple(Leaf(str(n)) for n in range(60))))
    (row,) = wb.ProcessLibrary({"m": wb.ProcessModel(model.net)}).similar(model).to_list()
    assert (row["similarity"], row["exact"]) == (1, True)


def test_every_kind_of_process(tmp_path):
    log = log_of([[1, 2]])
    model = log.discover()
    model.export(tmp_path / "m.pnml")
    model.export(tmp_path / "m.bpmn")
    kinds = [log, model, tmp_path / "m.pnml", str(tmp_path / "m.bpmn"), ("1", "2"), [1, 2]]
    kinds += [np.array([1, 2]), pd.Series(["1", "2"]), model.to_pm4py(), model.to_pm4py("tree")]
    library = wb.ProcessLibrary(dict(enumerate(kinds)))
    for query in kinds:
        assert list(scores(library, query, threshold=1)) == list(map(str, range(len(kinds))))


def test_names_are_near_by_their_words():
    library = wb.ProcessLibrary({"ship": ["Ship goods"], "approve": ["Order approval"]})
    found = scores(library, ["approveOrder"], method="vector")
    assert list(found) == ["approve", "ship"]
    assert found["approve"]["similarity"] > 0.5 > found["ship"]["similarity"]


def test_variants_top_threshold_and_adding():
    library = wb.ProcessLibrary(log_of(["xy", "abc", "abc", "acb"]))
    rows = library.similar(list("abc"), method="behavioural", top=2).to_list()
    assert [(row["name"], row["variant"]) for row in rows] == [
        ("variant 1", list("abc")),
        ("variant 2", list("acb")),
    ]
    library.add("also", list("abc"))
    assert len(library) == 4
    assert list(scores(library, list("abc"), threshold=1)) == ["variant 1", "also"]
    assert wb.ProcessLibrary().similar(["a"]).to_list() == []


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda library: library.similar(["a"], method="behavioral"), "mean `behavioural`"),
        (lambda library: library.similar(["a"], top=-1), "`top`"),
        (lambda library: library.similar(["a"], top=1.5), "whole number"),
        (lambda library: library.similar(["a"], threshold=80), "`threshold`"),
        (lambda library: library.similar(["a"], weights={"graph": 0}), "not all 0"),
        (lambda library: library.similar(["a"], weights=(1, 1, 1)), "must be a dict"),
        (lambda library: library.similar(["a"], weights={"grap": 1}), "mean `graph`"),
        (lambda library: library.similar(["a"], method="graph", weights={}), "hybrid"),
        (lambda library: library.similar(["a", None]), "Step 2"),
        (lambda library: library.similar([["a"]]), "Step 1"),
        (lambda library: library.similar(pd.DataFrame({"a": [1]})), "DataFrame is not a process"),
        (lambda library: library.similar(range(5001)), "at most 5,000"),
        (lambda library: library.add("one", ["b"]), "already has"),
        (lambda library: library.add("two", "nowhere.pnml"), "`two` cannot be added.*no file"),
        (lambda library: wb.ProcessLibrary([["a"]]), "from a dict"),
    ],
)
def test_mistake(call, words):
    library = wb.ProcessLibrary({"one": ["a"]})
    with pytest.raises(wb.WorkbenchError, match=words):
        call(library)
    assert len(library) == 1
