"""The recent levels of every series in the site."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from grayline.model.clock import MINUTE, SECOND
from grayline.model.digests import Levels
from grayline.model.names import Place
from grayline.model.polls import CELL, SEPARATOR
from grayline.processor.series import NO_SLOT, Array, Field, SavedSeries, SeriesTable, row_name

DEPTH = 16
FIELDS = {
    "value": Field("<f4", np.nan),
    "baseline": Field("<f4", np.nan),
    "time": Field("<i8"),
    # Milliseconds between the last two samples.
    "interval": Field("<i4"),
    "count": Field("<u4"),
    "ring_values": Field("<f4", np.nan, DEPTH),
    # The low 32 bits of each time, which is enough for seven weeks.
    "ring_times": Field("<u4", 0, DEPTH),
}
# A level is current for this long, or for three of its own intervals if that is longer: one missed poll is no gap.
MIN_FRESHNESS = 45 * SECOND
MAX_FRESHNESS = 10 * MINUTE
FORGET_AFTER = 60 * MINUTE


class Level(NamedTuple):
    place: Place
    metric: str
    value: float
    baseline: float | None
    time: int


class Update(NamedTuple):
    """The slots that one digest touched, with the values they held before (NaN for a new series)."""

    slots: Array
    before: Array


class LevelStore:
    def __init__(self, saved: SavedSeries) -> None:
        self.table = SeriesTable(FIELDS, saved)
        self.tick = 0

    def sweep(self) -> None:
        self.table.keep_only(self.table["time"][: self.table.size] > self.tick - FORGET_AFTER)

    def store(self, levels: Levels) -> Update:
        table = self.table
        cells = np.frombuffer(levels.layout.cells, CELL)
        rows = table.add_rows(levels.layout.components.split(SEPARATOR))
        columns = table.add_columns(levels.layout.metrics.split(SEPARATOR))
        slots = table.slots(rows[cells["component"]], columns[cells["metric"]])
        values = np.frombuffer(levels.values, "<f4")
        times = self.tick - np.frombuffer(levels.ages, "<i4").astype(np.int64)

        update = Update(slots, table["value"][slots])
        count = table["count"][slots]
        table["interval"][slots] = np.where(count > 0, np.clip(times - table["time"][slots], 0, MAX_FRESHNESS), 0)
        table["value"][slots], table["time"][slots] = values, times
        table["baseline"][slots] = np.frombuffer(levels.baselines, "<f4")
        table["ring_values"][slots, count % DEPTH] = values
        table["ring_times"][slots, count % DEPTH] = times.astype(np.uint32)
        table["count"][slots] = count + 1
        return update

    def among(self, slots: Array, metric: str) -> Array:
        """Which of `slots` hold `metric`."""
        mask: Array = self.table["column"][slots] == self.table.columns.get(metric, NO_SLOT)
        return mask

    def level_at(self, slot: int) -> Level:
        table = self.table
        baseline = float(table["baseline"][slot])
        known = None if baseline != baseline else baseline
        return Level(
            table.place(slot), table.metric(slot), float(table["value"][slot]), known, int(table["time"][slot])
        )

    def last(self, place: Place, metric: str) -> Level | None:
        """The latest level, however old."""
        slot = self.table.find(place, metric)
        return None if slot is None else self.level_at(slot)

    def current(self, place: Place, metric: str) -> Level | None:
        slot = self.table.find(place, metric)
        return self.level_at(slot) if slot is not None and self._is_current(slot) else None

    def value(self, place: Place, metric: str) -> float | None:
        slot = self.table.find(place, metric)
        return float(self.table["value"][slot]) if slot is not None and self._is_current(slot) else None

    def _is_current(self, slot: int) -> bool:
        freshness = min(max(MIN_FRESHNESS, 3 * int(self.table["interval"][slot])), MAX_FRESHNESS)
        return int(self.table["time"][slot]) >= self.tick - freshness

    def history(self, place: Place, metric: str) -> list[tuple[int, float]]:
        """The last few (time, value) pairs, oldest first."""
        slot = self.table.find(place, metric)
        if slot is None:
            return []
        count, latest = int(self.table["count"][slot]), int(self.table["time"][slot])
        times, values = self.table["ring_times"][slot].tolist(), self.table["ring_values"][slot].tolist()
        positions = (sample % DEPTH for sample in range(max(0, count - DEPTH), count))
        return [(latest - (latest - times[position]) % 2**32, values[position]) for position in positions]

    def places(self, device: str, metric: str) -> list[Place]:
        """The components of `device` that have ever reported `metric`."""
        slots = self.table.existing(np.array(self.table.rows_of_device.get(device, []), np.intp), metric)
        return sorted(self.table.place(slot) for slot in slots[slots != NO_SLOT].tolist())

    def rows(self, places: Iterable[Place]) -> Array:
        """For `values`; NO_SLOT for a place that has reported nothing. Valid until the next sweep."""
        rows = self.table.rows
        return np.array([rows.get(row_name(each.device, each.component), NO_SLOT) for each in places], np.intp)

    def slots(self, rows: Array, metric: str) -> Array:
        """The slot of each row's current level, or NO_SLOT."""
        table = self.table
        if metric not in table.columns:
            return np.full(len(rows), NO_SLOT)
        slots = table.existing(rows, metric)
        freshness = np.clip(3 * table["interval"][slots], MIN_FRESHNESS, MAX_FRESHNESS)
        return np.where((rows != NO_SLOT) & (table["time"][slots] + freshness >= self.tick), slots, NO_SLOT)

    def values(self, rows: Array, metric: str) -> Array:
        """Current levels; NaN where there is none."""
        slots = self.slots(rows, metric)
        if metric not in self.table.columns:
            return np.full(len(rows), np.nan)
        return np.where(slots == NO_SLOT, np.nan, self.table["value"][slots].astype(np.float64))

    def recent(self, slots: Array, samples: int) -> Array:
        """Each slot's last values, oldest first; NaN before it has had that many."""
        numbers = self.table["count"][slots, None].astype(np.int64) + np.arange(-samples, 0)
        return np.where(numbers >= 0, self.table["ring_values"][slots[:, None], numbers % DEPTH], np.nan)
