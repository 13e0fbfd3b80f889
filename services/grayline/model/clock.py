"""Event time: epoch milliseconds, cut into epoch-aligned ticks."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

SECOND = 1000
MINUTE = 60 * SECOND
# Not a setting: every service and every stored checkpoint must agree on it.
TICK = 5 * SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def tick_of(time: int) -> int:
    """The tick that holds `time`. A tick is named by its end, which it excludes."""
    return (time // TICK + 1) * TICK


@lru_cache(maxsize=256)
def shared_time(time: int) -> int:
    """One copy of a time that the many facts of one poll have."""
    return time


@lru_cache(maxsize=1 << 12)
def to_datetime(time: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=time)


def to_millis(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)
