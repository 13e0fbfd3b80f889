"""The last samples of a partition's series, so that one which turns out to matter can be sent with its past."""

import msgspec
import numpy as np

from grayline.model.telemetry.digests import DEPTH
from grayline.processor.detect.table import Field, SeriesTable
from grayline.processor.series import NO_SLOT, Array, lasting_zeros
from grayline.processor.timelines import Timelines

_NO_RING = -1
FIELDS = {
    "timeline": Field("<i4"),
    # The last value that was recorded. While a series has no ring, its last DEPTH values all equal this one.
    "recorded": Field("<f4", np.nan),
    "ring": Field("<i4", _NO_RING),
    # Where in its ring the next value goes.
    "cursor": Field("u1"),
    # How many more equal values it takes for its last DEPTH values to be equal.
    "unsettled": Field("u1"),
}


class SavedRecent(msgspec.Struct):
    timelines: Array = msgspec.field(default_factory=lambda: np.empty(0, np.int64))
    rings: Array = msgspec.field(default_factory=lambda: np.empty((DEPTH, 0), np.float32))


class RecentSamples:
    """Most series never change, so only those that do get a ring of values."""

    def __init__(self, table: SeriesTable, saved: SavedRecent) -> None:
        self._table, self._timelines = table, Timelines(saved.timelines)
        self._rings, self._ring_count = saved.rings, saved.rings.shape[1]

    def saved(self) -> SavedRecent:
        return SavedRecent(self._timelines.saved(), self._rings[:, : self._ring_count])

    def begin(self, slots: Array) -> None:
        """Starts the past of these series at their latest value, for those that were stored without one."""
        table = self._table
        slots = slots[table.read("value_at", slots) > 0]
        table["recorded"][slots] = table.read("value", slots)
        self.record_times(slots, table.read("value_at", slots))

    def record_times(self, slots: Array, times: Array) -> None:
        table = self._table
        table["timeline"][slots] = self._timelines.extended(table.read("timeline", slots), times)
        self._timelines.tidy([table["timeline"][: table.size]])

    def record_values(self, slots: Array, values: Array) -> Array:
        """Returns which have changed within their last DEPTH samples. A settled value that repeats may be left out."""
        table = self._table
        before, rings, unsettled = (table.read(field, slots) for field in ("recorded", "ring", "unsettled"))
        changed = (values != before) & ~np.isnan(before)
        if len(new := np.flatnonzero(changed & (rings == _NO_RING))):
            table["ring"][slots[new]] = rings[new] = self._new_rings(before[new])
        table["recorded"][slots] = values
        table["unsettled"][slots] = unsettled = np.where(changed, np.uint8(DEPTH - 1), unsettled - (unsettled > 0))
        if not (ringed := rings != _NO_RING).all():
            slots, values, rings = slots[ringed], values[ringed], rings[ringed]
        cursors = table.read("cursor", slots)
        self._rings.ravel()[rings + cursors.astype(np.intp) * self._rings.shape[1]] = values
        table["cursor"][slots] = (cursors + 1) & (DEPTH - 1)
        moving: Array = unsettled > 0
        return moving

    def _new_rings(self, values: Array) -> Array:
        start, self._ring_count = self._ring_count, self._ring_count + len(values)
        if self._ring_count > self._rings.shape[1]:
            rings, self._rings = self._rings, lasting_zeros((DEPTH, self._ring_count * 9 // 8), np.float32)
            self._rings[:, :start] = rings[:, :start]
        self._rings[:, start : self._ring_count] = values
        return np.arange(start, self._ring_count)

    def sweep(self) -> None:
        """Frees the rings of series that have settled or are forgotten."""
        rings, moving = self._table["ring"][: self._table.size], self._table["unsettled"][: self._table.size] > 0
        self._rings = self._rings.take(rings[moving], axis=1)
        self._ring_count = self._rings.shape[1]
        rings[:] = np.where(moving, np.cumsum(moving, dtype=np.int32) - 1, _NO_RING)

    def times(self, slots: Array, count: int = DEPTH) -> Array:
        """A row for each slot, newest first, and 0 where there was no sample."""
        return self._timelines.last_times(self._table.read("timeline", slots), count)[:, ::-1]

    def values(self, slots: Array, count: int = DEPTH) -> Array:
        """Those that were recorded at `times`, and NaN where there was no sample."""
        table = self._table
        values = np.repeat(table.read("recorded", slots)[:, None], count, axis=1)
        ringed = np.flatnonzero(table.read("ring", slots) != _NO_RING)
        cursors, rings = (table.read(field, slots[ringed])[:, None] for field in ("cursor", "ring"))
        values[ringed] = self._rings[(cursors - np.arange(1, count + 1)) % DEPTH, rings]
        return np.where(self.times(slots, count) > 0, values, np.float32(np.nan))

    def are_current(self, slots: Array, now: int) -> Array:
        return self._timelines.are_current(self._table.read("timeline", slots), now)

    def current(self, rows: Array, metric: str, now: int) -> Array:
        """The latest value on each row; NaN where there is none, or it is too old."""
        if metric not in self._table.columns:
            return np.full(len(rows), np.nan)
        slots = self._table.existing(rows, metric)
        known = (slots != NO_SLOT) & self.are_current(slots, now)
        return np.where(known, self._table.read("value", slots).astype(np.float64), np.nan)
