"""What the widget was given, and the logs and models that its filters and controls lead to."""

from typing import Any

from workbench.engine.errors import ProcessError
from workbench.engine.process.comparison import Comparison
from workbench.engine.process.conformance.result import Conformance
from workbench.engine.process.drawing.scene import Choice
from workbench.engine.process.log.log import EventLog, log_of
from workbench.engine.process.models.model import ProcessModel, as_model
from workbench.extension.namespace import variable_of
from workbench.extension.process.choices import CHECK, SUBJECT
from workbench.extension.process.study import Study

MODEL_VIEWS = ("petri", "bpmn")
VIEWS = ("map", "variants", "cases", "dots", *MODEL_VIEWS)


class Subject:
    """A log, perhaps with a model; a model alone; a conformance; or a comparison."""

    def __init__(self, source: Any, model: Any) -> None:
        self.source = source
        self.conformance = source if isinstance(source, Conformance) else None
        self.comparison = source if isinstance(source, Comparison) else None
        if model is not None and isinstance(source, Conformance | Comparison | ProcessModel):
            raise ProcessError(f"`model=` goes with a log, not with a {type(source).__name__}.")
        self.model = None if model is None else as_model(model)
        logs: list[EventLog] = []
        match source:
            case ProcessModel():
                self.model = source
            case Comparison():
                logs = list(source.logs)
            case Conformance():
                self.model = source.model
                if source.events is not None:
                    logs = [log_of(source.events)]
            case _:
                logs = [source if isinstance(source, EventLog) else EventLog(source)]
        self.study = Study(logs) if logs else None
        self.can_filter = len(logs) == 1
        if self.study and self.conformance:
            self.study.remember("check", (self.model, source.method), lambda: source)

    @property
    def views(self) -> list[str]:
        if self.study is None:
            return list(MODEL_VIEWS)
        if self.comparison:
            return ["map"]
        log = self.study.log
        lacking = (
            ("cases", "dots") if log.on_cluster else () if log.events.clock.timed else ("dots",)
        )
        return [view for view in VIEWS if view not in lacking]

    def first_state(self) -> dict[str, Any]:
        state: dict[str, Any] = {}
        if self.model:
            state |= {"view": "petri", "algorithm": None}
        if self.conformance:
            state["method"] = self.conformance.method
        if self.comparison:
            state["measure"] = "cases"
        return state


class Trail:
    """The subject's log through each filter, and the model of the controls.

    A model is discovered from the log as it is before any filter by a deviation. Otherwise it
    would change to suit the very cases that deviate from it.
    """

    def __init__(
        self,
        subject: Subject,
        filters: list[Choice],
        algorithm: str | None,
        noise: float,
        method: str | None,
    ) -> None:
        self._subject, self._algorithm, self._noise = subject, algorithm, noise
        # The other miners' nets are often unsound, and then have no alignments.
        self._method = method or ("align" if algorithm in (None, "inductive") else "replay")
        self._mined: Study | None = None
        self.studies = [subject.study] if subject.study else []
        if filters and not subject.can_filter:
            raise ProcessError("Only a map of one log can be filtered.")
        for choice in filters:
            conformance = None
            if "deviation" in choice:
                self._mined = self._mined or self.study
                conformance = self.conformance
            self.studies.append(self.study.narrowed(choice, conformance))

    @property
    def study(self) -> Study:
        if not self.studies:
            hint = "Give a log too: `wb.ProcessMap(log, model=model)`."
            raise ProcessError("This widget shows a model, and has no log.", hint=hint)
        return self.studies[-1]

    @property
    def model(self) -> ProcessModel:
        if self._algorithm is not None:
            return (self._mined or self.study).discover(self._algorithm, self._noise)
        if self._subject.model is None:
            hint = "Choose an `algorithm`, or give one: `wb.ProcessMap(log, model=model)`."
            raise ProcessError("The widget was given no model.", hint=hint)
        return self._subject.model

    @property
    def conformance(self) -> Conformance | None:
        if not self.studies:
            return self._subject.conformance
        return self.study.check(self.model, self._method)

    def code(self) -> str:
        first, subject = self.studies[0] if self.studies else self.study, self._subject
        name = variable_of(first.log) or self._variable_with(first) or "log"
        model = (self._algorithm is None and variable_of(subject.model)) or "model"
        if self._algorithm is None and (checked := variable_of(subject.conformance)):
            model = f"{checked}.model"
        lines = []
        if not isinstance(subject.source, EventLog | Conformance):
            name = f"wb.EventLog({variable_of(subject.source) or 'source'})"
        for before, study in zip(self.studies, self.studies[1:], strict=False):
            if before is self._mined and self._algorithm:
                lines.append(f"mined = {name}.discover({self._algorithm!r}, noise={self._noise})")
                model = "mined"
            code = study.code.replace(SUBJECT, name).replace(CHECK, f".{self._method}({model})")
            lines.append(f"filtered = {code}")
            name = "filtered"
        return "\n".join(lines or [f"filtered = {name}"])

    @staticmethod
    def _variable_with(study: Study) -> str | None:
        """A conformance keeps its log's events, but not the log."""
        events = study.log.events
        return variable_of(events, lambda it: it.events if isinstance(it, EventLog) else None)
