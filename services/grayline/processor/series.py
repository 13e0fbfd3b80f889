"""Flat numpy storage for many series, addressed by (component, metric)."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from grayline.model.clock import MINUTE
from grayline.model.names import Place

Array = NDArray[Any]
NO_SLOT = -1
# How often, in event time, series that stopped coming are looked for.
SWEEP_EVERY = 30 * MINUTE


def row_name(device: str, component: str | None) -> str:
    return f"{device}\t{component or ''}"


def place_of(name: str) -> Place:
    device, _, component = name.partition("\t")
    return Place(device, component or None)


def group_medians(groups: Array, values: Array, min_size: int) -> Array:
    """For each value, the median of its group's known values; NaN where the group has fewer than `min_size`."""
    known = np.isfinite(values)
    medians = np.full(len(values), np.nan)
    if known.any():
        members, ordered = groups[known], values[known]
        ordered = ordered[np.lexsort((ordered, members))]
        _, position, sizes = np.unique(members, return_inverse=True, return_counts=True)
        starts = np.cumsum(sizes) - sizes
        middle = (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2
        medians[known] = np.where(sizes >= min_size, middle, np.nan)[position]
    return medians


class Field(NamedTuple):
    """One array with an entry, or `depth` entries, for each series."""

    dtype: str
    initial: float = 0
    depth: int = 0

    def blank(self, size: int) -> Array:
        return np.full((size, self.depth) if self.depth else size, self.initial, self.dtype)


class SavedSeries(msgspec.Struct):
    rows: list[str] = []
    columns: list[str] = []
    arrays: dict[str, Array] = {}


class SeriesTable:
    """A row is a component, a column a metric, and a slot the index of one series in every field's array.

    Slots are numbered by arrival, which differs from run to run: nothing that is published may depend on their order.
    """

    def __init__(self, fields: Mapping[str, Field], saved: SavedSeries) -> None:
        self._fields = {**fields, "row": Field("<i4"), "column": Field("<i2")}
        self._adopt(saved)

    def _adopt(self, saved: SavedSeries) -> None:
        self.row_names, self.column_names = list(saved.rows), list(saved.columns)
        self.rows = {name: row for row, name in enumerate(saved.rows)}
        self.columns = {name: column for column, name in enumerate(saved.columns)}
        self.size = len(saved.arrays.get("row", ()))
        self._arrays = {
            name: saved.arrays[name] if name in saved.arrays else field.blank(self.size)
            for name, field in self._fields.items()
        }
        self._slot_of = np.full((len(self.rows), len(self.columns)), NO_SLOT, np.int32)
        self._slot_of[self["row"], self["column"]] = np.arange(self.size)
        self.devices: list[str] = []
        self._device_numbers: dict[str, int] = {}
        self.rows_of_device: dict[str, list[int]] = {}
        self._device_of_row = np.empty(0, np.int32)
        self._rows_indexed = 0
        self._index_devices()

    def _index_devices(self) -> None:
        if len(self._device_of_row) < len(self.row_names):
            self._device_of_row = np.resize(self._device_of_row, len(self._slot_of))
        for row in range(self._rows_indexed, len(self.row_names)):
            device = self.row_names[row].partition("\t")[0]
            if device not in self._device_numbers:
                self._device_numbers[device] = len(self.devices)
                self.devices.append(device)
            self._device_of_row[row] = self._device_numbers[device]
            self.rows_of_device.setdefault(device, []).append(row)
        self._rows_indexed = len(self.row_names)

    @property
    def device_of_row(self) -> Array:
        """Each row's position in `devices`."""
        return self._device_of_row

    def __getitem__(self, field: str) -> Array:
        """The live array; it is replaced when slots are added, so do not keep it across `slots`."""
        return self._arrays[field]

    def saved(self) -> SavedSeries:
        arrays = {name: array[: self.size] for name, array in self._arrays.items()}
        return SavedSeries(self.row_names, self.column_names, arrays)

    def keep_only(self, keep: Array) -> None:
        """Forgets the slots where `keep` is false, and rows left empty. Every slot and row is renumbered."""
        arrays = {name: array[: self.size][keep] for name, array in self._arrays.items()}
        rows, renumbered = np.unique(arrays["row"], return_inverse=True)
        arrays["row"] = renumbered.astype("<i4")
        self._adopt(SavedSeries([self.row_names[row] for row in rows.tolist()], self.column_names, arrays))

    def add_rows(self, names: Sequence[str]) -> Array:
        return self._number(names, self.rows, self.row_names)

    def add_columns(self, names: Sequence[str]) -> Array:
        return self._number(names, self.columns, self.column_names)

    def _number(self, names: Sequence[str], numbers: dict[str, int], known: list[str]) -> Array:
        try:
            return np.fromiter(map(numbers.__getitem__, names), np.intp, len(names))
        except KeyError:
            for name in names:
                if name not in numbers:
                    numbers[name] = len(known)
                    known.append(name)
        self._grow_index()
        self._index_devices()
        return self._number(names, numbers, known)

    def _grow_index(self) -> None:
        rows, columns = self._slot_of.shape
        if len(self.rows) > rows or len(self.columns) > columns:
            taller = rows if len(self.rows) <= rows else len(self.rows) * 5 // 4
            grown = np.full((taller, len(self.columns)), NO_SLOT, np.int32)
            grown[:rows, :columns] = self._slot_of
            self._slot_of = grown

    def slots(self, rows: Array, columns: Array) -> Array:
        """The slot of each (row, column), made if it is new."""
        slots: Array = self._slot_of[rows, columns]
        missing = slots == NO_SLOT
        if not missing.any():
            return slots
        new = np.unique(np.stack([rows[missing], columns[missing]]), axis=1)
        start, self.size = self.size, self.size + new.shape[1]
        if self.size > len(self["row"]):
            for name, field in self._fields.items():
                grown = field.blank(self.size * 5 // 4)
                grown[:start] = self._arrays[name][:start]
                self._arrays[name] = grown
        self["row"][start : self.size], self["column"][start : self.size] = new
        self._slot_of[new[0], new[1]] = np.arange(start, self.size)
        return self.slots(rows, columns)

    def existing(self, rows: Array, metric: str) -> Array:
        """The slot of `metric` on each row, or NO_SLOT."""
        column = self.columns.get(metric)
        return np.full(len(rows), NO_SLOT) if column is None else self._slot_of[rows, column]

    def on_rows(self, rows: Array) -> Array:
        """Every slot of `rows`."""
        slots: Array = self._slot_of[rows].ravel()
        found: Array = slots[slots != NO_SLOT]
        return found

    def find(self, place: Place, metric: str) -> int | None:
        row, column = self.rows.get(row_name(place.device, place.component)), self.columns.get(metric)
        if row is None or column is None:
            return None
        slot = int(self._slot_of[row, column])
        return None if slot == NO_SLOT else slot

    def place(self, slot: int) -> Place:
        return place_of(self.row_names[self["row"][slot]])

    def metric(self, slot: int) -> str:
        return self.column_names[int(self["column"][slot])]
