"""Reading topics: as a group that commits after its effects, or from the start to build a view."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError

from grayline.runtime.avro import UndecodableError
from grayline.runtime.bus.connection import HEARTBEAT_SECONDS, SESSION_SECONDS, connected
from grayline.runtime.bus.producer import Producer
from grayline.runtime.health import Heartbeat, unwatched
from grayline.runtime.settings.kafka import KafkaSettings
from grayline.runtime.topics import Topic
from grayline.runtime.tracing import span

log = logging.getLogger(__name__)
T = TypeVar("T")
POLL_MILLISECONDS = 500
_POLL_RECORDS = 100


class RejectedError(Exception):
    """Raised by a handler, before any effect, for a record that it can never use."""


@dataclass(frozen=True, slots=True)
class Received(Generic[T]):
    record: T
    partition: int
    offset: int
    timestamp: int
    headers: dict[str, str]


def headers_of(raw: ConsumerRecord) -> dict[str, str]:
    return {name: (value or b"").decode(errors="replace") for name, value in raw.headers or ()}


def receive(topic: Topic[T], raw: ConsumerRecord) -> Received[T]:
    return Received(topic.codec.decode(raw.value), raw.partition, raw.offset, raw.timestamp, headers_of(raw))


async def consume(
    kafka: KafkaSettings,
    topic: Topic[T],
    handle: Callable[[Received[T]], Awaitable[None]],
    *,
    group: str,
    producer: Producer,
    heartbeat: Heartbeat = unwatched,
) -> None:
    """Hands each record to `handle`, for ever, and commits it afterwards; `handle` must bear repeats.

    An undecodable or rejected record is dead-lettered. Any other exception ends the loop with the record uncommitted.
    Give each topic a `group` of its own.
    """
    async with connected(
        kafka,
        AIOKafkaConsumer,
        group_id=kafka.named(group),
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        session_timeout_ms=SESSION_SECONDS * 1000,
        heartbeat_interval_ms=HEARTBEAT_SECONDS * 1000,
    ) as consumer:
        consumer.subscribe([kafka.named(topic.name)])
        while True:
            fetched = await consumer.getmany(timeout_ms=POLL_MILLISECONDS, max_records=_POLL_RECORDS)
            for partition, records in fetched.items():
                for raw in records:
                    with span(f"{group} {topic.name}", headers_of(raw)):
                        try:
                            await handle(receive(topic, raw))
                        except (UndecodableError, RejectedError) as error:
                            await producer.dead_letter(raw, group, str(error))
                    heartbeat()
                try:
                    await consumer.commit({partition: records[-1].offset + 1})
                except (CommitFailedError, IllegalStateError):
                    log.info("%s has moved to another member, which will repeat its last records", partition)
            heartbeat()


@asynccontextmanager
async def open_reader(kafka: KafkaSettings, topic: Topic[T]) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer in no group, assigned every partition of the topic from its start."""
    name = kafka.named(topic.name)
    async with connected(kafka, AIOKafkaConsumer, enable_auto_commit=False, auto_offset_reset="earliest") as reader:
        metadata = await reader._client.fetch_all_metadata()  # aiokafka offers this only for subscribed topics.
        reader.assign([TopicPartition(name, number) for number in metadata.partitions_for_topic(name) or {0}])
        yield reader


async def follow(
    kafka: KafkaSettings, topic: Topic[T], heartbeat: Heartbeat = unwatched
) -> AsyncGenerator[Received[T], None]:
    """Every record that the topic holds or will hold. It commits nothing, and skips what it cannot decode."""
    async with open_reader(kafka, topic) as reader:
        while True:
            for records in (await reader.getmany(timeout_ms=POLL_MILLISECONDS)).values():
                for raw in records:
                    try:
                        received = receive(topic, raw)
                    except UndecodableError as error:
                        log.error("skipped %s[%d]@%d: %s", raw.topic, raw.partition, raw.offset, error)
                    else:
                        yield received
            heartbeat()
