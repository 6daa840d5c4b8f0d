"""The code that runs in the browser, sent once a kernel and not with every widget."""

import hashlib

import anywidget
import traitlets

from workbench.extension.assets import shipped_folder

WIDGETS = shipped_folder("widgets")
LOADER = (WIDGETS / "loader.js").read_text(encoding="utf-8")


class _Sources(anywidget.AnyWidget):
    """Never displayed: the loader reads the files from its model."""

    _esm = "export default {};"
    files = traitlets.Dict().tag(sync=True)
    digest = traitlets.Unicode().tag(sync=True)


_sources: _Sources | None = None


def sources_reference() -> str:
    """What the loader needs to find the files."""
    global _sources
    if _sources is None or _sources.comm is None:  # closed by `Widget.close_all`
        files = {
            path.relative_to(WIDGETS).as_posix(): path.read_text(encoding="utf-8")
            for path in sorted(WIDGETS.glob("*/*"))
            if path.suffix in (".js", ".css") and path.parent.name != "lab"
        }
        _sources = _Sources(files=files, digest=hashlib.sha256(repr(files).encode()).hexdigest())
    return f"anywidget:{_sources.model_id}"
