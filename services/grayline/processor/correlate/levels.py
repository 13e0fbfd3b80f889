"""The recent levels of every series in the site."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grayline.model.clock import MINUTE, SECOND
from grayline.model.digests import Levels
from grayline.model.names import Place
from grayline.model.polls import CELL, SEPARATOR
from grayline.processor.series import NO_SLOT, Array, Field, SavedSeries, SeriesTable, place_of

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
        self._reindex()

    def _reindex(self) -> None:
        self.devices: list[str] = []
        self._device_numbers: dict[str, int] = {}
        self._rows_of: dict[str, list[int]] = {}
        self._rows_named: dict[str | None, list[int]] = {}
        self.device_of_row = np.empty(0, np.int32)
        self._index_new_rows()

    def _index_new_rows(self) -> None:
        numbers = []
        for row in range(len(self.device_of_row), len(self.table.row_names)):
            place = place_of(self.table.row_names[row])
            if place.device not in self._device_numbers:
                self._device_numbers[place.device] = len(self.devices)
                self.devices.append(place.device)
            numbers.append(self._device_numbers[place.device])
            self._rows_of.setdefault(place.device, []).append(row)
            self._rows_named.setdefault(place.component, []).append(row)
        if numbers:
            self.device_of_row = np.append(self.device_of_row, np.array(numbers, np.int32))

    def sweep(self) -> None:
        self.table.keep_only(self.table["time"][: self.table.size] > self.tick - FORGET_AFTER)
        self._reindex()

    def store(self, levels: Levels) -> Update:
        table = self.table
        cells = np.frombuffer(levels.layout.cells, CELL)
        rows = table.add_rows(levels.layout.components.split(SEPARATOR))
        columns = table.add_columns(levels.layout.metrics.split(SEPARATOR))
        self._index_new_rows()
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
        return sorted(self._with(self._rows_of.get(device, []), metric))

    def places_named(self, component: str, metric: str) -> list[Place]:
        return sorted(self._with(self._rows_named.get(component, []), metric))

    def _with(self, rows: list[int], metric: str) -> Iterator[Place]:
        slots = self.table.existing(np.array(rows, np.intp), metric)
        return (self.table.place(slot) for slot in slots[slots != NO_SLOT].tolist())
