"""Runs the acceptance checks whenever the fabric has changed, and publishes the report. It raises no incident."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import aclosing

from grayline.assurance.checks import run_checks
from grayline.model.acceptance import Report
from grayline.model.topology import TopologyEvent, TopologyView
from grayline.processor.ownership import Connections
from grayline.runtime.bus import follow
from grayline.runtime.topics import ACCEPTANCE, TOPOLOGY

log = logging.getLogger(__name__)
MIN_REST_SECONDS = 10.0
# It rests this many times as long as it ran, and so takes at most 5% of a core however often the fabric changes.
REST_FACTOR = 19
# Keeps the report within a Kafka message.
_MAX_PROBLEMS = 100
_LOOK_SECONDS, _RETRY_SECONDS = 1, 30


class Auditor:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._view, self._clock = TopologyView(), clock
        self._changed = False
        self._rested_at = float("-inf")

    def accept(self, event: TopologyEvent) -> bool:
        """Whether the checks are due: a tick is whole, a device has changed, and the rest is over."""
        if event.device is not None:
            self._changed |= self._view.devices.get(event.device.name) != event.device
        self._view.apply(event)
        return event.key == "tick" and self._changed and self._clock() >= self._rested_at

    def check(self) -> Report:
        started, self._changed = self._clock(), False
        try:
            return run_checks(self._view, max_problems=_MAX_PROBLEMS)
        finally:
            ended = self._clock()
            self._rested_at = ended + max(MIN_REST_SECONDS, REST_FACTOR * (ended - started))


async def keep_checking(connections: Connections, leads: Callable[[], bool]) -> None:
    """In the one worker that `leads`. Nothing that goes wrong here may stop detection."""
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        try:
            if leads() and connections.settings.processor.acceptance_checks:
                await _check_while_leading(connections, leads)
        except Exception:
            log.exception("the acceptance checks stopped, and will start again")
            await asyncio.sleep(_RETRY_SECONDS)


async def _check_while_leading(connections: Connections, leads: Callable[[], bool]) -> None:
    auditor, present = Auditor(), await connections.offsets.end(TOPOLOGY.name, 0) - 1
    async with aclosing(follow(connections.settings.kafka, TOPOLOGY)) as events:
        async for received in events:
            due = auditor.accept(received.record)
            if received.record.key == "tick" and not leads():
                return
            if due and received.offset >= present:
                report = await asyncio.to_thread(auditor.check)
                await connections.producer.send_all([ACCEPTANCE.message(report, key="report")])
