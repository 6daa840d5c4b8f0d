"""A provider's address and key. Nothing here opens a connection."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from workbench.engine.databases import without
from workbench.engine.errors import LLMError

OPENAI, AZURE, ANTHROPIC, LLAMA_CPP = PROVIDERS = ("openai", "azure", "anthropic", "llama.cpp")
AZURE_API_VERSION = "2024-10-21"

_USUAL_URLS = {
    OPENAI: "https://api.openai.com/v1",
    ANTHROPIC: "https://api.anthropic.com",
    LLAMA_CPP: "http://127.0.0.1:8080/v1",
}
_KEY_VARIABLES = {
    OPENAI: ("OPENAI_API_KEY",),
    AZURE: ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_KEY"),
    ANTHROPIC: ("ANTHROPIC_API_KEY",),
}
_URL_VARIABLES = {
    OPENAI: "OPENAI_BASE_URL",
    AZURE: "AZURE_OPENAI_ENDPOINT",
    ANTHROPIC: "ANTHROPIC_BASE_URL",
}
_AZURE_URL = re.compile(r"https://[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com")
_VISIBLE_ASCII = re.compile(r"[!-~]+")


@dataclass(frozen=True)
class Provider:
    """`model` is empty for a server that has only one, and `key` for one that needs none."""

    name: str
    model: str
    url: str
    api_version: str
    key: str = field(repr=False)

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    def is_official(self) -> bool:
        return _is_official(self.name, self.url)

    def hide_key(self, text: str) -> str:
        return without([self.key] if self.key else [], text)

    def __str__(self) -> str:
        return f"{self.name} at {self.url}"


def find_provider(
    name: str, *, model: str | None, url: str | None, key: str | None, api_version: str | None
) -> Provider:
    """No message repeats an argument, since a key may have been given in the wrong place."""
    if name not in PROVIDERS:
        hint = 'For any other server with OpenAI\'s API, use "llama.cpp" and `url=`.'
        raise LLMError(f"The provider must be one of: {', '.join(PROVIDERS)}.", hint=hint)
    texts = {"model": model, "url": url, "key": key, "api_version": api_version}
    for option, value in texts.items():
        if not isinstance(value, str | None):
            raise LLMError(f"`{option}` must be text.")
    if not model and name != LLAMA_CPP:
        what = "deployment" if name == AZURE else "model"
        raise LLMError(f'Name the {what}: `wb.LLM("{name}", model=...)`.')
    if name == AZURE and not re.fullmatch(r"\w[\w.-]*", model or ""):
        raise LLMError("A deployment's name has only letters, digits, `_`, `.` and `-`.")
    if api_version is not None and name != AZURE:
        raise LLMError("`api_version` is only for Azure.")
    url = _base_url(name, _usual_url(name) if url is None else url)
    key = (_key_from_environment(name, url) if key is None else key).strip()
    if key and not _VISIBLE_ASCII.fullmatch(key):
        raise LLMError("The key has a space, a line break or a character outside ASCII.")
    return Provider(name, model or "", url, api_version or AZURE_API_VERSION, key)


def _url_in_environment(name: str) -> str:
    return os.environ.get(_URL_VARIABLES.get(name, ""), "")


def _usual_url(name: str) -> str:
    configured = _url_in_environment(name)
    if name == AZURE:
        if not configured:
            raise LLMError("Azure needs its endpoint, in `url=` or AZURE_OPENAI_ENDPOINT.")
        return configured
    if configured and _base_url(name, configured) != _USUAL_URLS[name]:
        # Either guess could send the data, or the key, where its owner does not expect.
        raise LLMError(
            f"{_URL_VARIABLES[name]} names another server, so it is unclear where to send.",
            hint=f'Pass `url=`: that server\'s, or "{_USUAL_URLS[name]}".',
        )
    return _USUAL_URLS[name]


def _base_url(name: str, url: str) -> str:
    """The address as the provider's client wants it.

    >>> _base_url("llama.cpp", "http://localhost:8080/"), _base_url("anthropic", "http://[::1]/v1")
    ('http://localhost:8080/v1', 'http://[::1]')
    """
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address or not _VISIBLE_ASCII.fullmatch(url):
        raise LLMError("The server's address must look like `http://127.0.0.1:8080`.")
    if re.search(r"[@?#]", url):
        hint = "Give a key as `key=`."
        raise LLMError("The server's address cannot have a login or a query.", hint=hint)
    if name == ANTHROPIC:
        return url.removesuffix("/v1")
    if name == AZURE:
        return url.removesuffix("/v1").removesuffix("/openai") if parts.path else url
    return url if parts.path else f"{url}/v1"


def _is_official(name: str, url: str) -> bool:
    if name == AZURE:
        return bool(_AZURE_URL.fullmatch(url))
    return name != LLAMA_CPP and url == _USUAL_URLS[name]


def _key_from_environment(name: str, url: str) -> str:
    """A key in the environment is for the provider's own servers, and no other gets it."""
    endpoint = _url_in_environment(AZURE)
    if name == AZURE and endpoint:
        belongs = url == _base_url(AZURE, endpoint)  # an Azure key is for one endpoint
    else:
        belongs = _is_official(name, url)
    variables = _KEY_VARIABLES[name] if belongs else ()
    key = next(filter(None, map(os.environ.get, variables)), "")
    if not key and _is_official(name, url):
        where = f"Set {variables[0]}, or pass `key=`." if variables else "Pass `key=`."
        raise LLMError(f"There is no key for {name} at {url}.", hint=where)
    return key
