"""One request to a provider, through its official client."""

import importlib
import weakref
from typing import Any

from workbench.engine.extras import import_extra
from workbench.engine.llm.providers.provider import ANTHROPIC, AZURE, LLAMA_CPP, Provider
from workbench.engine.llm.providers.replies import (
    Failure,
    Reply,
    Scope,
    quote,
    read_error,
    read_reply,
)
from workbench.engine.llm.questions import Task

# With no key a client looks for one. The real one is added below it, where it cannot be logged.
_STAND_IN_KEY = "unused"


class Client:
    """Safe across threads. It never retries, as retries must pass the rate limit too."""

    def __init__(self, provider: Provider, *, timeout: float, max_tokens: int) -> None:
        self._provider, self._timeout, self._max_tokens = provider, timeout, max_tokens
        library = "anthropic" if provider.name == ANTHROPIC else "openai"
        self._library = import_extra(library, extra="llm", purpose="Asking a language model")
        transport = importlib.import_module("workbench.engine.llm.providers.transport")
        http = transport.HttpClient(provider, timeout)
        weakref.finalize(self, http.close)
        self._create = self._open(
            api_key=_STAND_IN_KEY, http_client=http, timeout=timeout, max_retries=0
        )

    def _open(self, **options: Any) -> Any:
        """The call that gives the raw reply: the parsed one takes junk for an empty answer."""
        provider, library = self._provider, self._library
        if provider.name == ANTHROPIC:
            client = library.Anthropic(base_url=provider.url, open_telemetry=False, **options)
            return client.messages.with_raw_response.create
        if provider.name == AZURE:
            client = library.AzureOpenAI(
                azure_endpoint=provider.url, api_version=provider.api_version, **options
            )
        else:
            client = library.OpenAI(base_url=provider.url, **options)
        return client.chat.completions.with_raw_response.create

    def _request(self, task: Task, data: str) -> dict[str, Any]:
        question = {"role": "user", "content": data}
        if self._provider.name == ANTHROPIC:
            return {
                "system": task.instructions,
                "messages": [question],
                "output_config": {"format": {"type": "json_schema", "schema": task.schema}},
                "max_tokens": self._max_tokens,
            }
        format = {"name": task.name, "schema": task.schema, "strict": True}
        request = {
            "messages": [{"role": "system", "content": task.instructions}, question],
            "response_format": {"type": "json_schema", "json_schema": format},
        }
        if self._provider.name == LLAMA_CPP:
            return request | {"max_tokens": self._max_tokens, "temperature": 0}
        # OpenAI's reasoning models refuse both `max_tokens` and a temperature.
        return request | {"max_completion_tokens": self._max_tokens}

    def send(self, task: Task, data: str) -> Reply | Failure:
        provider, library = self._provider, self._library
        try:
            raw = self._create(model=provider.model or "default", **self._request(task, data))
        except library.APIStatusError as error:
            response = error.response
            return read_error(response.status_code, response.headers, response.text, provider)
        except library.APITimeoutError:
            reason = f"No answer came within {self._timeout:g} s."
            return Failure(reason, Scope.MOMENT, hint="A slow model needs a larger `timeout`.")
        except library.APIConnectionError as error:
            cause = quote(error.__cause__ or error, provider).removesuffix(".")
            reason = f"The connection failed: {cause}."
            return Failure(reason, Scope.MOMENT, hint="Check `url=`, and that the server is up.")
        content = raw.http_response.content
        return read_reply(content, provider, is_message=provider.name == ANTHROPIC)
