import pytest

from tests.engine.process.model_oracles import words
from workbench.engine.errors import FileError, ProcessError
from workbench.engine.process.models.model import ProcessModel, as_model

START = '<place id="i"><initialMarking><text>1</text></initialMarking></place>'
STEP = (
    '<transition id="t"><name><text>a</text></name></transition><place id="o"/>'
    '<arc id="1" source="i" target="t"/><arc id="2" source="t" target="o"/>'
)
EVENTS = '<startEvent id="s"/><endEvent id="e"/>'


def pnml(body):
    return f'<pnml>\n<net id="n">\n{body}</net></pnml>'


def arc(inner):
    return pnml(f'{START}{STEP}<arc id="3" source="i" target="t">{inner}</arc>')


def steps(nodes, paths):
    """Tasks a to d, the given nodes, and flows along paths of one-letter ids."""
    tasks = [
        f'<userTask id="{a}" name="{a}"/>'
        for a in "abcd"
        if a in paths and f'id="{a}"' not in nodes
    ]
    flows = [
        f'<sequenceFlow sourceRef="{path[at]}" targetRef="{path[at + 1]}"/>'
        for path in paths.split()
        for at in range(len(path) - 1)
    ]
    return "".join([nodes, *tasks, *flows])


def bpmn(nodes, paths):
    return f"<definitions>\n<process>\n{steps(EVENTS + nodes, paths)}</process></definitions>"


def test_pages_references_namespaces_and_silent_transitions():
    text = f"""<p:pnml xmlns:p="urn:p"><p:net id="n"><p:page id="one">{START}{STEP}
        <page id="two"><referencePlace id="r" ref="o"/><referencePlace id="rr" ref="r"/>
          <transition id="u"><name><text>skip</text></name>
            <toolspecific tool="ProM" activity="$invisible$"/></transition>
          <transition id="b"/><place id="last"/>
          <arc id="3" source="rr" target="u"/><arc id="4" source="u" target="last"/>
          <arc id="5" source="r" target="b"><arctype><text>normal</text></arctype></arc>
          <arc id="6" source="b" target="last"/>
        </page></p:page></p:net></p:pnml>"""
    assert words(as_model(text)) == {"a", "ab"}


@pytest.mark.parametrize("encoding", ["UTF-16", "Shift_JIS", "UTF-8"])
def test_encodings(encoding, tmp_path):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + pnml(START + STEP)
    (tmp_path / "m.xml").write_text(text.replace(">a<", ">承認<"), encoding)
    assert ProcessModel.read(tmp_path / "m.xml").activities == ["承認"]


INNER = steps('<startEvent id="i"/><endEvent id="o"/>', "ibco")
LINK = '<intermediate{0}Event id="{1}"><linkEventDefinition name="on"/></intermediate{0}Event>'


@pytest.mark.parametrize(
    ("nodes", "paths", "expected"),
    [
        ('<exclusiveGateway id="x"/>', "sxace xbc", {"ac", "bc"}),
        ('<eventBasedGateway id="x"/><intermediateCatchEvent id="t"/>', "sxtae xbe", {"a", "b"}),
        ('<parallelGateway id="p"/><parallelGateway id="q"/>', "spaqe pbq", {"ab", "ba"}),
        ('<endEvent id="f"/>', "sabe acf", {"abc", "acb"}),
        ('<startEvent id="r"/>', "sac rbc", {"ac", "bc"}),
        (f'<subProcess id="u" name="outer">{INNER}</subProcess>', "saue", {"abc"}),
        ('<subProcess id="u" name="u"/><task id="v"/>', "sauve", {"au"}),
        ('<task id="a" name="a"><standardLoopCharacteristics/></task>', "sabe", {"ab", "aab"}),
        (LINK.format("Throw", "t") + LINK.format("Catch", "u"), "sat ube", {"ab"}),
    ],
)
def test_bpmn_control_flow(nodes, paths, expected):
    assert words(as_model(bpmn(nodes, paths)), 3) == expected


def test_a_condition_on_a_task_is_a_choice_only_beside_a_default():
    flow = '<sequenceFlow sourceRef="a" targetRef="c"><conditionExpression/></sequenceFlow>'
    text = bpmn(f'<task id="a" name="a" default="f"/>{flow}', "sabe ce")
    assert words(as_model(text)) == {"ab", "ac"}
    with pytest.raises(ProcessError, match="splits by conditions"):
        as_model(text.replace('default="f"', ""))


def test_bpmn_keeps_its_own_graph():
    diagram = as_model(bpmn('<exclusiveGateway id="x" name="Paid?"/>', "sxae xbe")).bpmn
    expected = [
        ("start", None),
        ("end", None),
        ("exclusive", "Paid?"),
        ("task", "a"),
        ("task", "b"),
    ]
    assert [(node.kind, node.label) for node in diagram.nodes] == expected
    assert len(diagram.flows) == 5


FINALS = "".join(f'<marking><place idref="{p}"><text>1</text></place></marking>' for p in "io")
TERMINATE = '<endEvent id="f"><terminateEventDefinition/></endEvent>'
TREE = '<ptml><processTree root="r">{}</processTree></ptml>'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<log/>", "This is a log"),
        ("<pnml/>", "0 nets"),
        (pnml(""), "no places"),
        (pnml('<place id="i"/>' + STEP), "no initial marking"),
        (pnml(START + STEP + '<place id="other"/>'), "no final marking, and 2 places"),
        (pnml(f"{START}{STEP}<finalmarkings>{FINALS}</finalmarkings>"), "several final markings"),
        (pnml(START + START), r"`i` is used twice \(the PNML text, line 3\)"),
        (pnml(START + "<transition/>"), "has no `id`"),
        (pnml(START + '<arc source="i" target="x"/>'), "no place or transition `x`"),
        (pnml(START + '<arc source="i" target="i"/>'), "joins two places"),
        (pnml(START + '<referencePlace id="r" ref="r"/>'), "in a circle"),
        (arc("<arctype><text>inhibitor</text></arctype>"), "type `inhibitor`"),
        (arc('<type value="reset"/>'), "type `reset`"),
        (arc("<inscription><text>-1</text></inscription>"), "`-1` is not a number of tokens"),
        (arc("<hlinscription/>"), "high-level"),
        (bpmn('<inclusiveGateway id="x"/>', "sxae xbe"), r"`x` is an inclusive \(OR\).*line 3"),
        (bpmn('<boundaryEvent id="x" name="Late"/>', "sae xbe"), "`Late` is a boundary event"),
        (bpmn('<subProcess id="x" triggeredByEvent="true"/>', "sae"), "event sub-process"),
        (bpmn(TERMINATE, "sabe af"), "may cancel parallel branches"),
        (bpmn("", "sax"), "A flow names `x`"),
        (bpmn("", "saeb"), "leaves an end event"),
        (bpmn(LINK.format("Throw", "t"), "sat"), "leads nowhere"),
        ('<definitions><process><task id="a"/></process></definitions>', "no start event"),
        (f"<definitions>{f'<process>{EVENTS}</process>' * 2}</definitions>", "2 processes"),
        (TREE.format('<or id="r"/>'), "operator `or`"),
        (TREE.format('<xor id="r"/><parentsNode sourceId="r" targetId="r"/>'), "several parents"),
    ],
)
def test_bad_models(text, message):
    with pytest.raises(ProcessError, match=message):
        ProcessModel.from_pnml(text)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1"),
        (b"<pnml>\n<net>\n</pnml>", r"mismatched tag \(.*m.pnml`, line 3"),
        (b'<?xml version="1.0" encoding="UTF-8"?>\n<pnml>\xff</pnml>', "line 2"),
        (b'<?xml version="1.0" encoding="unheard"?><pnml/>', "cannot be decoded"),
        (b'<!DOCTYPE p [\n<!ENTITY a "aaaa">]><pnml>&a;</pnml>', "`a` is not expanded.*line 2"),
        (b'<!DOCTYPE p [<!ENTITY a SYSTEM "other.txt">]><pnml>&a;</pnml>', "not expanded"),
        (b'<!DOCTYPE p SYSTEM "other.dtd"><pnml>&a;</pnml>', "not expanded"),
    ],
)
def test_bad_xml(content, message, tmp_path):
    (tmp_path / "m.pnml").write_bytes(content)
    with pytest.raises(FileError, match=message):
        ProcessModel.read(tmp_path / "m.pnml")


def test_bad_paths(tmp_path):
    with pytest.raises(FileError, match="no file"):
        ProcessModel.read(tmp_path / "absent.pnml")
    with pytest.raises(FileError, match="cannot be read"):
        ProcessModel.read(tmp_path)
