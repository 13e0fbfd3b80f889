"""What a detect worker tells the correlator about one tick of one partition."""

import msgspec

from grayline.model.facts import Facts
from grayline.model.polls import Layout


class Levels(msgspec.Struct, frozen=True):
    """The series measured in a tick: counters as rates, gauges as read. Components are written `device<TAB>name`."""

    layout: Layout
    # One little-endian float32 a cell; a baseline is NaN until it is known.
    values: bytes
    baselines: bytes
    # One little-endian int32 a cell: how many milliseconds before the end of the tick the value was received.
    ages: bytes


class Anomaly(msgspec.Struct, frozen=True):
    """A series that has been out of line for long enough to matter, or (`active` false) no longer is."""

    device: str
    component: str
    metric: str
    since: int
    active: bool = True


class LogEvent(msgspec.Struct, frozen=True):
    """Log lines of one device that say the same thing, counted."""

    time: int
    device: str
    # Empty for a line that no signature knows.
    signature: str
    message: str
    severity: int | None = None
    # What the signature took from the line, such as `port` or `peer`.
    fields: dict[str, str] = {}
    count: int = 1


class Digest(msgspec.Struct, kw_only=True):
    """A tick's digest may take several parts; (partition, tick, part) tells a repeat."""

    partition: int
    partitions: int
    tick: int
    part: int = 0
    last: bool = True
    levels: Levels | None = None
    anomalies: list[Anomaly] = []
    logs: list[LogEvent] = []
    facts: Facts = msgspec.field(default_factory=Facts)
    # Collectors that the tick was closed without. Their devices are unmeasured, which is not the same as silent.
    absent_shards: list[int] = []
