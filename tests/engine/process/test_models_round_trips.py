import itertools
import subprocess
import sys
from random import Random
from xml.etree import ElementTree

import pytest

from tests.engine.process.model_oracles import (
    is_sound,
    language,
    random_tree,
    tree_language,
    words,
)
from tests.support import LOGS, needs_logs
from workbench.engine.errors import FileError, ProcessError
from workbench.engine.process.discovery import discover
from workbench.engine.process.models.model import ProcessModel, as_model
from workbench.engine.process.models.net import Arc, PetriNet, Transition
from workbench.engine.process.models.tree import Block, Leaf, compose, fold_tree
from workbench.engine.process.traces import Traces

AWKWARD = [
    'say "hi"',
    "<b>&amp;</b>",
    " padded ",
    "two\r\nlines\t",
    "审批 🙂",
    "$invisible$",
    "tau",
]
WEIGHTED = PetriNet(
    ("in", "a b", "out"),
    (
        Transition("in", "a", (Arc(0),), (Arc(1, 2),)),
        Transition("1", "b", (Arc(1),), (Arc(2),)),
        Transition("2", "a", (Arc(1, 2),), (Arc(2, 2),)),
        Transition("free", "c", (), ()),
    ),
    (1, 0, 0),
    (0, 0, 2),
)


def tree_for(seed):
    random = Random(seed)
    return random_tree(random, random.choices("abcde", k=random.randint(1, 6)))


def reread(model, path):
    model.export(path)
    return ProcessModel.read(path)


@pytest.mark.parametrize("seed", range(100))
def test_every_form_of_a_tree_has_its_language(seed):
    tree = tree_for(seed)
    model = ProcessModel.from_tree(tree)
    assert is_sound(model.net)
    forms = [
        model,
        ProcessModel.from_tree(fold_tree(tree, Leaf, compose)),
        ProcessModel.from_bpmn(model.bpmn),
        ProcessModel.from_bpmn(ProcessModel(model.net).bpmn),
    ]
    expected = tree_language(tree, 4)
    assert [language(form, 4) for form in forms] == [expected] * len(forms)
    assert ProcessModel.from_pnml(model.to_pnml()).net == model.net


@pytest.mark.filterwarnings("ignore:::pm4py")
@pytest.mark.parametrize("seed", range(15))
def test_pm4py_agrees_on_files_and_objects(seed, tmp_path):
    import pm4py

    tree = tree_for(seed)
    model = ProcessModel.from_tree(tree)
    ours, theirs = str(tmp_path / "ours"), str(tmp_path / "theirs")
    pm4py.write_pnml(*pm4py.convert_to_petri_net(model.to_pm4py("tree")), f"{theirs}.pnml")
    pm4py.write_bpmn(
        pm4py.convert_to_bpmn(model.to_pm4py("tree")), f"{theirs}.bpmn", auto_layout=False
    )
    pm4py.write_ptml(model.to_pm4py("tree"), f"{theirs}.ptml")
    forms = [
        *(model.to_pm4py(form) for form in ("net", "bpmn", "tree")),
        *(reread(model, f"{ours}.{ending}") for ending in ("pnml", "bpmn")),
        *(f"{theirs}.{ending}" for ending in ("pnml", "bpmn", "ptml")),
        pm4py.read_pnml(f"{ours}.pnml"),
        pm4py.read_bpmn(f"{ours}.bpmn"),
        pm4py.convert_to_petri_net(pm4py.read_bpmn(f"{ours}.bpmn")),
        pm4py.convert_to_petri_net(model.to_pm4py("bpmn")),
    ]
    expected = tree_language(tree, 4)
    assert [language(as_model(form), 4) for form in forms] == [expected] * len(forms)


@pytest.mark.parametrize("ending", ["pnml", "bpmn"])
def test_labels_survive(ending, tmp_path):
    model = discover(Traces.of([AWKWARD]))
    assert language(reread(model, tmp_path / f"m.{ending}"), 7) == {tuple(AWKWARD)}


@pytest.mark.parametrize("ending", ["pnml", "bpmn"])
def test_a_control_character_is_refused_and_no_file_is_left(ending, tmp_path):
    with pytest.raises(ProcessError, match="U\\+0007"):
        discover(Traces.of([["ring\a"]])).export(tmp_path / f"m.{ending}")
    assert not list(tmp_path.iterdir())


def test_weights_duplicates_and_free_transitions_survive(tmp_path):
    model = ProcessModel(WEIGHTED)
    assert words(model, 3) == {"aa", "abb", "caa", "aca", "aac"}
    copies = [reread(model, tmp_path / name) for name in ("m.pnml", "m.bpmn")]
    for copy in (*copies, as_model(model.to_pm4py())):
        assert words(copy, 4) == words(model, 4)


@pytest.mark.parametrize("algorithm", ["alpha", "heuristic"])
def test_nets_without_a_tree_keep_their_language_as_bpmn(algorithm, tmp_path):
    model = discover(Traces.of(["abcd", "acbd", "aed", "af"] * 5), algorithm)
    assert words(reread(model, tmp_path / "m.bpmn")) == words(model) != set()


def test_a_net_of_blocks_has_a_tree_in_pm4py():
    model = ProcessModel(discover(Traces.of(["abc", "acb"])).net)
    assert words(as_model(model.to_pm4py("tree"))) == {"abc", "acb"}
    with pytest.raises(ProcessError, match="no process tree"):
        ProcessModel(WEIGHTED).to_pm4py("tree")


def test_a_very_deep_tree():
    tree = Leaf("a")
    for depth in range(3000):
        tree = Block(("choice", "sequence")[depth % 2], (Leaf(f"{depth}"), tree))
    model = ProcessModel.from_tree(tree)
    assert len(ProcessModel.from_bpmn(model.bpmn).activities) == 3001
    assert repr(model) == "<ProcessModel: 3,001 activities, 1,502 places, 3,001 transitions>"


@pytest.mark.parametrize("steps", [3, 60, 1500])
def test_bpmn_has_a_shape_for_each_node_and_waypoints_that_touch_them(steps, tmp_path):
    tree = random_tree(Random(0), [f"step {number}" for number in range(steps)])
    model = ProcessModel.from_tree(tree)
    assert reread(model, tmp_path / "m.bpmn").bpmn == model.bpmn
    root = ElementTree.parse(tmp_path / "m.bpmn")
    boxes = {}
    for shape in root.iterfind(".//{*}BPMNShape"):
        x, y, width, height = (int(shape[0].get(key)) for key in ("x", "y", "width", "height"))
        boxes[shape.get("bpmnElement")] = (x, y, x + width, y + height)
    assert boxes.keys() == {node.id for node in model.bpmn.nodes}
    for a, b in itertools.combinations(list(boxes.values())[:300], 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    for flow, edge in zip(model.bpmn.flows, root.iterfind(".//{*}BPMNEdge"), strict=True):
        for node, point in ((flow.source, edge[0]), (flow.target, edge[-1])):
            left, top, right, bottom = boxes[node]
            assert left - 2 <= int(point.get("x")) <= right + 2
            assert top - 2 <= int(point.get("y")) <= bottom + 2


@needs_logs
@pytest.mark.parametrize("name", ["running-example", "traffic_fines", "bpic2013_closed"])
def test_real_nets_are_read_as_pm4py_reads_them(name):
    import pm4py

    path = LOGS / f"{name}.pnml"
    assert language(as_model(path)) == language(as_model(pm4py.read_pnml(str(path)))) != set()


def test_files_need_no_pm4py_and_its_import_is_quiet(tmp_path):
    script = """
import sys
from workbench.engine.process.models.model import ProcessModel
from workbench.engine.process.models.tree import Leaf
model = ProcessModel.from_tree(Leaf("a"))
for name in ("m.pnml", "m.bpmn"):
    model.export(name)
    ProcessModel.read(name)
assert "pm4py" not in sys.modules
model.to_pm4py()
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_wrong_requests(tmp_path):
    model = ProcessModel(WEIGHTED)
    with pytest.raises(FileError, match=r"\.pnml, \.bpmn, \.svg"):
        model.export(tmp_path / "m.png")
    with pytest.raises(FileError, match="no folder"):
        model.export(tmp_path / "absent" / "m.pnml")
    with pytest.raises(ProcessError, match="net, bpmn, tree"):
        model.to_pm4py("dfg")
    with pytest.raises(ProcessError, match="int is not a process model"):
        as_model(3)
    with pytest.raises(ProcessError, match="initial marking"):
        as_model(model.to_pm4py()[0])
