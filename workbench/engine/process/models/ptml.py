"""Reading process trees from ProM's PTML."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from workbench.engine.process.models.tree import SILENT, Leaf, Operator, Tree, compose, fold
from workbench.engine.process.models.xml import Element

OPERATORS: dict[str, Operator] = {
    "sequence": "sequence",
    "xor": "choice",
    "def": "choice",
    "and": "parallel",
}
LOOPS = ("xorLoop", "defLoop")


def read_ptml(root: Element) -> Tree:
    tree = root.find("processTree")
    if tree is None:
        raise root.error("There is no process tree")
    unvisited = {node.required("id"): node for node in tree.children if node.tag != "parentsNode"}
    links = defaultdict(list)
    for link in tree.all("parentsNode"):
        links[link.required("sourceId")].append((link, link.required("targetId")))

    def expand(
        reference: tuple[Element, str],
    ) -> tuple[list[tuple[Element, str]], Callable[[list[Tree]], Tree]]:
        link, name = reference
        if name not in unvisited:
            raise link.error(f"The node `{name}` is missing, or has several parents")
        node = unvisited.pop(name)
        if node.tag == "automaticTask":
            return [], lambda _: SILENT
        if node.tag == "manualTask":
            return [], lambda _: Leaf(node.required("name") or None)
        if node.tag in OPERATORS:
            return links[name], partial(compose, OPERATORS[node.tag])
        if node.tag not in LOOPS:
            raise node.error(
                f"The operator `{node.tag}` is not supported",
                "Use sequences, choices, parallel blocks and loops.",
            )
        if len(links[name]) not in (2, 3):
            raise node.error("A loop needs a body, a way back and at most one way out")
        return links[name], _loop

    return fold((tree, tree.required("root")), expand)


def _loop(children: list[Tree]) -> Tree:
    return compose("sequence", [compose("loop", children[:2]), *children[2:]])
