"""A Kafka topic of JSON objects.

Partitions are merged by event time. Kafka hands over a backlog one partition after another, which
would make the events of all but the first late.
"""

import contextlib
import heapq
import logging
import threading
import time
from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.engine.errors import StreamError
from workbench.engine.extras import import_extra
from workbench.engine.streams.actions.outlets import Outlets
from workbench.engine.streams.sources.json_records import parse_event
from workbench.engine.streams.sources.reader import POLL_SECONDS, Delivery, Reader, Rejects

if TYPE_CHECKING:
    from workbench.engine.streams.live.stream import Stream

MESSAGES_A_READ = 10_000
# A partition that is this far ahead of the others is not fetched for a while.
MOST_HELD = 50_000
ASK_SECONDS, SURVEY_SECONDS = 1.0, 30.0
NO_TIME = -(2**63)

logger = logging.getLogger("workbench")


class Record(NamedTuple):
    """`problem` is why `event` is no event."""

    time: int
    offset: int
    event: Any
    problem: str = ""


class KafkaReader(Reader):
    """It reads every partition itself, so a restart does not wait for a group to rebalance."""

    is_caught_up = False

    def __init__(self, topic: str, cluster: Outlets, group: str | None, from_end: bool) -> None:
        self.name, self._cluster, self._group, self._from_end = topic, cluster, group, from_end
        self.identity = topic, cluster.kafka_settings.get("bootstrap.servers")
        self._held: dict[int, deque[Record]] = {}
        self._behind: set[int] = set()
        self._paused: set[int] = set()
        self._survey_at = 0.0
        self._closing = threading.Lock()
        self._committed: Any = None

    def open(self, stream: Stream, position: Any) -> None:
        self._kafka = import_extra("confluent_kafka", extra="kafka", purpose="A Kafka source")
        self._clock, self._group_id = stream.clock, self._group or f"workbench-{stream.name}"
        is_resumed = isinstance(position, dict) and position.get("topic") == self.name
        self._offsets = {int(at): n for at, n in position["offsets"].items()} if is_resumed else {}
        self._is_new = not is_resumed
        self.trouble = "for the cluster"
        self._consumer = self._connect()

    def _connect(self) -> Any:
        defaults = {
            "fetch.wait.max.ms": 20,
            "fetch.queue.backoff.ms": 10,
            "session.timeout.ms": 6000,  # also how long a commit may wait
            "log_level": 0,  # librdkafka would write to stderr
        }
        required = {
            "group.id": self._group_id,
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "error_cb": self._note_trouble,
        }
        try:
            return self._kafka.Consumer(defaults | self._cluster.kafka_settings | required)
        except self._kafka.KafkaException as error:
            raise self._failure("The Kafka settings are wrong", error.args[0]) from None

    def _failure(self, text: str, error: Any) -> StreamError:
        return StreamError(f"{text}: {self._cluster.conceal(error.str())}")

    def _note_trouble(self, error: Any) -> None:
        self.trouble = f"for the cluster ({self._cluster.conceal(error.str())})"

    def read(self) -> Delivery | None:
        has_grown = False
        if self.trouble or time.monotonic() >= self._survey_at:
            try:
                has_grown = self._survey()
            except self._kafka.KafkaException as error:
                self._note_trouble(error.args[0])
        first = self._consumer.poll(POLL_SECONDS)
        for message in (
            [first, *self._consumer.consume(MESSAGES_A_READ, 0)] if first is not None else ()
        ):
            self._hold(message)
        events, rejects = self._merge()
        self._throttle()
        self.is_caught_up = not (self.trouble or self._behind)
        if not (events or rejects or has_grown):
            return None
        offsets = {str(partition): offset for partition, offset in self._offsets.items()}
        return Delivery([events], rejects, {"topic": self.name, "offsets": offsets})

    def _survey(self) -> bool:
        """Start on the partitions that are new, if there are any."""
        topic = self._consumer.list_topics(self.name, timeout=ASK_SECONDS).topics[self.name]
        if topic.error is not None:
            if topic.error.code() == self._kafka.KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise self._failure(f"The topic `{self.name}` cannot be read", topic.error)
            self.trouble, self._is_new = "for the topic", False
            time.sleep(10 * POLL_SECONDS)
            return False
        new = {at: self._start_of(at) for at in topic.partitions if at not in self._held}
        if new:
            self._consumer.incremental_assign(self._places(new))
            self._held |= {partition: deque() for partition in new}
            self._behind |= new.keys()
            self._offsets |= new
        self.trouble, self._is_new = "", False
        self._survey_at = time.monotonic() + SURVEY_SECONDS
        return bool(new)

    def _start_of(self, partition: int) -> int:
        if partition in self._offsets:
            return self._offsets[partition]
        place = self._kafka.TopicPartition(self.name, partition)
        if self._group is not None:
            (committed,) = self._consumer.committed([place], timeout=5 * ASK_SECONDS)
            if committed.offset >= 0:
                return committed.offset
        if self._from_end and self._is_new:
            return self._consumer.get_watermark_offsets(place, timeout=5 * ASK_SECONDS)[1]
        return self._kafka.OFFSET_BEGINNING

    def _places(self, offsets: dict[Any, int]) -> list[Any]:
        return [self._kafka.TopicPartition(self.name, int(at), n) for at, n in offsets.items()]

    def _hold(self, message: Any) -> None:
        partition, error = message.partition(), message.error()
        if error is None:
            self._behind.add(partition)
            self._held[partition].append(self._record(message))
        elif error.code() == self._kafka.KafkaError._PARTITION_EOF:
            self._behind.discard(partition)
        elif error.fatal():
            raise self._failure("Kafka has failed", error)
        else:
            self._note_trouble(error)

    def _record(self, message: Any) -> Record:
        value = message.value() or b""
        try:
            event = parse_event(value)
        except ValueError as problem:
            return Record(NO_TIME, message.offset(), value.decode(errors="replace"), str(problem))
        try:
            ticks = self._clock.microseconds(event.get(self._clock.time))
        except ValueError:
            ticks = NO_TIME
        # The stream rejects what is far ahead, and it must not hold up its partition until then.
        return Record(
            ticks if ticks < (time.time() + 86_400) * 1e6 else NO_TIME, message.offset(), event
        )

    def _merge(self) -> tuple[list[Any], Rejects]:
        """The earliest events, for as long as no partition could still bring an earlier one."""
        events: list[Any] = []
        rejects: Rejects = []
        if any(not self._held[partition] for partition in self._behind):
            return events, rejects
        heads = [(held[0].time, partition) for partition, held in self._held.items() if held]
        heapq.heapify(heads)
        while heads and len(events) + len(rejects) < MESSAGES_A_READ:
            _, partition = heapq.heappop(heads)
            held = self._held[partition]
            record = held.popleft()
            self._offsets[partition] = record.offset + 1
            if record.problem:
                rejects.append((record.event, record.problem))
            else:
                events.append(record.event)
            if held:
                heapq.heappush(heads, (held[0].time, partition))
            elif partition in self._behind:
                break
        return events, rejects

    def _throttle(self) -> None:
        for partition, held in self._held.items():
            is_paused = partition in self._paused
            if len(held) < MOST_HELD // 2 if is_paused else len(held) > MOST_HELD:
                change = self._consumer.resume if is_paused else self._consumer.pause
                change([self._kafka.TopicPartition(self.name, partition)])
                self._paused ^= {partition}

    def saved(self, position: Any) -> None:
        offsets = {at: offset for at, offset in position.get("offsets", {}).items() if offset >= 0}
        with self._closing:
            if not offsets or offsets == self._committed:
                return
            try:
                with contextlib.ExitStack() as stack:
                    consumer = self._consumer
                    if consumer is None:
                        consumer = stack.enter_context(contextlib.closing(self._connect()))
                    consumer.commit(offsets=self._places(offsets), asynchronous=False)
                self._committed = offsets
            except self._kafka.KafkaException as error:
                text = f"The offsets of `{self.name}` are in the checkpoint, but not committed"
                logger.warning("%s", self._failure(text, error.args[0]))

    def close(self) -> None:
        self._held.clear()
        with self._closing:
            consumer, self._consumer = self._consumer, None
            consumer.close()
