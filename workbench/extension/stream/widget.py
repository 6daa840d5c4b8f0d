"""The live view's Python half. The other is widgets/stream/."""

import concurrent.futures
import html
import threading
import time
from collections.abc import Callable
from typing import Any

import pandas as pd
import traitlets
from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle, display

from workbench.engine.errors import StreamError, suggest
from workbench.engine.streams.live.rule import Rule
from workbench.engine.streams.live.stream import Stream
from workbench.extension.stream import panels, saved
from workbench.extension.stream.errands import aside
from workbench.extension.stream.panels import RECORDS, Data
from workbench.extension.stream.readings import Rates, Reading
from workbench.extension.views.view import View, action

REFRESH_SECONDS, RECORDS_SECONDS, SAVE_SECONDS = 0.25, 2.0, 3.0
# How long a cell or a click waits for the stream, how long a refresh does, and when to say so.
PATIENCE_SECONDS, REFRESH_PATIENCE_SECONDS, STUCK_SECONDS = 1.0, 0.1, 3.0
STUCK = "The stream has been busy with one batch for a while. A subscriber may be stuck."


class LiveView(View):
    """A stream or one of its rules, as it runs. A thread redraws it while anything changes.

    `rule` names the rule of a stream whose rows are shown, and `chart` a numeric column of those,
    or is None for the rates. `records` shows the late, rejected, dropped, failed or unsent instead.
    `paused` holds the view, and the stream's sources. Events that code pushes still go through.
    """

    module = "stream/stream.js"

    rule = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    chart = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    records = traitlets.Enum(list(RECORDS), default_value=None, allow_none=True).tag(sync=True)
    paused = traitlets.Bool(False).tag(sync=True)

    def __init__(self, subject: Stream | Rule, **state: Any) -> None:
        self._closed = threading.Event()
        self._subject = subject
        self._stream: Stream = subject if isinstance(subject, Stream) else subject.stream
        self._rates = Rates()
        self._latest = Reading(self._stream.inbox)
        self._records = Reading(self._stream.inbox, every=RECORDS_SECONDS)
        self._was_paused = False
        self._checked: tuple[str | None, str | None] = None, None
        self._copies: list[DisplayHandle] = []
        super().__init__(**state)
        self._copied = self.static_html()
        self._thread = threading.Thread(target=self._follow, name="workbench-view", daemon=True)
        self._thread.start()

    def to_pandas(self) -> pd.DataFrame:
        """All the rows that the rule on screen keeps."""
        if (rule := self._chosen_rule()) is None:
            raise StreamError(f"The stream `{self._stream.name}` has no rules.")
        return rule.results(partial=True).to_pandas()

    @action
    def stop(self) -> None:
        """Take the rule off its stream, or close the stream."""
        subject = self._subject
        _briefly(subject.close if isinstance(subject, Stream) else subject.stop)
        self.update(paused=False)

    @action
    def _pause(self, paused: bool) -> None:
        """The button also resumes a stream that code, or another view, has paused."""
        self._was_paused = not paused
        self.update(paused=paused)

    def close(self) -> None:
        self._closed.set()
        super().close()

    def draw(self) -> Data:
        # Only a new choice is refused. One whose rule has gone since gives way to the default.
        if self.rule not in (None, self._checked[0]):
            _require(self.rule, [rule.name for rule in self._rules()], "rule")
        if self.chart not in (None, self._checked[1]):
            _require(self.chart, panels.chartable(self._chosen_rule()), "numeric column")
        self._checked = self.rule, self.chart
        if self.paused != self._was_paused:
            if not self.paused:
                _briefly(self._stream.resume)
            elif self._stream.attachments.active:  # or the next source would start out paused
                _briefly(self._stream.pause)
            self._was_paused = self.paused
        return self._read(PATIENCE_SECONDS)

    def static_html(self) -> str:
        return saved.as_html(self._screen)

    def static_text(self) -> str:
        return saved.as_text(self._screen)

    def _ipython_display_(self) -> None:
        """Two outputs: the widget, and a copy for the saved file, which Lab hides while it can.

        An output that is updated is drawn anew, which the widget's must be spared.
        """
        data, metadata = self._repr_mimebundle_()
        heading = saved.heading(self._screen)
        data |= {"text/plain": heading, "text/html": f"<b>{html.escape(heading)}</b>"}
        display(data, metadata=metadata, raw=True)
        copy = display(self._copy(), raw=True, display_id=True)
        if hasattr(get_ipython(), "kernel"):  # a terminal would print each update
            self._copies.append(copy)

    def _copy(self) -> dict[str, str]:
        return {"text/html": self.static_html(), "text/plain": self.static_text()}

    def _rules(self) -> list[Rule]:
        subject = self._subject
        return [subject] if isinstance(subject, Rule) else list(subject.rules.values())

    def _chosen_rule(self) -> Rule | None:
        rules = self._rules()
        return next((it for it in rules if it.name == self.rule), rules[-1] if rules else None)

    def _read(self, patience: float) -> Data:
        stream, subject, rules = self._stream, self._subject, self._rules()
        rule = self._chosen_rule()
        # First, as it lets the stream catch up with the events that have just been pushed.
        rows = self._read_rows(rule, patience)
        summaries = [panels.summary(it) for it in rules]
        counts = stream.counts_so_far()
        for name in ("rows", "late", "waiting", "open"):
            counts[name] = sum(summary[name] for summary in summaries)
        if isinstance(subject, Rule):
            state, counts["events"] = panels.state_of(subject), subject.events
        else:
            state = "ended" if stream.is_ended else "running"
        self._rates.add(time.time(), counts["events"], counts["rows"])
        problems = panels.problems(stream, rules)
        if max(self._latest.seconds_waited, self._records.seconds_waited) > STUCK_SECONDS:
            problems.append({"level": "warning", "text": STUCK})
        is_held = self.paused or {it.state for it in stream.attachments.active} == {"paused"}
        return {
            "kind": "rule" if isinstance(subject, Rule) else "stream",
            "name": subject.name,
            "stream": stream.name,
            "state": "paused" if state == "running" and is_held else state,
            "counts": counts,
            "rates": dict(zip(("events", "rows"), self._rates.now, strict=True)),
            "watermark": min(filter(None, (it["watermark"] for it in summaries)), default=None),
            "problems": problems,
            "sources": [f"{name}: {source.state}" for name, source in stream.sources.items()],
            "rules": [] if isinstance(subject, Rule) else summaries,
            "rule": rule and rule.name,
            "numeric": [] if rule is None else panels.numeric_columns(rule),
            "matches": rows and rows["matches"],
            "chart": (rows and rows["chart"]) or panels.rate_chart(self._rates),
            "records": self._read_records(counts, patience),
        }

    def _read_rows(self, rule: Rule | None, patience: float) -> Data | None:
        if rule is None:
            self._latest.forget()
            return None
        column = self.chart if self.chart in panels.numeric_columns(rule) else None

        def shape(latest: panels.Latest) -> Data:
            chart = column and panels.column_chart(rule, latest.rows, column)
            return {"matches": panels.matches(latest), "chart": chart}

        # Events in the buffer may become rows, and asking shows whether the stream is stuck.
        version = rule.rows.total, self._stream.inbox.size and time.monotonic()
        return self._latest.get(
            (rule, column), version, lambda: panels.read_latest(rule), shape, patience
        )

    def _read_records(self, counts: dict[str, int], patience: float) -> Data | None:
        if (kind := self.records) is None:
            self._records.forget()
            return None
        stream, rules = self._stream, self._rules()
        columns = self._records.get(
            kind,
            counts[kind],
            lambda: panels.read_records(kind, stream, rules),
            panels.columns_of,
            patience,
        )
        return {"kind": kind, "note": RECORDS[kind], "columns": columns}

    def _follow(self) -> None:
        copy_due = 0.0
        while not self._closed.wait(REFRESH_SECONDS):
            with self._lock:
                state = self._screen["state"]
                is_over = self._refresh()
                if self._closed.is_set():
                    return
                if is_over or state != self._screen["state"] or time.monotonic() >= copy_due:
                    copy_due = time.monotonic() + SAVE_SECONDS if self._update_copies() else 0.0
            if is_over:
                return

    def _refresh(self) -> bool:
        """Whether nothing will change any more. A screen equal to the last is not sent."""
        if self.paused and not self._stream.is_ended:
            return False
        before = self._screen
        try:
            screen = self._read(REFRESH_PATIENCE_SECONDS)
        except Exception as error:  # raised from this thread, it would show under any cell
            text = f"The view could not be redrawn. {type(error).__name__}: {error}"
            self._screen = {**before, "problems": [{"level": "error", "text": text}]}
            return self._stream.is_ended
        self._screen = screen
        is_behind = self._latest.is_behind or self._records.is_behind
        is_busy = is_behind or screen["counts"]["actions_waiting"] or any(self._rates.now)
        return screen == before and screen["state"] not in ("running", "paused") and not is_busy

    def _update_copies(self) -> bool:
        is_stale = bool(self._copies) and self._copied != self.static_html()
        if is_stale:
            self._copied = self.static_html()
            for copy in self._copies:
                copy.update(self._copy(), raw=True)
        return is_stale


def _require(name: str, names: list[str], noun: str) -> None:
    if name not in names:
        hint = suggest(name, names, f"{noun}s")
        raise StreamError(f"There is no {noun} `{name}` to show.", hint=hint)


def _briefly(work: Callable[[], object]) -> None:
    """If a subscriber is stuck, the work is done when it lets go, and the kernel does not wait."""
    future = aside(work)
    if concurrent.futures.wait([future], PATIENCE_SECONDS).done:
        future.result()
