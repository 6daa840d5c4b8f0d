"""The base of every widget. Its other half is widgets/shared/view.js."""

import contextlib
import importlib.resources
import tempfile
import threading
from collections.abc import Callable
from typing import IO, Any, ClassVar, Protocol

import anywidget
import traitlets

from workbench.engine.errors import WorkbenchError, suggest
from workbench.extension.views.sources import LOADER, sources_reference

DOWNLOAD_CHUNK_BYTES = 8 << 20

type Bundle = tuple[dict[str, Any], dict[str, Any]]


class Exportable(Protocol):
    def export(self, target: IO[bytes], /, *, format: str) -> object: ...


def action[F: Callable[..., Any]](method: F) -> F:
    """Let the browser call a method. It returns JSON data or bytes."""
    vars(method)["is_action"] = True
    return method


class View(anywidget.AnyWidget):
    """A widget whose data stays in the kernel.

    A subclass names its `module` in widgets/, declares its state as public synced traits, and
    implements `draw`, `static_html` and `static_text`. Each change of state is drawn once.
    State that the browser must not get, as it may be large, is tagged `state` in place of `sync`.
    """

    module: ClassVar[str]

    _esm = LOADER
    _module = traitlets.Unicode().tag(sync=True)
    _sources = traitlets.Unicode().tag(sync=True)
    _screen = traitlets.Dict().tag(sync=True)

    def __init__(self, **state: Any) -> None:
        self._updating = False
        self._lock = (
            threading.RLock()
        )  # with subshells, Lab delivers a click while a cell is running
        self._downloads: dict[int, IO[bytes]] = {}
        self._check_names(state)
        super().__init__(_module=self.module, _sources=sources_reference(), **state)
        self.observe(self._state_changed, names=self._state_names())
        self.on_msg(self._answer)

    def draw(self) -> dict[str, Any]:
        """The JSON data that the browser shows for the current state."""
        raise NotImplementedError

    def static_html(self) -> str:
        """What a saved notebook shows. It must be the same on every run."""
        raise NotImplementedError

    def static_text(self) -> str:
        raise NotImplementedError

    @action
    def update(self, **state: Any) -> None:
        """Set several traits in one step. If they cannot be drawn, none of them changes."""
        self._check_names(state)
        before = {name: getattr(self, name) for name in state}
        with self._lock, self.hold_sync():
            self._updating = True
            try:
                self._assign(state)
                self._screen = self.draw()
            except BaseException:
                self._assign(before)
                raise
            finally:
                self._updating = False

    def open(self) -> None:
        # Drawing first lets the first screen travel with the widget, and show while a cell runs.
        self.update()
        super().open()

    def __repr__(self) -> str:
        return self.static_text()

    def _repr_mimebundle_(self, **kwargs: Any) -> Bundle:
        data, metadata = super()._repr_mimebundle_() or ({}, {})
        # The mark tells the Lab extension that the HTML can stand in for the widget.
        return {**data, "text/html": self.static_html()}, {**metadata, "workbench": {}}

    @classmethod
    def _state_names(cls) -> list[str]:
        names = [*cls.class_trait_names(sync=True), *cls.class_trait_names(state=True)]
        return [name for name in names if not hasattr(View, name) and not name.startswith("_")]

    def _check_names(self, state: dict[str, Any]) -> None:
        for name in state:
            if name not in self._state_names():
                raise WorkbenchError(
                    f"{type(self).__name__} has no option `{name}`.",
                    hint=suggest(name, self._state_names(), "options"),
                )

    def _assign(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)

    def _state_changed(self, change: dict[str, Any]) -> None:
        if self._updating:
            return
        try:
            self.update()
        except BaseException:
            self.update(**{change["name"]: change["old"]})
            raise

    def _answer(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        """Run an action. An error raised here would show nowhere, so it goes to the browser."""
        reply = {"id": request["id"]}
        try:
            method: Any = getattr(self, request["action"])
            if not getattr(method, "is_action", False):
                raise WorkbenchError(f"`{request['action']}` is not an action.")
            value = method(**request["arguments"])
        except KeyboardInterrupt:
            self.send({**reply, "error": "Interrupted."})
        except Exception as error:
            kind = "" if isinstance(error, WorkbenchError) else f"{type(error).__name__}: "
            self.send({**reply, "error": f"{kind}{error}"})
        else:
            if isinstance(value, bytes):
                self.send(reply, [value])
            else:
                self.send({**reply, "value": value})

    def offer(self, file: IO[bytes]) -> int:
        """A ticket for `view.fetch` in the browser, which reads the file and closes it."""
        file.seek(0)
        self._downloads[id(file)] = file
        return id(file)

    def offer_export(self, table: Exportable, format: str) -> int:
        """A ticket for a table, written in a format."""
        with contextlib.ExitStack() as on_error:
            file = on_error.enter_context(tempfile.TemporaryFile())
            table.export(file, format=format)
            on_error.pop_all()
        return self.offer(file)

    @action
    def _read_download(self, ticket: int) -> bytes:
        # In pieces, because one large message would have to fit in the server's memory.
        chunk = self._downloads[ticket].read(DOWNLOAD_CHUNK_BYTES)
        if not chunk:
            self._downloads.pop(ticket).close()
        return chunk

    @action
    def _offer_plotly(self) -> int:
        library = importlib.resources.files("plotly") / "package_data" / "plotly.min.js"
        return self.offer(library.open("rb"))
