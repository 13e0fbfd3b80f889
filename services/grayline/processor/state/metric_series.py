"""What the correlator holds of one metric: the samples of some components, and a byte for each of the rest."""

from copy import copy

import msgspec
import numpy as np

from grayline.model.telemetry.digests import CONSTANT, DEPTH, DETAIL, LAPSED, SAMPLED
from grayline.processor.components import NO_ROW
from grayline.processor.series import NO_SLOT, Array, lasting_zeros

# A row's byte holds its detail, and above that how often the summaries have been due again without a word of it.
MISSED = DETAIL + 1
_MOST_MISSED = 31
# With fewer slots than one for this many rows, a dict takes less memory than an array.
_ROWS_PER_SLOT = 24
# What an unused slot holds.
_UNUSED = {"rows": NO_ROW, "values": np.nan, "baselines": np.nan, "timelines": 0, "cursors": 0, "rings": np.nan}


def _filled(dtype: str, value: float = 0, shape: tuple[int, ...] = (1,)) -> Array:
    field: Array = msgspec.field(default_factory=lambda: np.full(shape, value, dtype))
    return field


class MetricSeries(msgspec.Struct, dict=True):
    """Every array ends in an unused entry, so that NO_ROW and NO_SLOT can be read like any other index."""

    # By row. There are no constants while all of them are zero.
    details: Array = _filled("u1")
    constants: Array = _filled("<f4", shape=(0,))
    # By device: the timeline of its polls of this metric, and its mean in the last one.
    polls: Array = _filled("<i4")
    means: Array = _filled("<f4", np.nan)
    # By slot, for the series that are sampled.
    rows: Array = _filled("<i4", NO_ROW)
    values: Array = _filled("<f4", np.nan)
    baselines: Array = _filled("<f4", np.nan)
    timelines: Array = _filled("<i4")
    # Where in its ring the next value goes.
    cursors: Array = _filled("u1")
    rings: Array = _filled("<f4", np.nan, (DEPTH, 1))

    def __post_init__(self) -> None:
        self.size = len(self.rows) - 1
        self.has_summaries = bool((self.details > SAMPLED).any())
        self._index_slots()

    def _index_slots(self) -> None:
        slots = np.flatnonzero(self.rows[: self.size] != NO_ROW)
        self._slot_of: Array | dict[int, int] = {}
        if len(slots) * _ROWS_PER_SLOT > len(self.details):
            self._slot_of = np.full(len(self.details), NO_SLOT, np.int32)
        self._point(self.rows[slots], slots)

    def _point(self, rows: Array, slots: Array) -> None:
        if isinstance(self._slot_of, dict):
            self._slot_of.update(zip(rows.tolist(), slots.tolist(), strict=True))
        else:
            self._slot_of[rows] = slots

    def saved(self) -> "MetricSeries":
        """Not a copy, and without the room for more slots."""
        for name, unused in _UNUSED.items():
            getattr(self, name)[..., self.size] = unused
        saved = copy(self)
        for name in _UNUSED:
            setattr(saved, name, getattr(self, name)[..., : self.size + 1])
        return saved

    def make_room(self, rows: int, devices: int) -> None:
        if rows >= len(self.details):
            self.details = _longer(self.details, rows * 17 // 16 + 1, 0)
            if len(self.constants):
                self.constants = _longer(self.constants, len(self.details), 0)
            self._index_slots()
        if devices >= len(self.polls):
            self.polls = _longer(self.polls, devices * 9 // 8 + 1, 0)
            self.means = _longer(self.means, len(self.polls), np.nan)

    def slot(self, row: int) -> int:
        return self._slot_of.get(row, NO_SLOT) if isinstance(self._slot_of, dict) else self._slot_of.item(row)

    def slots(self, rows: Array) -> Array:
        """NO_SLOT for a row that is not sampled."""
        if not isinstance(self._slot_of, dict):
            return self._slot_of.take(rows).astype(np.intp)
        slots = np.full(len(rows), NO_SLOT)
        if self._slot_of:
            sampled = np.flatnonzero(self.details.take(rows) == SAMPLED)
            slots[sampled] = np.fromiter(map(self._slot_of.__getitem__, rows[sampled].tolist()), np.intp, len(sampled))
        return slots

    def constant(self, row: int) -> float:
        return self.constants.item(row) if len(self.constants) else 0.0

    def constants_at(self, rows: Array) -> Array:
        return self.constants.take(rows) if len(self.constants) else np.zeros(len(rows), np.float32)

    def last_values(self, rows: Array) -> Array:
        """However old; NaN where there is none, or it is not known."""
        values = self.values.take(self.slots(rows))
        if not self.has_summaries:
            return values
        is_constant = self.details.take(rows) & (DETAIL ^ LAPSED) == CONSTANT
        return np.where(is_constant, self.constants_at(rows), values)

    def recent(self, slots: Array, count: int) -> Array:
        """The last values of each slot, oldest first; NaN before it has had that many."""
        values: Array = self.rings[(self.cursors.take(slots)[:, None] + np.arange(-count, 0)) % DEPTH, slots[:, None]]
        return values

    def append(self, rows: Array, values: Array, baselines: Array) -> Array:
        """Stores one more sample of each row, and returns their slots. Their timelines are left to the caller."""
        slots = self._sampled(rows)
        cursors = self.cursors.take(slots)
        self.rings.ravel()[slots + cursors.astype(np.intp) * self.rings.shape[1]] = values
        self.values[slots], self.baselines[slots], self.cursors[slots] = values, baselines, (cursors + 1) & (DEPTH - 1)
        return slots

    def replace_past(self, rows: Array, values: Array, baselines: Array, timelines: Array) -> None:
        """Replaces the past of each row by DEPTH values, newest first."""
        slots = self._sampled(rows)
        self.rings[:, slots], self.cursors[slots] = values.T[::-1], 0
        self.values[slots], self.baselines[slots], self.timelines[slots] = values[:, 0], baselines, timelines

    def _sampled(self, rows: Array) -> Array:
        """The slot of each row, made if it is new."""
        slots = self.slots(rows)
        if len(slots) and slots.min() == NO_SLOT:
            self._add_slots(np.unique(rows[slots == NO_SLOT]))
            slots = self.slots(rows)
        return slots

    def _add_slots(self, rows: Array) -> None:
        start, self.size = self.size, self.size + len(rows)
        for name, unused in _UNUSED.items():
            array = getattr(self, name)
            if self.size >= array.shape[-1]:
                array, old = lasting_zeros((*array.shape[:-1], self.size * 17 // 16 + 1), array.dtype), array
                array[..., :start], array[..., -1] = old[..., :start], unused
                setattr(self, name, array)
            array[..., start : self.size] = unused
        self.rows[start : self.size], self.details[rows] = rows, SAMPLED
        if isinstance(self._slot_of, dict) and (len(self._slot_of) + len(rows)) * _ROWS_PER_SLOT > len(self.details):
            self._index_slots()
        else:
            self._point(rows, np.arange(start, self.size))

    def summarise(self, rows: Array, details: Array, constants: Array) -> None:
        """Drops the samples of these rows, and keeps only this of them."""
        slots = self.slots(rows)
        self.rows[slots[slots != NO_SLOT]] = NO_ROW
        self._point(rows[slots != NO_SLOT], np.full(np.count_nonzero(slots != NO_SLOT), NO_SLOT))
        # That a series has lapsed is no news of it, and must not put off the time when it is forgotten.
        known = self.details.take(rows)
        details = np.where(details & LAPSED, (known & ~np.uint8(DETAIL) | details) * (known != 0), details)
        if constants.any() and not len(self.constants):
            self.constants = lasting_zeros(self.details.shape, np.float32)
        if len(self.constants):
            self.constants[rows] = constants
        self.details[rows], self.has_summaries = details, True

    def age(self, rounds: int, lapse_after: int) -> None:
        """The summaries were due again this many times. Any that has long not come is no longer measured."""
        if self.has_summaries:
            missed = np.minimum(self.details // MISSED + min(rounds, _MOST_MISSED), _MOST_MISSED)
            aged = missed * np.uint8(MISSED) | self.details & DETAIL | (missed >= lapse_after) * np.uint8(LAPSED)
            np.copyto(self.details, aged, where=self.details > SAMPLED)
        if len(used := np.flatnonzero(self.rows[: self.size] != NO_ROW)) < self.size * 3 // 4:
            for name in _UNUSED:
                setattr(self, name, getattr(self, name).take(np.append(used, NO_SLOT), axis=-1))
            self.size = len(used)
            self._index_slots()

    def renumber(self, kept_rows: Array, new_rows: Array, old_devices: Array) -> None:
        """Follows a ComponentIndex that has kept only these rows. `old_devices` has each device's former number."""
        for names, kept in ((("details", "constants"), kept_rows), (("polls", "means"), old_devices)):
            for name in names:
                if len(array := getattr(self, name)):
                    setattr(self, name, array.take(np.append(kept, NO_ROW)))
        rows = self.rows[: self.size]
        rows[:] = np.where(rows == NO_ROW, NO_ROW, new_rows[rows])
        self._index_slots()


def _longer(array: Array, length: int, unused: float) -> Array:
    longer = lasting_zeros((length,), array.dtype)
    np.copyto(longer[: len(array)], array, where=array != 0)
    if unused != 0:
        longer[len(array) :] = unused
    return longer
