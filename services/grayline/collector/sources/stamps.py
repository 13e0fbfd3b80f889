"""The times that logs and event lists write."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from grayline.model.clock import MINUTE, to_datetime, to_millis

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?")
_NAMED = re.compile(
    rf"(?:\b(?P<first>20\d\d) )?\b(?P<month>{'|'.join(_MONTHS)}) {{1,2}}(?P<day>\d{{1,2}}) (?:(?P<middle>\d{{4}}) )?"
    r"(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?:\.(?P<fraction>\d{1,6})\d{0,3})?(?: (?P<half>[AP]M))?"
    r"(?:(?: (?:UTC|GMT))? (?P<last>(?:19|20)\d\d)(?![\w.-]))?",
    re.IGNORECASE,
)
LATEST = to_millis(datetime(2200, 1, 1, tzinfo=UTC))
# A clock that is somewhat fast, or in a zone ahead of ours, must not push a line back by a year.
_FUTURE = 2 * 24 * 60 * MINUTE


def read_stamp(text: str, near: int) -> int | None:
    """The first time in `text`. With no zone it is UTC; with no year, the latest that is not well after `near`."""
    time = None
    with suppress(ValueError, OverflowError):
        if text.isdecimal():
            # Seconds, or thousandths of them any number of times.
            time = int(text[:13].ljust(13, "0")) if len(text) in (10, 13, 16, 19) else None
        elif found := _ISO.search(text):
            moment = datetime.fromisoformat(found[0])
            time = to_millis(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        elif found := _NAMED.search(text):
            time = _named(found, near)
    return time if time and 0 < time < LATEST else None


def _named(found: re.Match[str], near: int) -> int | None:
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].upper() == "PM")
    month, fraction = _MONTHS.index(found["month"].lower()) + 1, int((found["fraction"] or "").ljust(6, "0"))
    written, current = found["first"] or found["middle"] or found["last"], to_datetime(near).year
    for year in [int(written)] if written else range(current + 1, current - 8, -1):
        with suppress(ValueError):
            clock = hour, int(found["minute"]), int(found["second"]), fraction
            time = to_millis(datetime(year, month, int(found["day"]), *clock, tzinfo=UTC))
            if written or time <= near + _FUTURE:
                return time
    return None
