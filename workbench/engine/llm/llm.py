"""`wb.LLM`: the engine finds the facts, and a language model comments on them."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from workbench.engine.errors import LLMError
from workbench.engine.jobs import as_job, current_job
from workbench.engine.llm.asking import Round
from workbench.engine.llm.cache import CACHE
from workbench.engine.llm.channel import Channel
from workbench.engine.llm.limits import Limits, check_number
from workbench.engine.llm.providers.provider import find_provider
from workbench.engine.llm.questions import Inquiry, Question
from workbench.engine.llm.results import Answers, Preview
from workbench.engine.llm.tasks import (
    conformance,
    five_rights,
    four_eyes,
    fraud,
    next_activity,
    sentiment,
)
from workbench.engine.llm.tasks.doses import Column
from workbench.engine.process.clock import Duration
from workbench.engine.process.conformance import BUDGET

SUBJECTS_A_REPORT = 1_000


class LLM:
    """A language model at a provider. With no provider, it can only preview.

    - `model`, `url`, `key`: which model, where and as whom. `api_version` is for Azure.
    - `timeout`, `retries`, `max_tokens`: for each question.
    - `requests_per_minute`, `concurrency`: for all calls together.
    - `max_requests`: for one call, with its retries.
    - `cache_seconds`: how long an answer is reused.

    Every analysis takes `top`, to ask about only the first few, and `preview`, to send nothing.

    >>> LLM().sentiment([{"note": "Great!"}], "note", preview=True).to_list()[0]["data"]
    '{"text": "Great!"}'
    """

    def __init__(
        self,
        provider: Literal["openai", "azure", "anthropic", "llama.cpp"] | None = None,
        *,
        model: str | None = None,
        url: str | None = None,
        key: str | None = None,
        api_version: str | None = None,
        timeout: float = 120,
        retries: int = 3,
        max_tokens: int = 4_096,
        requests_per_minute: float = 300,
        concurrency: int = 4,
        max_requests: int = 500,
        cache_seconds: float = 3_600,
    ) -> None:
        limits = Limits(
            timeout=timeout,
            retries=retries,
            max_tokens=max_tokens,
            requests_per_minute=requests_per_minute,
            concurrency=concurrency,
            max_requests=max_requests,
            cache_seconds=cache_seconds,
        )
        self._channel: Channel | None = None
        self._last: tuple[Inquiry, list[Question | str], Round] | None = None
        if provider is not None:
            found = find_provider(provider, model=model, url=url, key=key, api_version=api_version)
            self._channel = Channel(found, limits)

    def __repr__(self) -> str:
        if self._channel is None:
            return "<LLM: no provider, so previews only>"
        provider = self._channel.provider
        return provider.hide_key(f"<LLM: {provider.model or 'the model'} of {provider}>")

    @as_job
    def conformance(
        self,
        log: Any,
        model: Any,
        *,
        budget: int = BUDGET,
        top: int | None = None,
        preview: bool = False,
    ) -> Answers | Preview:
        """Explain each case that does not fit a process model, from its alignment."""
        return self._ask(conformance.inquire(log, model, budget), top, preview)

    @as_job
    def next_activity(
        self, log: Any, running: Any, *, top: int | None = None, preview: bool = False
    ) -> Answers | Preview:
        """What `running` cases, or one list of activities, do next, going by the finished `log`."""
        return self._ask(next_activity.inquire(log, running), top, preview)

    @as_job
    def four_eyes(
        self, log: Any, first: Any, second: Any, *, top: int | None = None, preview: bool = False
    ) -> Answers | Preview:
        """Assess each breach that `log.four_eyes(first, second)` finds."""
        return self._ask(four_eyes.inquire(log, first, second), top, preview)

    @as_job
    def five_rights(
        self,
        given: Any,
        orders: Any,
        *,
        order: Column = "order",
        patient: Column = "patient",
        drug: Column = "drug",
        dose: Column = "dose",
        unit: Column | None = None,
        route: Column = "route",
        time: Column = "time",
        within: Duration = "30 min",
        top: int | None = None,
        preview: bool = False,
    ) -> Answers | Preview:
        """Check each dose that was given against its order, and assess those that differ.

        A column is one name for both tables, or a pair: its name in `given` and in `orders`.
        """
        columns = {
            "order": order,
            "patient": patient,
            "drug": drug,
            "dose": dose,
            "route": route,
            "time": time,
        }
        return self._ask(five_rights.inquire(given, orders, columns, unit, within), top, preview)

    @as_job
    def fraud(
        self,
        log: Any,
        *,
        model: Any = None,
        four_eyes: Sequence[Any] = (),
        amount: str | None = None,
        limit: float | None = None,
        top: int | None = None,
        preview: bool = False,
    ) -> Answers | Preview:
        """Weigh the indicators of fraud in each case that has any.

        A process `model`, `four_eyes` pairs of activities, the attribute with the `amount` and an
        approval `limit` each add an indicator.
        """
        return self._ask(fraud.inquire(log, model, four_eyes, amount, limit), top, preview)

    @as_job
    def sentiment(
        self,
        source: Any,
        column: str | None = None,
        *,
        hide: str | Sequence[str] = (),
        top: int | None = None,
        preview: bool = False,
    ) -> Answers | Preview:
        """Judge each text. The values of the columns in `hide` become pseudonyms in the texts."""
        return self._ask(sentiment.inquire(source, column, hide), top, preview)

    @property
    def last(self) -> Answers | None:
        """The latest call's result as far as it got, also after an error or an interrupt."""
        return None if self._last is None else _answers(*self._last)

    @staticmethod
    def clear_cache() -> None:
        """Forget the answers of every `LLM` in this process."""
        CACHE.clear()

    def _ask(self, inquiry: Inquiry, top: int | None, preview: bool) -> Answers | Preview:
        count = inquiry.subject_count
        if top is not None:
            check_number(top, "top", 0, whole=True)
            count = min(count, top)
        questions: list[Question | str] = []

        def write_questions() -> Iterator[Question]:
            """One at a time, so that a call with too many is refused early."""
            for subject in range(count):
                if subject % SUBJECTS_A_REPORT == 0:
                    current_job().report("Writing the questions", subject / count)
                questions.append(asked := inquiry.ask(subject))
                if isinstance(asked, Question):
                    yield asked

        if preview:
            list(write_questions())
            return Preview(inquiry, questions)
        if self._channel is None:
            raise LLMError(
                "No provider is named, so nothing was sent.",
                hint='Name one, as in `wb.LLM("llama.cpp")`, or pass `preview=True`.',
            )
        round = Round(self._channel, inquiry.task, write_questions())
        self._last = (inquiry, questions, round)
        round.run()
        return _answers(inquiry, questions, round)


def _answers(inquiry: Inquiry, questions: Sequence[Question | str], round: Round) -> Answers:
    return Answers(inquiry, questions, round.outcomes, round.requests)
