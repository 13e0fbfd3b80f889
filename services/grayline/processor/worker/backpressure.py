"""Holds back a partition that is far ahead of the slowest, since the correlator must buffer its digests."""

import time
from collections import deque
from collections.abc import Awaitable, Callable

# For all partitions together, as compressed. The correlator holds about four times as much.
MAX_AHEAD_BYTES = 32 << 20
# However large they are, a partition may be this many ticks ahead; otherwise all would keep waiting for each other.
_ALLOWED_TICKS = 3
_REPORT_SECONDS = 0.5


class Backpressure:
    def __init__(self, partitions: int, report: Callable[[int], Awaitable[int]]) -> None:
        """`report` tells the others this partition's tick, and returns that of the slowest."""
        self._limit, self._report = MAX_AHEAD_BYTES // partitions, report
        self._reported_tick, self._reported_at = 0, 0.0
        self._outputs: deque[tuple[int, int]] = deque()
        self._bytes = 0

    def note(self, tick: int, size: int) -> None:
        """The partition has reached `tick` with that many bytes of output."""
        self._outputs.append((tick, size))
        self._bytes += size

    async def keep_in_step(self, tick: int | None) -> None:
        if tick is None or time.monotonic() < self._reported_at + _REPORT_SECONDS:
            return
        if tick == self._reported_tick and not self.applies:
            return
        self._reported_tick, self._reported_at = tick, time.monotonic()
        slowest = await self._report(tick)
        while self._outputs and self._outputs[0][0] <= slowest:
            self._bytes -= self._outputs.popleft()[1]

    @property
    def applies(self) -> bool:
        return self._bytes > self._limit and len(self._outputs) >= _ALLOWED_TICKS
