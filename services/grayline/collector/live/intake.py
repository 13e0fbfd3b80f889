"""Stamps what arrives with the time, and ends each tick when its time is up."""

import asyncio
import time
from collections.abc import Callable

from grayline.collector.core import Collector
from grayline.collector.live.trouble import Trouble
from grayline.collector.sources.base import DecodeError
from grayline.model.clock import SECOND, tick_of
from grayline.model.telemetry import TelemetryBatch
from grayline.runtime.health import Heartbeat


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


class Intake:
    def __init__(
        self,
        collector: Collector,
        publish: Callable[[list[tuple[int, TelemetryBatch]]], None],
        clock: Callable[[], int] = wall_clock,
    ) -> None:
        self._collector = collector
        self._publish = publish
        self._clock = clock
        self._now = clock()
        self.tick = tick_of(self._now)

    def receive(self, source: str, target: str, payload: bytes, trouble: Trouble) -> bool:
        """False, after telling `trouble`, if the payload could not be read in full."""
        self.advance()
        try:
            self._collector.receive(self._now, source, target, payload)
        except DecodeError as error:
            trouble.failed(str(error))
            return False
        return True

    def advance(self) -> None:
        # A clock that is set back must not reopen a tick that has been declared complete.
        self._now = max(self._now, self._clock())
        if self._now >= self.tick:
            for batches in self._collector.close_until(self.tick, self._now):
                self._publish(batches)
            self.tick = tick_of(self._now)

    async def keep_time(self, heartbeat: Heartbeat) -> None:
        while True:
            await asyncio.sleep(min(self.tick - self._now, SECOND) / SECOND)
            self.advance()
            heartbeat()
