"""For requests that aiokafka sends once, to whichever broker it picks, although that one may just have died."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from aiokafka.errors import KafkaError

from grayline.model.errors import AwayError
from grayline.runtime.bus.connection import CONNECT_SECONDS

log = logging.getLogger(__name__)
T = TypeVar("T")


async def retried(request: Callable[[], Awaitable[T]]) -> T:
    deadline = time.monotonic() + CONNECT_SECONDS
    while True:
        try:
            return await request()
        except KafkaError as error:
            if not error.retriable:
                raise
            if time.monotonic() > deadline:
                raise AwayError(f"Kafka does not answer: {error!r}") from None
            log.warning("asking Kafka again: %r", error)
        await asyncio.sleep(0.5)
