"""What a detect worker tells the correlator about one tick of one partition."""

from typing import Annotated

import msgspec

from grayline.model.facts import Facts
from grayline.model.packed import PACKED


class Levels(msgspec.Struct, frozen=True):
    """Series measured in a tick, metric by metric: counters as rates, gauges as read. Numbers are little-endian."""

    # Lines of `device<TAB>component`. They continue the list that the tick's earlier parts began.
    components: str = ""
    # One metric a line, and an int32 for each: how many cells it has.
    metrics: str = ""
    counts: bytes = b""
    # An int32 a cell: its position in the list of components.
    positions: bytes = b""
    # A float32 a cell; a baseline is NaN until it is known.
    values: bytes = b""
    baselines: bytes = b""
    # An int32 a cell: how many milliseconds before the end of the tick the value was received.
    ages: bytes = b""


class Anomaly(msgspec.Struct, frozen=True, gc=False):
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
    anomalies: Annotated[list[Anomaly], PACKED] = []
    logs: Annotated[list[LogEvent], PACKED] = []
    # Of unknown lines that are no errors: the template, and when it first came.
    templates: Annotated[list[tuple[str, int]], PACKED] = []
    facts: Annotated[Facts, PACKED] = msgspec.field(default_factory=Facts)
    # Collectors that the tick was closed without. Their devices are unmeasured, which is not the same as silent.
    absent_shards: list[int] = []
