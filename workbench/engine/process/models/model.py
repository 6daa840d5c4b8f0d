"""A process model."""

from workbench.engine.process.models.net import PetriNet
from workbench.engine.process.models.tree import Tree


class ProcessModel:
    """`tree` is the process tree with the same behaviour as `net`, where one is known."""

    def __init__(self, net: PetriNet, *, tree: Tree | None = None, algorithm: str = "") -> None:
        self.net = net
        self.tree = tree
        self.algorithm = algorithm
