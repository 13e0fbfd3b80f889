"""What a detect worker tells the correlator about one tick of one partition."""

from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from grayline.model.clock import MINUTE
from grayline.model.encoding.packed import PACKED
from grayline.model.telemetry.batches import JobOrigin
from grayline.model.telemetry.facts import Facts

# Samples of components at consecutive positions in the list of components, that were received at the same time: so
# many milliseconds before the end of the tick.
RUN = np.dtype([("first", "<i4"), ("length", "<i4"), ("age", "<i4")])
# How many samples of a series are kept. A power of two.
DEPTH = 16
# Each of the next three begins with a line of `Measurements.metrics` and a position in the list of components.
_SERIES = [("metric", "<u2"), ("position", "<i4")]
# The last samples of a series that was summarised until now, newest first. An age is negative where there was none.
HISTORY = np.dtype([*_SERIES, ("baseline", "<f4"), ("values", "<f4", DEPTH), ("ages", "<i4", DEPTH)])
# Series of consecutive components that are summarised from now on, or in another way. `value` is that of CONSTANT.
SUMMARY = np.dtype([*_SERIES, ("length", "<i4"), ("detail", "u1"), ("value", "<f4")])
# The component's device reported the metric, so long ago and with this mean.
POLLED = np.dtype([*_SERIES, ("age", "<i4"), ("mean", "<f4")])

# What the correlator is told of a series: every sample, the one value of its last DEPTH samples, or only that it moves
# within its usual range. LAPSED is added to either of the last two once the series is no longer measured.
SAMPLED, CONSTANT, IN_RANGE, LAPSED = 1, 2, 3, 4
# The bits that hold those.
DETAIL = 0b111
# Summaries are sent when they change, and again this often in case a digest was lost. So are anomalies.
REPEAT_SUMMARIES = 5 * MINUTE


class LinkQuality(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What the acceptance checks need to know of one device's ports."""

    device: str
    # One port a line.
    ports: str
    # A byte a port: the flags below that hold, plus PRIORITY times one more than the priority that it sends in.
    codes: bytes
    # By port, the metrics that are beyond their acceptance limits.
    beyond: dict[str, dict[str, float]]


COUNTS_ERRORS, HAS_LIGHT, IS_RDMA, PRIORITY = 1, 2, 4, 8


class Restated(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Every anomaly that a device has. It corrects what a lost digest, or a move to another partition, left wrong."""

    device: str
    # The component, the metric and the onset of each.
    anomalies: list[tuple[str, str, int]] = []


class Measurements(msgspec.Struct, frozen=True):
    """What a tick measured: counters as rates, gauges as read. Numbers are little-endian."""

    # Devices, each with its components as lines. They continue the list that the tick's earlier parts began.
    components: list[tuple[str, str]] = []
    # One metric a line, and an int32 for each: how many samples it has.
    metrics: str = ""
    counts: bytes = b""
    # The samples, metric by metric, as one RUN after another.
    runs: bytes = b""
    # A float32 a sample; a baseline is NaN until it is known.
    values: bytes = b""
    baselines: bytes = b""
    # Records of HISTORY, SUMMARY and POLLED, each in order of metric.
    histories: bytes = b""
    summaries: bytes = b""
    polled: bytes = b""
    # Of the devices on which it has changed.
    link_quality: list[LinkQuality] = []
    restated: list[Restated] = []

    def cells(self) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """Each sample's position in the list of components, and its age."""
        runs = np.frombuffer(self.runs, RUN)
        return positions_in(runs["first"], runs["length"]), np.repeat(runs["age"].astype(np.int64), runs["length"])


def positions_in(firsts: NDArray[np.int32], lengths: NDArray[np.int32]) -> NDArray[np.intp]:
    """Every position that these runs cover."""
    positions = np.repeat(firsts + lengths - np.cumsum(lengths, dtype=np.intp), lengths)
    positions += np.arange(len(positions))
    return positions


# Strength is in units of a series' own noise. A series that is quieter than its limit allows for is taken to be that
# noisy, so every symptom begins at the same strength. A state or a log line leaves no doubt.
AT_THRESHOLD, CERTAIN = 3.0, 1000.0


class Deviation(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """How anomalous a series is. A sample's strength is (value - usual) / scale."""

    strength: float
    usual: float
    # Negative where lower is worse, and 0 for a state.
    scale: float
    # It comes in spells, and counts as active between them.
    recurring: bool = False


class Anomaly(msgspec.Struct, frozen=True, gc=False):
    """A series that has been past its threshold for long enough, has grown worse, or (`active` false) is back."""

    device: str
    component: str
    metric: str
    since: int
    active: bool = True
    grade: Deviation | None = None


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
    # Every line came from an authenticated sender, and none is of a kind that any user's process may print.
    authenticated: bool = False
    # Of a line in a job's log. Its `device` only read it.
    origin: JobOrigin | None = None


class Digest(msgspec.Struct, kw_only=True):
    """A tick's digest may take several parts; (partition, tick, part) tells a repeat."""

    partition: int
    partitions: int
    tick: int
    part: int = 0
    last: bool = True
    measurements: Annotated[Measurements | None, PACKED] = msgspec.field(default=None, name="levels")
    anomalies: Annotated[list[Anomaly], PACKED] = []
    logs: Annotated[list[LogEvent], PACKED] = []
    # Of unknown lines that are no errors: the template, and when it first came.
    templates: Annotated[list[tuple[str, int]], PACKED] = []
    facts: Annotated[Facts, PACKED] = msgspec.field(default_factory=Facts)
    # Collectors that the tick was closed without. Their devices are unmeasured, which is not the same as silent.
    absent_shards: list[int] = []
