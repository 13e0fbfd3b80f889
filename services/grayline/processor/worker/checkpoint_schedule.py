"""When a partition's next checkpoint is due."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import inf

# A state that takes longer than this to save is large, and is saved only once the work since has cost so many saves.
_CHEAP_SECONDS, _WORK_PER_SAVE = 0.05, 20
# A worker's heir must redo its unsaved work. Beyond this many CPU-seconds of that in all, saves may cost more.
_MOST_TO_REDO, _LEAST_WORK_PER_SAVE = 15, 6
_IDLE_SECONDS = 12
# A save falls due in the middle of a tick. It waits this long, so that the tick is concluded first.
_AFTER_THE_TICK_SECONDS = 1.5
_LONGEST_SECONDS = 900
_SECONDS_TO_SEND_A_BYTE = 1.5e-9


@dataclass
class CheckpointSchedule:
    """Moments are on a steady clock, and costs in seconds of CPU."""

    interval: float
    saved_at: float
    save_cost: float = 0
    worked_at: float = 0
    work: float = 0
    # How many partitions its worker has.
    partitions: int = 1
    # When its work came to be worth a save.
    worthwhile_at: float = inf

    def worked(self, now: float, cost: float) -> None:
        self.worked_at = now
        self.work += cost
        affordable = max(_MOST_TO_REDO / self.partitions, _LEAST_WORK_PER_SAVE * self.save_cost)
        if self.work >= min(_WORK_PER_SAVE * self.save_cost, affordable):
            self.worthwhile_at = min(self.worthwhile_at, now)

    def saved(self, now: float, cost: float) -> None:
        self.saved_at, self.save_cost, self.work, self.worthwhile_at = now, cost, 0, inf

    def resumed(self, now: float) -> None:
        """Its worker has recovered. The wait was no pause in the input, and new ticks come before any save."""
        self.saved_at = self.worked_at = now

    def is_due(self, now: float) -> bool:
        worthwhile = self.save_cost < _CHEAP_SECONDS or now >= self.worthwhile_at + _AFTER_THE_TICK_SECONDS
        overdue = now - self.worked_at >= _IDLE_SECONDS or now - self.saved_at >= _LONGEST_SECONDS
        return now - self.saved_at >= self.interval and (worthwhile or overdue)


class TimedPieces:
    """Counts the CPU that making a snapshot takes, without that of the tasks which run between its pieces."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = pieces
        self.cpu_seconds, self._bytes = 0.0, 0

    @property
    def cost(self) -> float:
        """With that of sending it."""
        return self.cpu_seconds + self._bytes * _SECONDS_TO_SEND_A_BYTE

    def __iter__(self) -> Iterator[bytes]:
        began = time.thread_time()
        for piece in self._pieces:
            self.cpu_seconds += time.thread_time() - began
            self._bytes += len(piece)
            yield piece
            began = time.thread_time()
