"""Puts a file's records in time order, and keeps one wild time from dragging the clock with it."""

import heapq
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

from grayline.collector.captures.records import Record
from grayline.model.clock import MINUTE, to_datetime

# How many following lines vote on whether time has really jumped.
_WITNESSES = 7
# A lone line this far ahead of the lines around it is wrong, not early.
_TOO_EARLY = 2 * MINUTE
# The same for a line behind them, and for the first and last lines, which have neighbours on one side only.
_TOO_FAR = 24 * 60 * MINUTE


def in_time_order(
    records: Iterator[Record], lateness: int, problem: Callable[[int, str], None]
) -> Iterator[tuple[int, Record]]:
    """(position, record), rising. The position is the record's time or, for one later than `lateness`, the present."""
    waiting: list[tuple[int, Record]] = []
    for record, newest in _plausible(records, lateness, problem):
        present = newest - lateness
        heapq.heappush(waiting, (max(record.time, present), record))
        while waiting[0][0] < present:
            yield heapq.heappop(waiting)
    yield from sorted(waiting)


def _plausible(
    records: Iterator[Record], lateness: int, problem: Callable[[int, str], None]
) -> Iterator[tuple[Record, int]]:
    """Each record worth keeping, with the newest time that can be trusted so far."""
    following = deque(islice(records, _WITNESSES + 1))
    long_file = len(following) > _WITNESSES
    newest = 0
    while following:
        record = following.popleft()
        if (upcoming := next(records, None)) is not None:
            following.append(upcoming)
        time = record.time
        if time <= newest + lateness:
            wild = time < newest - _TOO_FAR
            newest = max(newest, time)
        else:
            # The upper median: most of the following lines must disagree to overrule this one.
            around = sorted(other.time for other in following)[len(following) // 2] if following else newest
            if not following or (not newest and around > time):
                wild = long_file and abs(time - around) > _TOO_FAR
            else:
                wild = time - around > max(_TOO_EARLY, lateness) and around > newest - _TOO_FAR
            if not wild and (time <= around + lateness or not following):
                newest = time
        if wild:
            problem(record.line, f"its time, {to_datetime(time):%Y-%m-%dT%H:%M:%SZ}, is far from the lines around it")
        else:
            yield record, newest
