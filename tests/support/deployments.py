"""Settings and waits for tests on the real Kafka and PostgreSQL."""

import asyncio
import inspect
import secrets
import time

from grayline.local.deployment import local_settings
from grayline.runtime.bus.offsets import open_offsets
from grayline.runtime.settings import settings_from


def private_settings(stack, **sections):
    """Settings on `stack` with a topic prefix, a schema, ports and tokens that no other test has."""
    name = f"test_{secrets.token_hex(4)}"
    sections["kafka"] = {"prefix": name, **sections.get("kafka", {})}
    return local_settings(settings_from({"postgres": {"schema": name}, **sections}), stack)


async def eventually(condition, seconds=150):
    """Polls a plain or async function until it gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while True:
        result = condition()
        if result := (await result if inspect.isawaitable(result) else result):
            return result
        assert time.monotonic() < deadline, f"{condition} did not hold within {seconds} s"
        await asyncio.sleep(0.1)


async def raw_records(kafka, topic, partition=0):
    """All that a partition holds now, undecoded."""
    async with open_offsets(kafka) as offsets:
        end = await offsets.end(topic.name, partition)
        return [record async for record in offsets.read(topic.name, partition, 0, end)]


async def records(kafka, topic, partition=0):
    return [topic.codec.decode(record.value) for record in await raw_records(kafka, topic, partition)]
