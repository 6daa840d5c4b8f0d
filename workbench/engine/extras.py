"""Libraries that come with the package's extras, imported when a feature needs them."""

import importlib
import importlib.metadata
import json
from types import ModuleType
from urllib.parse import urlsplit

from workbench.engine.errors import MissingExtra

DISTRIBUTION = "analytics-workbench"


def import_extra(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import a module, or say which command installs it. `purpose` starts the message."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{purpose} needs `{error.name}`, which comes with the `{extra}` extra.",
            hint=f"Install it with: pip install '{_requirement(extra)}'",
        ) from None


def _requirement(extra: str) -> str:
    """The package is not on PyPI, so the command names where this copy came from."""
    record = importlib.metadata.distribution(DISTRIBUTION).read_text("direct_url.json")
    if record is None:
        return f"{DISTRIBUTION}[{extra}]"
    origin = json.loads(record)
    address = urlsplit(origin["url"])
    url = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
    if "vcs_info" in origin:
        url = f"{origin['vcs_info']['vcs']}+{origin['url'] if address.scheme == 'ssh' else url}"
    return f"{DISTRIBUTION}[{extra}] @ {url}"
