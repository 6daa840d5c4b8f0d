"""A detector on a live stream."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from workbench.engine.errors import AnomalyError, WorkbenchError
from workbench.engine.streams.live.records import LatestRows, dicts_of
from workbench.engine.streams.live.rule import Rule
from workbench.engine.streams.live.stream import Stream
from workbench.engine.tables.result import Result

if TYPE_CHECKING:
    from workbench.engine.anomalies.detector import AnomalyDetector


class Watch:
    """Made by `AnomalyDetector.attach`. It keeps the anomalies among a rule's rows.

    It starts by learning the rows that the rule has kept. A checkpoint holds those, so after a
    restart the windows are as they were, and no subscriber hears of the old anomalies again.
    """

    def __init__(self, detector: AnomalyDetector, target: Any, name: str | None) -> None:
        if not isinstance(target, Stream | Rule):
            kind = type(target).__name__
            raise AnomalyError(f"A detector attaches to a Stream or a Rule, not to a {kind}.")
        self.detector = detector
        self._owns_rule = isinstance(target, Stream)
        if isinstance(target, Stream):
            name = name or "_".join(["anomalies", *detector.columns, *detector.by])
            target = target.rule("SELECT *", name=name)
        self.rule: Rule = target
        self._inbox = self.rule.stream.inbox
        self._found = LatestRows(self.rule.stream.keep)
        self._schema = detector.update_table(pa.table({})).schema
        self._unseen = {*detector.columns, *detector.by}
        self._error: WorkbenchError | None = None
        self._subscribers: list[tuple[Callable[[Any], object], bool]] = []
        with self._inbox.settled():
            self._take(self.rule.results(last=self.rule.stream.keep))
            self._unsubscribe = self.rule.subscribe(self._take, batches=True)

    def results(self) -> Result:
        """The anomalies so far. It raises the error that rows met, if any did."""
        with self._inbox.settled():
            if error := self.rule.error or self._error:
                raise error
            if self._unseen and self.rule.rows.total:
                raise AnomalyError(f"No row so far has had the field `{min(self._unseen)}`.")
            return Result(self._found.table(self._schema))

    def subscribe(
        self, callback: Callable[[Any], object], *, batches: bool = False
    ) -> Callable[[], None]:
        """Like `Rule.subscribe`, for each new anomaly. Errors go to `stream.failures()`."""
        if not callable(callback):
            raise AnomalyError(f"A subscriber must be a function, not a {type(callback).__name__}.")
        subscriber = callback, batches
        self._subscribers = [*self._subscribers, subscriber]

        def unsubscribe() -> None:
            self._subscribers = [it for it in self._subscribers if it is not subscriber]

        return unsubscribe

    def stop(self) -> None:
        """Score no more rows. The anomalies so far can still be read."""
        self._unsubscribe()
        if self._owns_rule and not self.rule.is_stopped:
            self.rule.stop()

    def _take(self, rows: Result) -> None:
        table = rows.to_arrow()
        if not len(table):
            return
        self._unseen -= set(table.column_names)
        for name in {*self.detector.columns, *self.detector.by} - set(table.column_names):
            table = table.append_column(name, pa.nulls(len(table)))
        try:
            scored = self.detector.update_table(table)
        except WorkbenchError as error:
            self._error = error
            raise
        self._schema = scored.schema
        for batch in scored.filter(scored["is_anomaly"]).combine_chunks().to_batches():
            if len(batch):
                self._found.add(batch)
                self._announce(batch)

    def _announce(self, batch: pa.RecordBatch) -> None:
        """One subscriber's failure must not keep an anomaly from the others."""
        failure = None
        for callback, batches in self._subscribers:
            for argument in [Result(pa.table(batch))] if batches else dicts_of(batch):
                try:
                    callback(argument)
                except Exception as error:
                    failure = failure or error
        if failure is not None:
            raise failure

    def __repr__(self) -> str:
        with self._inbox.settled():
            return f"<Watch: {self._found.total:,} anomalies in {self.rule.rows.total:,} rows>"
