"""A process model."""

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

from workbench.engine.errors import FileError, LimitError, ProcessError, suggest
from workbench.engine.jobs import as_job
from workbench.engine.process.models import from_pm4py
from workbench.engine.process.models.bpmn import Bpmn, bpmn_of_net, bpmn_of_tree
from workbench.engine.process.models.bpmn_net import net_of_bpmn
from workbench.engine.process.models.bpmn_reading import read_bpmn
from workbench.engine.process.models.bpmn_writing import write_bpmn
from workbench.engine.process.models.building import net_of_tree
from workbench.engine.process.models.net import PetriNet
from workbench.engine.process.models.pnml import read_pnml, write_pnml
from workbench.engine.process.models.ptml import read_ptml
from workbench.engine.process.models.tree import Tree, notation
from workbench.engine.process.models.xml import Element, parse
from workbench.engine.tables.files.paths import local_path
from workbench.engine.tables.files.writing.targets import replacing
from workbench.engine.tables.result import Result

if TYPE_CHECKING:
    from workbench.engine.process.conformance.reachability import Soundness

MOST_BYTES = 256 << 20
LONGEST_TREE_SHOWN = 200
PM4PY_FORMS = ("net", "bpmn", "tree")


class ProcessModel:
    """`tree` is the process tree with the same behaviour as `net`, where one is known."""

    def __init__(
        self,
        net: PetriNet,
        *,
        tree: Tree | None = None,
        bpmn: Bpmn | None = None,
        algorithm: str = "",
    ) -> None:
        self.net = net
        self.tree = tree
        self.algorithm = algorithm
        self._bpmn = bpmn

    @classmethod
    def from_tree(cls, tree: Tree, *, algorithm: str = "") -> Self:
        return cls(net_of_tree(tree), tree=tree, algorithm=algorithm)

    @classmethod
    def from_bpmn(cls, diagram: Bpmn) -> Self:
        return cls(net_of_bpmn(diagram), bpmn=diagram)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Read a PNML, BPMN or PTML file, whatever its name ends in."""
        file = local_path(path)
        try:
            with file.open("rb") as stream:
                content = stream.read(MOST_BYTES + 1)
        except FileNotFoundError:
            raise FileError(f"There is no file `{file}`.") from None
        except OSError as error:
            raise FileError(f"`{file}` cannot be read: {error.strerror}.") from None
        if len(content) > MOST_BYTES:
            raise LimitError(f"`{file}` is over {MOST_BYTES >> 20} MB, the limit for a model.")
        return cls._from_xml(parse(content, f"`{file}`"))

    @classmethod
    def from_pnml(cls, text: str | bytes) -> Self:
        if not isinstance(text, (str, bytes)):
            raise ProcessError(
                f"PNML must be text, not {type(text).__name__}.",
                hint="For a file, use `ProcessModel.read(path)`.",
            )
        return cls._from_xml(parse(text, "the PNML text"))

    @classmethod
    def _from_xml(cls, root: Element) -> Self:
        match root.tag:
            case "pnml":
                return cls(read_pnml(root))
            case "definitions":
                return cls.from_bpmn(read_bpmn(root))
            case "ptml":
                return cls.from_tree(read_ptml(root))
        hint = "This is a log: read it with `wb.EventLog(path)`." if root.tag == "log" else ""
        raise root.error(f"A document of `{root.tag}` is not PNML, BPMN or PTML", hint)

    @classmethod
    def from_pm4py(cls, model: Any, initial: Any = None, final: Any = None) -> Self:
        """From pm4py's Petri net with its markings, its process tree or its BPMN diagram."""
        if isinstance(model, (tuple, list)) and len(model) == 3:
            model, initial, final = model
        classes = from_pm4py.classes_of(model)
        if "PetriNet" in classes:
            return cls(from_pm4py.read_net(model, initial, final))
        if "ProcessTree" in classes:
            return cls.from_tree(from_pm4py.read_tree(model))
        if "BPMN" in classes:
            return cls.from_bpmn(from_pm4py.read_diagram(model))
        raise ProcessError(
            f"A value of type {type(model).__name__} is not a process model.",
            hint="Give a `ProcessModel`, the path of a PNML or BPMN file, or pm4py's process tree, "
            "BPMN diagram or `(net, initial_marking, final_marking)`.",
        )

    @property
    def activities(self) -> list[str]:
        return self.net.labels

    @property
    def bpmn(self) -> Bpmn:
        """The model as a BPMN diagram: the one that it was read from, if any."""
        if self._bpmn is None:
            self._bpmn = bpmn_of_net(self.net) if self.tree is None else bpmn_of_tree(self.tree)
        return self._bpmn

    @as_job
    def soundness(self) -> Soundness:
        """Whether every case can finish cleanly and every transition can fire, and if not, why."""
        from workbench.engine.process.conformance.reachability import soundness_of

        return soundness_of(self.net)

    def to_pnml(self) -> str:
        return write_pnml(self.net)

    def to_pm4py(self, form: Literal["net", "bpmn", "tree"] = "net") -> Any:
        """pm4py's `(net, initial_marking, final_marking)`, BPMN diagram or process tree."""
        if form not in PM4PY_FORMS:
            hint = suggest(str(form), PM4PY_FORMS, "forms")
            raise ProcessError(f"A model has no form `{form}`.", hint=hint)
        from workbench.engine.process.models import to_pm4py

        if form == "net":
            return to_pm4py.make_net(self.net)
        if form == "bpmn":
            return to_pm4py.make_diagram(self.bpmn)
        return to_pm4py.find_tree(self.net) if self.tree is None else to_pm4py.make_tree(self.tree)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write a `.pnml`, `.bpmn` or `.svg` file."""
        file = local_path(path)
        writers: dict[str, Callable[[], str]] = {
            ".pnml": self.to_pnml,
            ".bpmn": lambda: write_bpmn(self.bpmn),
            ".svg": self._svg,
        }
        if file.suffix.lower() not in writers:
            hint = suggest(file.suffix, writers, "endings")
            raise FileError(f"A model cannot be exported as `{file.name}`.", hint=hint)
        content = writers[file.suffix.lower()]().encode()
        with replacing(file) as stream:
            stream.write(content)

    def _svg(self) -> str:
        from workbench.engine.process.drawing import model_svg

        return model_svg(self)

    def __repr__(self) -> str:
        origin = f" ({self.algorithm})" if self.algorithm else ""
        text = (
            f"ProcessModel{origin}: {len(self.activities):,} activities, "
            f"{len(self.net.places):,} places, {len(self.net.transitions):,} transitions"
        )
        if self.tree is not None and len(tree := notation(self.tree)) <= LONGEST_TREE_SHOWN:
            text += f"; {tree}"
        return f"<{text}>"


def as_model(value: Any) -> ProcessModel:
    """A model from whatever stands for one: itself, a path, PNML text, pm4py's objects, or the
    result of AQL's `DISCOVER_PROCESS` or one of its rows.
    """
    if isinstance(value, Result):
        if len(value) != 1:
            hint = "Give one row of `DISCOVER_PROCESS`, as in `result.to_list()[0]`."
            raise ProcessError(f"A result of {len(value):,} rows is not one model.", hint=hint)
        value = value.to_list()[0]
        if not isinstance(value, Mapping) or "pnml" not in value:
            raise ProcessError("This result is not that of `DISCOVER_PROCESS`, so it has no model.")
    if isinstance(value, Mapping) and "pnml" in value:
        return ProcessModel.from_pnml(value["pnml"])
    if isinstance(value, ProcessModel):
        return value
    if isinstance(value, str) and value.lstrip().startswith("<"):
        return ProcessModel.from_pnml(value)
    if isinstance(value, (str, os.PathLike)):
        return ProcessModel.read(value)
    return ProcessModel.from_pm4py(value)
