"""The process widget's Python half. The other is widgets/process/."""

import base64
import html
import io
import os
from typing import Any

import traitlets

from workbench.engine.errors import ProcessError, suggest
from workbench.engine.process.conformance.result import Conformance
from workbench.engine.process.discovery import ALGORITHMS
from workbench.engine.process.drawing.painting import COUNTS, TIMES
from workbench.engine.process.drawing.scene import Choice
from workbench.engine.process.drawing.svg import to_svg
from workbench.engine.process.log.log import EventLog
from workbench.engine.process.models.model import ProcessModel
from workbench.engine.tables.files.paths import local_path
from workbench.engine.tables.files.writing.targets import replacing
from workbench.extension.explorer.history import History
from workbench.extension.process import choices, screens
from workbench.extension.process.subject import MODEL_VIEWS, VIEWS, Subject, Trail
from workbench.extension.views.view import View, action


class ProcessMap(View):
    """A log's map, variants, cases and models. Whatever a click can set is a trait and a keyword.

    `source` is a log or what a log is made from, a model, a conformance or a comparison.

    - `activities`: how many of the commonest to show. `paths`: the percentage to show of the paths
      that are not needed to connect them. None leaves either to the widget.
    - `algorithm`, `noise`: how to discover the model. With `algorithm=None`, it is the given one.
    - `selected`: `{"activity": "Pay"}`, `{"path": ["Order", "Pay"]}`, `{"variant": [...]}`,
      `{"case": 17}` or `{"deviation": ["Pay", "skipped"]}`.
    - `filters`: a list of the same. Each keeps its cases or, with `"exclude": True`, the others.
    """

    module = "process/process.js"

    view = traitlets.Enum(VIEWS, "map").tag(sync=True)
    activities = traitlets.Int(None, allow_none=True, min=1).tag(sync=True)
    paths = traitlets.Float(None, allow_none=True, min=0, max=100).tag(sync=True)
    measure = traitlets.Enum(COUNTS + TIMES, "events").tag(sync=True)
    algorithm = traitlets.Enum(ALGORITHMS, "inductive", allow_none=True).tag(sync=True)
    noise = traitlets.Float(0.2, min=0, max=1).tag(sync=True)
    method = traitlets.Enum(["align", "replay"], None, allow_none=True).tag(sync=True)
    selected: Any = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)
    filters = traitlets.List(traitlets.Dict()).tag(state=True)
    page = traitlets.Int(0, min=0).tag(sync=True)
    event_page = traitlets.Int(0, min=0).tag(sync=True)

    def __init__(self, source: Any, *, model: Any = None, **state: Any) -> None:
        self._subject = Subject(source, model)
        self._history = History()
        self._shown_choice: Choice | None = None
        super().__init__(**self._subject.first_state() | state)

    @traitlets.validate("selected")
    def _check_choice(self, proposal: Any) -> Choice | None:
        return choices.checked(proposal.value) if proposal.value else None

    @traitlets.validate("filters")
    def _check_filters(self, proposal: Any) -> list[Choice]:
        return [choices.checked(choice) for choice in proposal.value]

    # What is shown

    @property
    def _trail(self) -> Trail:
        return Trail(self._subject, self.filters, self.algorithm, self.noise, self.method)

    @property
    def _only_trail(self) -> Trail:
        if self._subject.comparison:
            raise ProcessError("A comparison has two logs.", hint="They are its `.logs`.")
        return self._trail

    @property
    def log(self) -> EventLog:
        """The log after the filters. The sliders change only the picture."""
        return self._only_trail.study.log

    @property
    def code(self) -> str:
        """Python that leaves `log` in a variable `filtered`, from the notebook's variables."""
        return self._only_trail.code()

    @property
    def model(self) -> ProcessModel:
        return self._only_trail.model

    @property
    def conformance(self) -> Conformance | None:
        """How `log` follows `model`."""
        return self._only_trail.conformance

    @property
    def svg(self) -> str:
        """The picture, as the text of a file. The lists and the dotted chart give the map."""
        drawn = self._drawn if self._drawn.scene else self._draw_view(self._trail, "map", None)
        assert drawn.scene is not None
        return to_svg(drawn.scene)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write `svg` to a file."""
        content = self.svg.encode()
        with replacing(local_path(path)) as stream:
            stream.write(content)

    @action
    def undo(self) -> None:
        """Take back the last change to the filters."""
        self.update(**self._history.back())

    @action
    def redo(self) -> None:
        self.update(**self._history.forward())

    # Drawing

    def draw(self) -> dict[str, Any]:
        subject, trail = self._subject, self._trail
        if self.view not in subject.views:
            hint = suggest("", subject.views, "views")
            if subject.can_filter and trail.study.log.on_cluster:
                hint += " The others need a local log, which `log.to_local()` gives."
            raise ProcessError(f"There is no view `{self.view}` of this.", hint=hint)
        if self.measure in TIMES:
            trail.study.log.events.clock.require_times(f"`measure={self.measure!r}`")
        drawn = self._draw_view(trail, self.view, self.selected)
        if self.selected and drawn.detail is None and self.selected != self._shown_choice:
            what = choices.describe(self.selected)
            raise ProcessError(f"The view `{self.view}` does not have `{what}` to select.")
        frame = screens.frame(subject, trail, self.filters)

        # Nothing can fail from here on. What was chosen earlier may since have been hidden.
        self._drawn, self._title = drawn, frame["title"]
        self.selected = self._shown_choice = self.selected if drawn.detail else None
        if "stretch" in drawn.content:
            self.page = drawn.content["stretch"]["page"]
        self._history.record({"filters": self.filters})
        return frame | drawn.to_screen() | {"view": self.view, "history": self._history.possible()}

    def _draw_view(self, trail: Trail, view: str, choice: Choice | None) -> screens.Drawn:
        subject = self._subject
        if view in MODEL_VIEWS:
            return screens.model(trail, view, choice)
        if view == "map":
            sliders = self.activities, self.paths
            return screens.process_map(subject, trail.study, *sliders, self.measure, choice)
        return screens.listing(trail, view, self.page, self.event_page, choice)

    def _sentences(self) -> list[str]:
        return [self._title, *self._drawn.sentences]

    def static_text(self) -> str:
        return "\n".join(self._sentences())

    def static_html(self) -> str:
        # Lab strips inline SVG from a notebook that is not trusted, but keeps such an image.
        data = base64.b64encode(self.svg.encode()).decode()
        text = "<br>".join(map(html.escape, self._sentences()))
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{text}</p>'
            f'<img alt="{html.escape(self._title)}" style="max-width: 100%" '
            f'src="data:image/svg+xml;base64,{data}"></div>'
        )

    # The browser's requests

    @action
    def _select_variant(self, number: int) -> None:
        self.update(selected={"variant": self.log.traces.names(number - 1)})

    @action
    def _filter(self, exclude: bool, events: bool = False) -> None:
        """Filter by what is selected."""
        choice = dict(self.selected or {})
        if "path" in choice:
            study = self._trail.study
            shown = study.activities[: self._drawn.content["activities"]["shown"]]
            if len(shown) < len(study.activities):
                choice["among"] = shown
        choice |= ({"keep": "events"} if events else {}) | ({"exclude": True} if exclude else {})
        self.update(filters=[*self.filters, choice], selected=None, page=0)

    @action
    def _remove_filter(self, position: int) -> None:
        self.update(filters=self.filters[:position] + self.filters[position + 1 :])

    @action
    def _read_code(self, language: str) -> str:
        return self.code

    @action
    def _offer_svg(self) -> int:
        return self.offer(io.BytesIO(self.svg.encode()))

    @action
    def _offer_export(self, format: str) -> int:
        return self.offer_export(self.log.cases, format)
