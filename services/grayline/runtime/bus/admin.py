"""Creates and deletes a deployment's topics."""

import asyncio

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import TopicAlreadyExistsError, for_code

from grayline.model.errors import GraylineError, InputError
from grayline.runtime.bus.connection import CONNECT_SECONDS, connected
from grayline.runtime.catalogue import TopicEntry, catalogue
from grayline.runtime.settings.kafka import KafkaSettings

_BROKER_DEFAULT = -1


async def ensure_topics(kafka: KafkaSettings) -> None:
    """Creates the catalogue's topics that are missing, and checks the partitions of all. Safe to race."""
    entries = {kafka.named(entry.name): entry for entry in catalogue().values()}
    async with connected(kafka, AIOKafkaAdminClient) as admin:
        existing = set(await admin.list_topics())
        if missing := [_new_topic(kafka, entry) for name, entry in entries.items() if name not in existing]:
            for name, code, *detail in (await admin.create_topics(missing)).topic_errors:
                if code not in (0, TopicAlreadyExistsError.errno):
                    raise GraylineError(f"cannot create the topic {name}: {for_code(code).__name__} {detail}")
        counts = await _partition_counts(admin, set(entries))
    for name, entry in entries.items():
        # Public topics are keyed, so a site may give them as many partitions as it likes.
        if entry.cloud_event is None and counts[name] != (wanted := _partitions(kafka, entry)):
            source = "kafka.partitions is" if entry.partitions == "configured" else "it must have"
            raise InputError(f"the topic {name} has {counts[name]} partitions, but {source} {wanted}")


async def delete_topics(kafka: KafkaSettings) -> None:
    """Deletes every topic of this prefix; the broker then drops the groups that read them."""
    names = {kafka.named(entry.name) for entry in catalogue().values()}
    async with connected(kafka, AIOKafkaAdminClient) as admin:
        if existing := sorted(names.intersection(await admin.list_topics())):
            for name, code, *_ in (await admin.delete_topics(existing)).topic_error_codes:
                if code:
                    raise GraylineError(f"cannot delete the topic {name}: {for_code(code).__name__}")


def _partitions(kafka: KafkaSettings, entry: TopicEntry) -> int:
    return kafka.partitions if entry.partitions == "configured" else entry.partitions


def _new_topic(kafka: KafkaSettings, entry: TopicEntry) -> NewTopic:
    topic = NewTopic(kafka.named(entry.name), _partitions(kafka, entry), 1, topic_configs=entry.broker_config)
    # Set afterwards, because aiokafka's constructor refuses the value that asks for the default.
    topic.replication_factor = kafka.replication or _BROKER_DEFAULT
    return topic


async def _partition_counts(admin: AIOKafkaAdminClient, names: set[str]) -> dict[str, int]:
    """Waits for new topics to show. Asking for them by name could make a broker create them with its defaults."""
    for _ in range(CONNECT_SECONDS * 10):
        counts = {topic["topic"]: len(topic["partitions"]) for topic in await admin.describe_topics()}
        if all(counts.get(name) for name in names):
            return counts
        await asyncio.sleep(0.1)
    raise GraylineError(f"Kafka does not list the topics {', '.join(sorted(names - set(counts)))}")
