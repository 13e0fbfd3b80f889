"""What the correlator knows of the site's series, and the ways to read it.

A series is sampled, constant or merely in range: see processor/detail.py. The first two read alike. The last has no
value here, but `is_measured` and `places` know of it.
"""

from collections.abc import Iterable
from functools import lru_cache
from statistics import median
from typing import NamedTuple

import msgspec
import numpy as np

from grayline.model.clock import MINUTE
from grayline.model.metrics import TARGET_UP
from grayline.model.names import Place, in_order
from grayline.model.telemetry.digests import CONSTANT, DEPTH, DETAIL, IN_RANGE, LAPSED, REPEAT_SUMMARIES, SAMPLED
from grayline.model.telemetry.polls import SEPARATOR
from grayline.processor.components import NO_ROW, ComponentIndex, SavedComponents
from grayline.processor.series import NO_SLOT, Array
from grayline.processor.state.metric_series import MISSED, MetricSeries
from grayline.processor.timelines import MAX_FRESHNESS, Timelines

FORGET_AFTER = 60 * MINUTE
# In rounds of summaries. A summary lapses by itself only if the digest that said so was lost.
_LAPSE_AFTER, _FORGET_SUMMARY_AFTER = MAX_FRESHNESS // REPEAT_SUMMARIES + 2, FORGET_AFTER // REPEAT_SUMMARIES + 1
_NO_SERIES = MetricSeries()


def _family(name: str) -> bytes:
    return name.encode(errors="replace").translate(None, b"0123456789")


@lru_cache(maxsize=1024)
def _siblings(components: str, own: str) -> list[int]:
    family = _family(own)
    return [
        number
        for number, name in enumerate(components.split(SEPARATOR))
        if name and name != own and _family(name) == family
    ]


class Sample(NamedTuple):
    place: Place
    metric: str
    value: float
    baseline: float | None
    time: int


class SavedStore(msgspec.Struct):
    components: SavedComponents = msgspec.field(default_factory=SavedComponents)
    metrics: dict[str, MetricSeries] = {}
    timelines: Array = msgspec.field(default_factory=lambda: np.empty(0, np.int64))
    tick: int = 0


class SeriesStore:
    """Methods that take rows give an entry for each, and NaN or 0 where there is nothing to tell."""

    def __init__(self, saved: SavedStore) -> None:
        self.components, self.metrics = ComponentIndex(saved.components), saved.metrics
        self.timelines, self.tick = Timelines(saved.timelines), saved.tick

    def saved(self) -> SavedStore:
        metrics = {name: series.saved() for name, series in self.metrics.items()}
        return SavedStore(self.components.saved_components(), metrics, self.timelines.saved(), self.tick)

    def make_room(self) -> None:
        """For the rows and metrics that were added."""
        for series in self.metrics.values():
            series.make_room(self.components.row_count, len(self.components.devices))

    def advance(self, tick: int) -> None:
        if rounds := tick // REPEAT_SUMMARIES - self.tick // REPEAT_SUMMARIES:
            for series in self.metrics.values():
                series.age(rounds, _LAPSE_AFTER)
        self.tick = tick

    def sweep(self) -> bool:
        """Forgets the series that have long been silent. Returns whether rows were renumbered."""
        components, used = self.components, np.zeros(self.components.row_count, bool)
        for series in self.metrics.values():
            silent = self.timelines.latest_times(series.timelines[: series.size]) <= self.tick - FORGET_AFTER
            gone = np.append(
                series.rows[: series.size][silent], np.flatnonzero(series.details >= _FORGET_SUMMARY_AFTER * MISSED)
            )
            if len(gone := gone[gone != NO_ROW]):
                series.summarise(gone, np.zeros(len(gone), np.uint8), np.zeros(len(gone)))
            used |= series.details[: len(used)] != 0
        if used.all():
            return False
        kept = np.flatnonzero(used)
        devices, new_rows = components.device_of_row[kept], components.keep_rows(used)
        old_devices = np.empty(len(components.devices), np.intp)
        old_devices[components.device_of_row[: len(kept)]] = devices
        for series in self.metrics.values():
            series.renumber(kept, new_rows, old_devices)
        return True

    def _find(self, place: Place, metric: str) -> tuple[MetricSeries, int, int]:
        """The metric's series, and the place's row and detail."""
        if (series := self.metrics.get(metric)) is None:
            return _NO_SERIES, NO_ROW, 0
        row = self.components.row_of(place)
        return series, row, series.details.item(row) & DETAIL

    def _is_current(self, series: MetricSeries, row: int) -> bool:
        return self.timelines.is_current(series.timelines.item(series.slot(row)), self.tick)

    def _polls(self, series: MetricSeries, row: int) -> int:
        return int(series.polls.item(self.components.device_of_row.item(row)))

    def has(self, place: Place, metric: str) -> bool:
        """Whether it has reported `metric` within about an hour."""
        return self._find(place, metric)[2] != 0

    def is_measured(self, place: Place, metric: str) -> bool:
        series, row, detail = self._find(place, metric)
        return self._is_current(series, row) if detail == SAMPLED else detail in (CONSTANT, IN_RANGE)

    def value(self, place: Place, metric: str) -> float | None:
        """The latest value, unless it is too old."""
        series, row, detail = self._find(place, metric)
        if detail == SAMPLED:
            return series.values.item(series.slot(row)) if self._is_current(series, row) else None
        return series.constant(row) if detail == CONSTANT else None

    def last_value(self, place: Place, metric: str) -> float | None:
        """The latest value, however old."""
        series, row, detail = self._find(place, metric)
        if detail == SAMPLED:
            return float(series.values.item(series.slot(row)))
        return series.constant(row) if detail & ~LAPSED == CONSTANT else None

    def current(self, place: Place, metric: str) -> Sample | None:
        """The latest sample, unless it is too old."""
        series, row, detail = self._find(place, metric)
        if detail == CONSTANT:
            value = series.constant(row)
            return Sample(place, metric, value, value, self.timelines.latest(self._polls(series, row)))
        return self.last(place, metric) if detail == SAMPLED and self._is_current(series, row) else None

    def last(self, place: Place, metric: str) -> Sample | None:
        """The latest sample of a series that is sampled, however old."""
        series, row, detail = self._find(place, metric)
        if detail != SAMPLED:
            return None
        slot = series.slot(row)
        baseline, time = series.baselines.item(slot), self.timelines.latest(series.timelines.item(slot))
        return Sample(place, metric, series.values.item(slot), None if baseline != baseline else baseline, time)

    def history(self, place: Place, metric: str) -> list[tuple[int, float]]:
        """The last few (time, value) pairs, oldest first. A constant has the times at which its device was polled."""
        series, row, detail = self._find(place, metric)
        if detail == CONSTANT:
            return [(time, series.constant(row)) for time in self.timelines.times(self._polls(series, row))][::-1]
        if detail != SAMPLED:
            return []
        slot = series.slot(row)
        cursor, values = series.cursors.item(slot), series.rings[:, slot].tolist()
        times = self.timelines.times(series.timelines.item(slot))
        return [(time, values[(cursor - back) % DEPTH]) for back, time in enumerate(times, 1)][::-1]

    def interval(self, place: Place, metric: str) -> int:
        """Between its last two samples; 0 before there are two. One device's sources are polled at different rates."""
        times = [time for time, _ in self.history(place, metric)[-2:]]
        return times[-1] - times[0] if times else 0

    def places(self, device: str, metric: str) -> list[Place]:
        """The components of `device` that have reported `metric`."""
        if metric not in self.metrics:
            return []
        rows = self.components.listing(device).rows
        return in_order(map(self.components.place_at, rows[self.reported(rows, metric)].tolist()))

    def metrics_of(self, device: str) -> set[str]:
        rows = self.components.rows_on([device])
        return {metric for metric, series in self.metrics.items() if series.details.take(rows).any()}

    def first_series(self, device: str) -> list[tuple[Place, str]]:
        """One series of each metric of `device`: if any is measured, the device reports."""
        return [(self.places(device, metric)[0], metric) for metric in sorted(self.metrics_of(device) - {TARGET_UP})]

    def siblings_median(self, place: Place, metric: str) -> float | None:
        """Of the device's other components whose names differ from this one's only in their numbers."""
        listing = self.components.listing(place.device)
        return self.median(listing.rows[_siblings(listing.components.lines, place.component or "")], metric)

    def median(self, rows: Array, metric: str, at_least: int = 1) -> float | None:
        """Of the current values. A series that is merely in range counts with the mean of its device."""
        values = self.values(rows, metric)
        if (in_range := self.in_range(rows, metric)).any():
            values[in_range] = self.metrics[metric].means[self.components.device_of_row[rows[in_range]]]
        known = values[np.isfinite(values)].tolist()
        return median(known) if len(known) >= at_least else None

    def rows(self, places: Iterable[Place]) -> Array:
        """NO_ROW for a place that has reported nothing. Valid until the next sweep."""
        return self.components.rows_of(places)

    def _details(self, rows: Array, metric: str) -> Array:
        return self.metrics[metric].details.take(rows) & DETAIL if metric in self.metrics else np.zeros(len(rows), "u1")

    def reported(self, rows: Array, metric: str) -> Array:
        """As `has`."""
        reported: Array = self._details(rows, metric) != 0
        return reported

    def in_range(self, rows: Array, metric: str) -> Array:
        """Which are measured and not anomalous, with values that the correlator was not sent."""
        in_range: Array = self._details(rows, metric) == IN_RANGE
        return in_range

    def with_values(self, rows: Array, metric: str) -> Array:
        """Those of `rows` that have a current value."""
        known: Array = rows[np.isfinite(self.values(rows, metric))]
        return known

    def _current_slots(self, series: MetricSeries, rows: Array) -> Array:
        slots = series.slots(rows)
        return np.where(self.timelines.are_current(series.timelines.take(slots), self.tick), slots, NO_SLOT)

    def _read(self, rows: Array, metric: str, field: str) -> Array:
        if (series := self.metrics.get(metric)) is None:
            # Most sites lack most metrics, so this saves most of the calls.
            return np.full(len(rows), np.nan)
        found: Array = getattr(series, field).take(self._current_slots(series, rows)).astype(np.float64)
        if series.has_summaries:
            np.copyto(found, series.constants_at(rows), where=self._details(rows, metric) == CONSTANT)
        return found

    def values(self, rows: Array, metric: str) -> Array:
        """The current ones."""
        return self._read(rows, metric, "values")

    def baselines(self, rows: Array, metric: str) -> Array:
        """Of the series that have a current value."""
        return self._read(rows, metric, "baselines")

    def last_values(self, rows: Array, metric: str) -> Array:
        """However old."""
        return self.metrics[metric].last_values(rows) if metric in self.metrics else np.full(len(rows), np.nan)

    def last_times(self, rows: Array, metric: str, count: int) -> Array:
        """Of the last samples of the series that are sampled, however old; oldest first."""
        if (series := self.metrics.get(metric)) is None:
            return np.zeros((len(rows), count), np.int64)
        return self.timelines.last_times(series.timelines.take(series.slots(rows)), count)

    def recent(self, rows: Array, metric: str, count: int = DEPTH) -> Array:
        """The last values of the series that have a current one, oldest first."""
        if (series := self.metrics.get(metric)) is None:
            return np.full((len(rows), count), np.nan)
        values = series.recent(self._current_slots(series, rows), count)
        if len(constant := np.flatnonzero(self._details(rows, metric) == CONSTANT)):
            polled = self.recent_times(rows[constant], metric, count) > 0
            values[constant] = np.where(polled, series.constants_at(rows[constant])[:, None], np.nan)
        return values

    def recent_times(self, rows: Array, metric: str, count: int = DEPTH) -> Array:
        """The times of `recent`."""
        if (series := self.metrics.get(metric)) is None:
            return np.zeros((len(rows), count), np.int64)
        numbers = series.timelines.take(self._current_slots(series, rows))
        constant = self._details(rows, metric) == CONSTANT
        numbers[constant] = series.polls[self.components.device_of_row[rows[constant]]]
        return self.timelines.last_times(numbers, count)

    def peaks(self, rows: Array, metric: str, since: int) -> Array:
        """The highest of the current value and those from `since` on."""
        if metric not in self.metrics:
            return np.full(len(rows), np.nan)
        values = np.where(self.recent_times(rows, metric) >= since, self.recent(rows, metric), np.nan)
        highest: Array = np.fmax(np.fmax.reduce(values, axis=1), self.values(rows, metric))
        return highest
