"""Sends ticks to Kafka in order, holding them in memory while it is away."""

import asyncio
import logging
from collections import deque
from contextlib import suppress

from aiokafka.errors import KafkaError

from grayline.collector.live.trouble import Trouble
from grayline.model.errors import GraylineError, InputError
from grayline.model.telemetry import TelemetryBatch
from grayline.runtime.bus import Producer, open_producer
from grayline.runtime.health import Health
from grayline.runtime.settings.kafka import KafkaSettings
from grayline.runtime.topics import TELEMETRY, Message

log = logging.getLogger(__name__)
# What a message costs in memory beyond its value.
_MESSAGE_OVERHEAD = 300
_REPORT_EVERY_TICKS = 12
_FLUSH_SECONDS = 3


class Publisher:
    def __init__(self, kafka: KafkaSettings, limit_bytes: int) -> None:
        self._kafka = kafka
        self._limit = limit_bytes
        self._waiting: deque[list[Message]] = deque()
        self._bytes = 0
        self._arrived = asyncio.Event()
        self._sending: list[Message] = []
        self.dropped_ticks = 0

    def add(self, batches: list[tuple[int, TelemetryBatch]]) -> None:
        """One tick. Over the limit, the oldest ticks go: the present matters more to whoever is on call."""
        messages = [TELEMETRY.message(batch, partition=partition) for partition, batch in batches]
        self._waiting.append(messages)
        self._bytes += _size(messages)
        while self._bytes > self._limit and len(self._waiting) > 1:
            self._bytes -= _size(self._waiting.popleft())
            self.dropped_ticks += 1
            if self.dropped_ticks % _REPORT_EVERY_TICKS == 1:
                log.error("the buffer for Kafka is full; %d tick(s) of telemetry dropped so far", self.dropped_ticks)
        self._arrived.set()

    async def run(self, health: Health) -> None:
        trouble = Trouble(f"Kafka at {self._kafka.bootstrap}")
        try:
            while True:
                try:
                    async with open_producer(self._kafka) as producer:
                        health.ready = True
                        await self._send_for_ever(producer, trouble)
                except InputError:
                    raise
                except (GraylineError, KafkaError, OSError) as error:
                    trouble.failed(str(error))
                await asyncio.sleep(trouble.wait_seconds())
        finally:
            if lost := self.dropped_ticks + len(self._waiting) + bool(self._sending):
                log.warning("%d tick(s) of telemetry never reached Kafka", lost)

    async def _send_for_ever(self, producer: Producer, trouble: Trouble) -> None:
        try:
            while True:
                self._arrived.clear()
                await self._send_waiting(producer, trouble)
                await self._arrived.wait()
        except asyncio.CancelledError:
            with suppress(TimeoutError, KafkaError):
                await asyncio.wait_for(self._send_waiting(producer, trouble), _FLUSH_SECONDS)
            raise

    async def _send_waiting(self, producer: Producer, trouble: Trouble) -> None:
        """A tick whose sending failed goes again; readers know a repeat by its sequence."""
        while self._sending or self._waiting:
            if not self._sending:
                self._sending = self._waiting.popleft()
                self._bytes -= _size(self._sending)
            await producer.send_all(self._sending)
            self._sending = []
            trouble.recovered()


def _size(messages: list[Message]) -> int:
    return sum(len(message.value) + _MESSAGE_OVERHEAD for message in messages)
