"""A process model."""

import os
from pathlib import Path
from typing import Any, Self

from workbench.engine.process.models.building import net_of_tree
from workbench.engine.process.models.net import PetriNet
from workbench.engine.process.models.pnml import read_pnml, write_pnml
from workbench.engine.process.models.tree import Tree
from workbench.engine.process.models.xml import parse


class ProcessModel:
    """`tree` is the process tree with the same behaviour as `net`, where one is known."""

    def __init__(self, net: PetriNet, *, tree: Tree | None = None, algorithm: str = "") -> None:
        self.net = net
        self.tree = tree
        self.algorithm = algorithm

    @classmethod
    def from_tree(cls, tree: Tree, *, algorithm: str = "") -> Self:
        return cls(net_of_tree(tree), tree=tree, algorithm=algorithm)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        return cls(read_pnml(parse(Path(path).read_bytes(), f"`{path}`")))

    @classmethod
    def from_pnml(cls, text: str) -> Self:
        return cls(read_pnml(parse(text, "the PNML text")))

    @property
    def activities(self) -> list[str]:
        return self.net.labels

    def to_pnml(self) -> str:
        return write_pnml(self.net)


def as_model(value: Any) -> ProcessModel:
    return value if isinstance(value, ProcessModel) else ProcessModel.read(value)
