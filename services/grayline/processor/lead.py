"""Keeps one partition from running far ahead of the slowest, since the correlator holds all that it is ahead by."""

from collections import deque

# For all partitions together.
MAX_LEAD_BYTES = 256 << 20
# However large they are, a partition may be this many ticks ahead; otherwise all would keep waiting for each other.
_ALLOWED_TICKS = 3


class Lead:
    def __init__(self, partitions: int) -> None:
        self._limit = MAX_LEAD_BYTES // partitions
        self._outputs: deque[tuple[int, int]] = deque()
        self._bytes = 0

    def note(self, tick: int, size: int) -> None:
        """The partition has reached `tick` with that many bytes of output."""
        self._outputs.append((tick, size))
        self._bytes += size

    def follow(self, slowest: int) -> None:
        """Every partition has reached the tick `slowest`."""
        while self._outputs and self._outputs[0][0] <= slowest:
            self._bytes -= self._outputs.popleft()[1]

    @property
    def too_long(self) -> bool:
        return self._bytes > self._limit and len(self._outputs) >= _ALLOWED_TICKS
