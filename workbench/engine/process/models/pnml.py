"""Place/transition nets in PNML, with ProM's marks for silent transitions and final markings."""

import itertools
import re
from collections import Counter

from workbench.engine.process.models.net import PetriNet, Transition, arcs_of, marked, sink_marking
from workbench.engine.process.models.xml import DECLARATION, Element, escape

GRAMMAR = "http://www.pnml.org/version-2009/grammar"
INVISIBLE = "$invisible$"
MOST_TOKENS = 1_000_000
REFERENCES = ("referencePlace", "referenceTransition")
COLOURED = ("hlinscription", "hlinitialMarking")
# Some tools put the colour of the tokens first.
_COUNT = re.compile(r"\s*(?:Default,)?([0-9]{1,18})\s*")
_XML_ID = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)


def read_pnml(root: Element) -> PetriNet:
    nets = root.all("net")
    if len(nets) != 1:
        raise root.error(f"There are {len(nets)} nets, not one", "Save each net in its own file.")
    contents = list(nets[0].contents("page"))
    nodes = _nodes(contents)
    places = [element for element in contents if element.tag == "place"]
    if not places:
        raise nets[0].error("The net has no places")
    number_of = {place: number for number, place in enumerate(places)}
    transitions = _transitions(contents, nodes, number_of)

    initial = tuple(_count(place.find("initialMarking"), 0) for place in places)
    if not any(initial):
        raise nets[0].error("The net has no initial marking", "Put a token in its first place.")
    final = _final_marking(contents, nodes, number_of)
    if not any(final):
        final = sink_marking(len(places), transitions, nets[0].origin)
    return PetriNet(_place_names(places), transitions, initial, final)


def _place_names(places: list[Element]) -> tuple[str, ...]:
    """Their names where these tell them apart, and otherwise their ids."""
    names = tuple(_text(name) for place in places for name in place.all("name")[:1])
    if len(set(names) - {""}) == len(places):
        return names
    return tuple(place.required("id") for place in places)


def _nodes(contents: list[Element]) -> dict[str, Element]:
    """Places and transitions by their ids, and by those of references to them."""
    nodes: dict[str, Element] = {}
    for element in contents:
        if element.all(*COLOURED):
            raise element.error("The net is a high-level net", "Export a place/transition net.")
        if element.tag in ("place", "transition", *REFERENCES):
            name = element.required("id")
            if nodes.setdefault(name, element) is not element:
                raise element.error(f"The id `{name}` is used twice")
    for name in nodes:
        chain = {name}
        node = nodes[name]
        while node.tag in REFERENCES:
            if node.required("ref") in chain:
                raise node.error(f"The reference `{name}` leads in a circle")
            chain.add(node.required("ref"))
            node = _named(node, "ref", nodes)
        nodes.update(dict.fromkeys(chain, node))
    return nodes


def _named(element: Element, attribute: str, nodes: dict[str, Element]) -> Element:
    name = element.required(attribute)
    if name not in nodes:
        raise element.error(f"There is no place or transition `{name}`")
    return nodes[name]


def _transitions(
    contents: list[Element], nodes: dict[str, Element], number_of: dict[Element, int]
) -> tuple[Transition, ...]:
    elements = [element for element in contents if element.tag == "transition"]
    takes: dict[Element, Counter[int]] = {element: Counter() for element in elements}
    gives: dict[Element, Counter[int]] = {element: Counter() for element in elements}
    for arc in contents:
        if arc.tag != "arc":
            continue
        _check_ordinary(arc)
        source, target = _named(arc, "source", nodes), _named(arc, "target", nodes)
        if source.tag == target.tag:
            raise arc.error(f"An arc joins two {source.tag}s")
        tokens = _count(arc.find("inscription"), 1)
        if source.tag == "place":
            takes[target][number_of[source]] += tokens
        else:
            gives[source][number_of[target]] += tokens
    return tuple(
        Transition(each.required("id"), _label(each), arcs_of(takes[each]), arcs_of(gives[each]))
        for each in elements
    )


def _check_ordinary(arc: Element) -> None:
    kinds = [each.attributes.get("value") or _text(each) for each in arc.all("arctype", "type")]
    for kind in (*kinds, arc.attributes.get("type", "")):
        if kind.strip().lower() not in ("", "normal"):
            raise arc.error(
                f"The net has an arc of type `{kind.strip()}`",
                "Only ordinary arcs are supported, with or without weights.",
            )


def _text(element: Element) -> str:
    return (element.find("text") or element.find("value") or element).text


def _label(transition: Element) -> str | None:
    tools = transition.all("toolspecific")
    if any(INVISIBLE in tool.attributes.get("activity", "") for tool in tools):
        return None
    name = transition.find("name")
    if name is None:
        return transition.required("id")
    return _text(name) or None


def _count(element: Element | None, default: int) -> int:
    if element is None or not (text := _text(element).strip()):
        return default
    found = _COUNT.fullmatch(text)
    if found is None or int(found[1]) > MOST_TOKENS:
        raise element.error(f"`{text:.40}` is not a number of tokens from 0 to {MOST_TOKENS:,}")
    return int(found[1])


def _final_marking(
    contents: list[Element], nodes: dict[str, Element], number_of: dict[Element, int]
) -> tuple[int, ...]:
    markings = {tuple(_count(place.find("finalMarking"), 0) for place in number_of)}
    for element in contents:
        if element.tag != "finalmarkings":
            continue
        for marking in element.all("marking"):
            tokens = [0] * len(number_of)
            for entry in marking.all("place"):
                place = _named(entry, "idref", nodes)
                if place not in number_of:
                    raise entry.error("The final marking puts tokens in a transition")
                tokens[number_of[place]] = _count(entry, 1)
            markings.add(tuple(tokens))
        if sum(map(any, markings)) > 1:
            raise element.error(
                "The net has several final markings",
                "Lead each of them to one last place with a silent transition.",
            )
    return max(markings)


def write_pnml(net: PetriNet) -> str:
    names = [*net.places, *(transition.name for transition in net.transitions)]
    ids = names
    if len(set(names)) < len(names) or not all(map(_XML_ID.fullmatch, names)):
        ids = [f"n{number}" for number in range(len(names))]
    taken = set(ids)
    spare_ids = (name for number in itertools.count() if (name := f"id{number}") not in taken)

    lines = [
        DECLARATION,
        f'<pnml xmlns="{GRAMMAR}/pnml">',
        f'  <net id="{next(spare_ids)}" type="{GRAMMAR}/ptnet">',
        f'    <page id="{next(spare_ids)}">',
    ]
    for place, name in enumerate(net.places):
        tokens = net.initial[place]
        marking = _annotation("initialMarking", tokens) if tokens else ""
        lines.append(f'      <place id="{ids[place]}">{_annotation("name", name)}{marking}</place>')
    arcs = []
    for own_id, transition in zip(ids[len(net.places) :], net.transitions, strict=True):
        inner = _annotation("name", transition.label or transition.name)
        if transition.label is None:
            inner += f'<toolspecific tool="ProM" version="6.4" activity="{INVISIBLE}"/>'
        lines.append(f'      <transition id="{own_id}">{inner}</transition>')
        arcs += [(ids[arc.place], own_id, arc.tokens) for arc in transition.takes]
        arcs += [(own_id, ids[arc.place], arc.tokens) for arc in transition.gives]
    for source, target, tokens in arcs:
        ending = "/>" if tokens == 1 else f">{_annotation('inscription', tokens)}</arc>"
        lines.append(
            f'      <arc id="{next(spare_ids)}" source="{source}" target="{target}"{ending}'
        )
    lines += ["    </page>", "    <finalmarkings>", "      <marking>"]
    for place, tokens in marked(net.final):
        lines.append(f'        <place idref="{ids[place]}"><text>{tokens}</text></place>')
    lines += ["      </marking>", "    </finalmarkings>", "  </net>", "</pnml>", ""]
    return "\n".join(lines)


def _annotation(tag: str, value: str | int) -> str:
    return f"<{tag}><text>{escape(str(value))}</text></{tag}>"
