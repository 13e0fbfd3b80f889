"""Flat numpy storage for a partition's series, addressed by (component, metric)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from grayline.model.names import Place
from grayline.processor.components import NO_ROW, ComponentIndex, SavedComponents, from_row_names
from grayline.processor.series import NO_SLOT, Array, lasting_zeros

# As release 0.1.0 stored them.
_FORMER_NAMES = {"level": "value", "level_at": "value_at"}


class Field(NamedTuple):
    """One array with an entry for each series."""

    dtype: str
    initial: float = 0


class SavedSeries(msgspec.Struct):
    components: SavedComponents = msgspec.field(default_factory=SavedComponents)
    columns: list[str] = []
    arrays: dict[str, Array] = {}
    # Release 0.1.0 stored these in place of `components`.
    rows: list[str] = []


class SeriesTable(ComponentIndex):
    """A row is a component, a column a metric, and a slot the index of one series in every field's array.

    Slots are numbered by arrival, which differs from run to run: nothing that is published may depend on their order.
    Those that arrive together are numbered metric by metric, so that work on one metric reads memory in order.
    """

    def __init__(self, fields: Mapping[str, Field], saved: SavedSeries) -> None:
        super().__init__(from_row_names(saved.rows) if saved.rows else saved.components)
        self.fields = fields
        self._fields = {**fields, "row": Field("<i4"), "column": Field("<i2")}
        self.column_names = list(saved.columns)
        self.columns = {name: column for column, name in enumerate(saved.columns)}
        self.size = len(saved.arrays.get("row", ()))
        stored = {_FORMER_NAMES.get(name, name): array for name, array in saved.arrays.items()}
        self._arrays: dict[str, Array] = {}
        for name, field in self._fields.items():
            self._fill(name, stored[name] if name in stored else np.full(self.size, field.initial, field.dtype))
        self._index_slots()

    def _fill(self, name: str, values: Array) -> None:
        """Makes a field's array anew, with room for more. Most fields stay zero for most metrics, at no cost."""
        array = self._arrays[name] = lasting_zeros((self.size * 9 // 8,), self._fields[name].dtype)
        np.copyto(array[: len(values)], values, where=values != 0)

    def _index_slots(self) -> None:
        self._slot_of = np.full((len(self.columns), self.row_count), NO_SLOT, np.int32)
        self._slot_of[self["column"][: self.size], self["row"][: self.size]] = np.arange(self.size, dtype=np.int32)
        self._whole_rows = np.empty(0, np.intp)

    def __getitem__(self, field: str) -> Array:
        """The live array; it is replaced when slots are added, so do not keep it across `slots`."""
        return self._arrays[field]

    def saved(self) -> SavedSeries:
        arrays = {name: self._arrays[name][: self.size] for name in self._fields}
        return SavedSeries(self.saved_components(), self.column_names, arrays)

    def keep_only(self, keep: Array) -> bool:
        """Forgets the slots where `keep` is false, and rows left empty. If there are any, all are renumbered."""
        if keep.all():
            return False
        before, self.size = self.size, int(np.count_nonzero(keep))
        for name in self._fields:
            self._fill(name, self._arrays[name][:before][keep])
        rows, used = self["row"][: self.size], np.zeros(self.row_count, bool)
        used[rows] = True
        rows[:] = self.keep_rows(used)[rows]
        self._index_slots()
        return True

    def add_columns(self, names: Sequence[str]) -> Array:
        for name in names:
            if name not in self.columns:
                self.columns[name] = len(self.column_names)
                self.column_names.append(name)
        return np.array([self.columns[name] for name in names], np.intp)

    def device_rows(self, numbers: Array) -> Array:
        """The rows of these devices as a whole, made if they are new."""
        if (more := len(self.devices) - len(self._whole_rows)) > 0:
            self._whole_rows = np.concatenate([self._whole_rows, np.full(more, NO_ROW)])
        if len(new := np.unique(numbers[self._whole_rows[numbers] == NO_ROW])):
            self._whole_rows[new] = [self.add_rows(self.devices[number], [""])[0] for number in new.tolist()]
        rows: Array = self._whole_rows[numbers]
        return rows

    def _grow_index(self) -> None:
        """To cover the rows and columns that were added."""
        columns, rows = self._slot_of.shape
        if self.row_count > rows or len(self.columns) > columns:
            longer = rows if self.row_count <= rows else self.row_count * 9 // 8
            grown = np.full((len(self.columns), longer), NO_SLOT, np.int32)
            grown[:columns, :rows] = self._slot_of
            self._slot_of = grown

    def slots(self, rows: Array, columns: Array | int) -> Array:
        """The slot of each (row, column), made if it is new."""
        self._grow_index()
        cells, index = rows + np.multiply(columns, self._slot_of.shape[1], dtype=np.intp), self._slot_of.ravel()
        slots = index.take(cells)
        if len(slots) and slots.min() == NO_SLOT:
            new = np.sort(cells[slots == NO_SLOT])
            self._add_slots(new[np.diff(new, prepend=-1) > 0])
            slots = index.take(cells)
        return slots.astype(np.intp)

    def _add_slots(self, cells: Array) -> None:
        start, self.size = self.size, self.size + len(cells)
        for name, field in self._fields.items():
            if self.size > len(self._arrays[name]):
                self._fill(name, self._arrays[name][:start])
            if field.initial != 0:
                self._arrays[name][start : self.size] = field.initial
        self["column"][start : self.size], self["row"][start : self.size] = np.divmod(cells, self._slot_of.shape[1])
        self._slot_of.ravel()[cells] = np.arange(start, self.size)

    def existing(self, rows: Array, metric: str) -> Array:
        """The slot of `metric` on each row, or NO_SLOT; a row may itself be NO_ROW."""
        column = self.columns.get(metric)
        if column is None or not self.size:
            return np.full(len(rows), NO_SLOT)
        self._grow_index()
        slots: Array = self._slot_of[column].take(rows).astype(np.intp)
        slots[rows == NO_ROW] = NO_SLOT
        return slots

    def read(self, field: str, slots: Array) -> Array:
        """The field at each slot. At NO_SLOT it gives some other series' entry, for the caller to mask."""
        array = self._arrays[field]
        return array.take(slots, mode="clip") if len(array) else np.zeros(len(slots), array.dtype)

    def on_rows(self, rows: Array) -> Array:
        """Every slot of `rows`."""
        self._grow_index()
        slots: Array = self._slot_of[:, rows].ravel()
        found: Array = slots[slots != NO_SLOT]
        return found

    def place(self, slot: int) -> Place:
        return self.place_at(self["row"].item(slot))

    def metric(self, slot: int) -> str:
        return self.column_names[int(self["column"].item(slot))]
