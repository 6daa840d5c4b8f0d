"""A provider with its limits: one checked answer for one request."""

import functools
import hashlib
import json
import threading
import uuid

from workbench.engine.llm.cache import Answer
from workbench.engine.llm.fields import Unusable
from workbench.engine.llm.limits import Limits, Pace
from workbench.engine.llm.providers.client import Client
from workbench.engine.llm.providers.provider import Provider
from workbench.engine.llm.providers.replies import Failure, quote
from workbench.engine.llm.questions import Question, Task

# Local servers are given keys such as "none", which an answer may well contain.
SHORTEST_SECRET = 8


class Channel:
    """All calls on one `LLM` share it, and so its pace and its slots."""

    def __init__(self, provider: Provider, limits: Limits) -> None:
        self.provider, self.limits = provider, limits
        self.pace = Pace(limits.requests_per_minute)
        self.slots = threading.Semaphore(limits.concurrency)
        # Where no model is named, the server may have another by the time of the next `LLM`.
        self._identity = [provider.name, provider.url, provider.model or uuid.uuid4().hex]

    @functools.cached_property
    def client(self) -> Client:
        limits = self.limits
        return Client(
            self.provider, timeout=float(limits.timeout), max_tokens=int(limits.max_tokens)
        )

    def cache_key(self, task: Task, asked: Question) -> bytes:
        return hashlib.sha256(
            json.dumps([*self._identity, task.name, asked.data]).encode()
        ).digest()

    def request(self, task: Task, asked: Question) -> Answer | Failure:
        reply = self.client.send(task, asked.data)
        if isinstance(reply, Failure):
            return reply
        try:
            values = task.read(reply.text, asked)
        except Unusable as problem:
            return Failure(f"The answer is unusable, as {quote(problem, self.provider)}")
        key = self.provider.key
        if len(key) >= SHORTEST_SECRET and any(key in str(value) for value in values.values()):
            return Failure("The answer is unusable, as it contains the key")
        return Answer(values, reply.model)
