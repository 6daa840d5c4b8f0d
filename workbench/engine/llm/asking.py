"""Putting the questions of one call to a provider, several at a time."""

import collections
import contextlib
import random
import threading
from collections.abc import Iterable

from workbench.engine.errors import LimitError, LLMError, count_of
from workbench.engine.jobs import current_job
from workbench.engine.llm.cache import CACHE, Answer
from workbench.engine.llm.channel import Channel
from workbench.engine.llm.providers.replies import Failure, Scope, quote
from workbench.engine.llm.questions import Question, Task

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 30
LONGEST_RETRY_AFTER_SECONDS = 120
POLL_SECONDS = 0.05
# A call gives up after this many questions in a row have used up their retries,
OUTAGES_IN_A_ROW = 3
# or after this many have failed before any was answered.
FAILURES_AT_THE_START = 10


class Round:
    """`outcomes` has an answer or a failure for the `data` of each question that is done."""

    def __init__(self, channel: Channel, task: Task, questions: Iterable[Question]) -> None:
        """Takes what the cache has, and refuses the rest if they are too many."""
        self._channel, self._task, self._limits = channel, task, channel.limits
        self.outcomes: dict[str, Answer | Failure] = {}
        self.requests = 0
        new: dict[str, Question] = {}
        for asked in questions:
            if asked.data in new or asked.data in self.outcomes:
                continue
            if answer := CACHE.get(channel.cache_key(task, asked), self._limits.cache_seconds):
                self.outcomes[asked.data] = answer
                continue
            new[asked.data] = asked
            if len(new) > self._limits.max_requests:
                raise LimitError(
                    f"This needs more than {count_of(self._limits.max_requests, 'request')}, "
                    "so nothing was sent.",
                    hint="Ask about fewer with `top=`, or raise `max_requests` in `wb.LLM`. "
                    "`preview=True` shows the questions.",
                )
        self._waiting = collections.deque(new.values())
        self._total = len(self.outcomes) + len(new)
        self._spare_requests = self._limits.max_requests - len(new)
        self._answered, self._outages = len(self.outcomes), 0
        self._fatal: Failure | None = None
        self._stopped, self._lock = threading.Event(), threading.Lock()

    def run(self) -> None:
        """After an interrupt nothing more is sent, but answers on their way are still kept."""
        if not self._waiting:
            return
        job, stage = current_job(), f"Asking {self._channel.provider.name}"
        job.report(stage)
        _ = self._channel.client  # a missing extra is an error of the caller's thread
        count = min(self._limits.concurrency, len(self._waiting))
        workers = [threading.Thread(target=self._work, daemon=True) for _ in range(count)]
        try:
            for worker in workers:
                worker.start()
            for worker in workers:
                while worker.is_alive():
                    job.report(stage, len(self.outcomes) / self._total)
                    worker.join(POLL_SECONDS)
        finally:
            self._stopped.set()
        if failure := self._fatal or self._outage_without_answers():
            kept = f"`llm.last` has the facts and {count_of(self._answered, 'answer')}."
            raise LLMError(
                f"Asking {self._channel.provider} failed. {failure.reason}",
                hint=f"{failure.hint} {kept}".strip(),
            )

    def _outage_without_answers(self) -> Failure | None:
        failures = (each for each in self.outcomes.values() if isinstance(each, Failure))
        outages = (each for each in failures if each.scope is Scope.MOMENT)
        return None if self._answered else next(outages, None)

    def _work(self) -> None:
        while not self._stopped.is_set():
            with self._lock:
                if not self._waiting:
                    return
                asked = self._waiting.popleft()
            try:
                outcome = self._answer(asked)
            except Exception as error:  # a thread's traceback would be printed, key and all
                reason = quote(f"{type(error).__name__}: {error}", self._channel.provider)
                outcome = Failure(reason, Scope.CALL)
            if outcome is not None:
                self._record(asked, outcome)

    def _answer(self, asked: Question) -> Answer | Failure | None:
        key, lifetime = self._channel.cache_key(self._task, asked), self._limits.cache_seconds
        with CACHE.turn(key) if lifetime else contextlib.nullcontext():
            if answer := CACHE.get(key, lifetime):
                return answer
            outcome = self._request_with_retries(asked)
            if isinstance(outcome, Answer):
                CACHE.put(key, outcome, lifetime)
            return outcome

    def _request_with_retries(self, asked: Question) -> Answer | Failure | None:
        """None if the call stopped before the first try."""
        channel, outcome = self._channel, None
        for attempt in range(self._limits.retries + 1):
            with channel.slots:
                if not channel.pace.wait(self._stopped):
                    break
                with self._lock:
                    self.requests += 1
                outcome = channel.request(self._task, asked)
            if isinstance(outcome, Answer) or outcome.scope is not Scope.MOMENT:
                break
            if outcome.retry_after is not None:
                if outcome.retry_after > LONGEST_RETRY_AFTER_SECONDS:
                    hint = f"It asks for a pause of {outcome.retry_after:,.0f} s."
                    return Failure(outcome.reason, Scope.CALL, hint=hint)
                channel.pace.pause(outcome.retry_after)
            if attempt == self._limits.retries or not self._take_spare_request():
                break
            if outcome.retry_after is None:
                backoff = min(FIRST_BACKOFF_SECONDS * 2**attempt, LONGEST_BACKOFF_SECONDS)
                self._stopped.wait(backoff * random.uniform(0.75, 1))
        return outcome

    def _take_spare_request(self) -> bool:
        with self._lock:
            self._spare_requests -= 1
            return self._spare_requests >= 0

    def _record(self, asked: Question, outcome: Answer | Failure) -> None:
        with self._lock:
            self.outcomes[asked.data] = outcome
            if isinstance(outcome, Answer):
                self._answered += 1
                self._outages = 0
                return
            self._outages += outcome.scope is Scope.MOMENT
            is_hopeless = self._outages >= OUTAGES_IN_A_ROW or (
                not self._answered and len(self.outcomes) >= FAILURES_AT_THE_START
            )
            if outcome.scope is Scope.CALL or (is_hopeless and self._waiting):
                self._fatal = self._fatal or outcome
                self._stopped.set()
