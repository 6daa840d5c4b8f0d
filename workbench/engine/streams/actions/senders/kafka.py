"""Kafka topics."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from workbench.engine.extras import import_extra
from workbench.engine.streams.actions.messages import Message
from workbench.engine.streams.actions.outlets import Outlets
from workbench.engine.streams.actions.senders.sender import (
    Failures,
    Sender,
    Undelivered,
    Unreachable,
)


class KafkaSender(Sender):
    messages_at_once = 4096

    def __init__(self, outlets: Outlets) -> None:
        self._outlets = outlets
        self._producer: Any = None
        self._latest_trouble = ""

    def send(self, messages: Sequence[Message]) -> Failures:
        if not self._outlets.kafka:
            raise Undelivered("There is no Kafka cluster. Give `wb.Outlets(kafka=)`")
        kafka = import_extra("confluent_kafka", extra="kafka", purpose="The action `kafka`")
        if self._producer is None:
            self._connect(kafka)
        # A message stays here until the cluster confirms it.
        timed_out = kafka.KafkaError(kafka.KafkaError._MSG_TIMED_OUT)
        errors = dict.fromkeys(range(len(messages)), timed_out)

        def note(position: int, error: Any, _record: object = None) -> None:
            if error is None:
                del errors[position]
            else:
                errors[position] = error

        for position, message in enumerate(messages):
            try:
                # One key means one partition, which keeps a rule's rows in order.
                self._producer.produce(
                    message.target,
                    message.content.text,
                    key=message.batch.rule,
                    on_delivery=functools.partial(note, position),
                )
            except kafka.KafkaException as error:
                note(position, error.args[0])
        self._producer.flush(self._outlets.timeout)
        silence = Unreachable(
            f"Kafka did not confirm the message within {self._outlets.timeout:g} s",
            self._latest_trouble,
        )
        return [
            (messages[position], silence if error.code() == timed_out.code() else _refusal(error))
            for position, error in errors.items()
        ]

    def _connect(self, kafka: Any) -> None:
        settings = self._outlets.kafka_settings
        defaults = {
            "message.timeout.ms": max(10, math.ceil(self._outlets.timeout * 1000)),
            # It keeps the order when librdkafka retries, but needs every replica's answer.
            "enable.idempotence": str(settings.get("acks", "all")) in ("all", "-1"),
            "log_level": 0,  # librdkafka would write to stderr
            "error_cb": self._note_trouble,
        }
        try:
            self._producer = kafka.Producer(defaults | settings)
        except kafka.KafkaException as error:
            raise Undelivered("The Kafka settings are wrong", error.args[0].str()) from None

    def _note_trouble(self, error: Any) -> None:
        self._latest_trouble = error.str()

    def disconnect(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            producer.purge()
            producer.flush(0)


def _refusal(error: Any) -> Undelivered:
    return Undelivered(f"Kafka refused the message ({error.name()})", error.str())
