"""Runs the acceptance checks whenever the fabric has changed, and publishes the report. It raises no incident.

They run on the event loop, one at a time with pauses between. In a thread they would hold the interpreter's lock
against detection, which would wait for it again after each of its many calls into NumPy.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from grayline.assurance.checks import CHECKS, UNREAD_FACTS, Examination
from grayline.model.acceptance import Report
from grayline.model.backoff import backoff
from grayline.model.clock import SECOND, TICK
from grayline.model.encoding.interning import Sharer
from grayline.processor.publish.views import PublishedTopology
from grayline.processor.worker.ownership import Connections
from grayline.runtime.topics.handles import ACCEPTANCE
from grayline.topology.view import TopologyView

log = logging.getLogger(__name__)
MIN_REST_SECONDS = 10.0
# After each step it pauses this many times as long as the step took, so a pass takes a tenth of a core.
PAUSE_FACTOR = 9
# After a pass it rests this many times as long as it worked: 1% of a core in all, however often the fabric changes.
REST_FACTOR = 90
# Keeps the report within a Kafka message.
_MAX_PROBLEMS = 100
_LOOK_SECONDS, _RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 1, 30, 1920
_DEVICES_PER_STEP = 100
# No step begins from the first of these to the second, counted from the end of a tick that is not yet concluded.
# Together they span less than a tick, so a processor that is always late still gets its checks done.
_QUIET_FROM_SECONDS, _QUIET_UNTIL_SECONDS = -1.0, 3.0
# The topology, while this worker correlates and has caught up.
Source = Callable[[], PublishedTopology | None]


class Auditor:
    def __init__(
        self, clock: Callable[[], float] = time.monotonic, sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
    ) -> None:
        self._view, self._sharer = TopologyView(), Sharer(UNREAD_FACTS)
        self._checksums: dict[str, bytes] = {}
        self._clock, self._sleep = clock, sleep
        self._changed = False
        self._rested_at = float("-inf")

    async def catch_up(self, source: Source) -> bool:
        """Whether the checks are due: the rest is over, and a device has changed."""
        if self._clock() < self._rested_at:
            return False
        stale = self._stale(source())
        for start in range(0, len(stale) - _DEVICES_PER_STEP, _DEVICES_PER_STEP):
            began = self._clock()
            self._copy(source(), stale[start : start + _DEVICES_PER_STEP])
            await self._sleep(PAUSE_FACTOR * (self._clock() - began))
        # The rest at once, with whatever changed meanwhile, so that the view is that of one tick.
        topology = source()
        self._copy(topology, self._stale(topology))
        return self._changed and topology is not None

    def _stale(self, topology: PublishedTopology | None) -> list[str]:
        if topology is None or topology.checksums == self._checksums:
            return []
        return sorted({name for name, _ in topology.checksums.items() ^ self._checksums.items()})

    def _copy(self, topology: PublishedTopology | None, names: list[str]) -> None:
        if topology is None:
            return
        self._view.tick = topology.tick
        for name in set(names).difference(topology.checksums):
            self._changed |= self._checksums.pop(name, None) is not None
            self._view.forget(name)
        for device in map(self._sharer.device, topology.devices(list(filter(topology.checksums.get, names)))):
            self._checksums[device.name] = topology.checksums[device.name]
            if self._view.devices.get(device.name) != device:
                self._view.put(device)
                self._changed = True

    async def check(self) -> Report:
        self._changed, worked, resumed = False, 0.0, self._clock()
        examination = Examination(self._view, max_problems=_MAX_PROBLEMS)
        for check in CHECKS:
            step = self._clock() - resumed
            await self._sleep(PAUSE_FACTOR * step)
            worked, resumed = worked + step, self._clock()
            examination.run(check)
        report, ended = examination.report(), self._clock()
        self._rested_at = ended + max(MIN_REST_SECONDS, REST_FACTOR * (worked + ended - resumed))
        return report


async def sleep_past_tick(
    source: Source,
    seconds: float,
    clock: Callable[[], float] = time.time,
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
) -> None:
    """Sleeps on while the next tick is about to come or is being worked on, since a step would delay its incidents."""
    await sleep(seconds)
    while topology := source():
        if not _QUIET_FROM_SECONDS < clock() - (topology.tick + TICK) / SECOND < _QUIET_UNTIL_SECONDS:
            return
        await sleep(_LOOK_SECONDS / 10)


async def keep_checking(connections: Connections, source: Source) -> None:
    """Nothing that goes wrong here may stop detection."""
    sleep = partial(sleep_past_tick, source)
    auditor, failures = Auditor(sleep=sleep), 0
    while True:
        await sleep(_LOOK_SECONDS)
        try:
            if source() is None or not connections.settings.processor.acceptance_checks:
                # Frees its copy of the topology.
                auditor = Auditor(sleep=sleep)
            elif await auditor.catch_up(source):
                report = await auditor.check()
                if source() is not None:
                    await connections.producer.send_all([ACCEPTANCE.message(report, key="report")])
        except Exception:
            log.exception("the acceptance checks stopped, and will start again")
            # Each new start copies the whole topology, so a defect must be retried ever less often.
            auditor, failures = Auditor(sleep=sleep), failures + 1
            await asyncio.sleep(backoff(failures, _RETRY_SECONDS, _LONGEST_RETRY_SECONDS))
