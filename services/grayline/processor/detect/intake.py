"""Finds the slots that a tick's polls belong to."""

from collections.abc import Container, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np

from grayline.model.clock import MINUTE
from grayline.model.telemetry.facts import Alias
from grayline.model.telemetry.polls import CELL, SEPARATOR, TIME, VALUE, Layout, Poll
from grayline.processor.detect.stretches import ByMetric
from grayline.processor.detect.table import SeriesTable
from grayline.processor.series import SWEEP_EVERY, Array

MAX_LAYOUTS_PER_DEVICE = 256
KEEP_NAMES = 7 * 24 * 60 * MINUTE
_NO_TIME = bytes(TIME.itemsize)


class MalformedError(ValueError):
    """A batch that no collector should have sent."""


class SlotValues(NamedTuple):
    """Parallel arrays with at most one entry for a slot."""

    slots: Array
    values: Array
    received: Array
    stamped: Array

    def where(self, keep: Array) -> "SlotValues":
        return SlotValues(*(column[keep] for column in self))


class TickReadings(NamedTuple):
    """One tick's readings as they came, and the order that sorts them by metric."""

    readings: SlotValues
    order: Array
    series: ByMetric

    def within(self, span: slice) -> SlotValues:
        """Those of a span of `series`."""
        order = self.order[span]
        return SlotValues(self.series.slots[span], *(column.take(order) for column in self.readings[1:]))


class ComponentNames(msgspec.Struct):
    """One device's other names for its components, and the versions that they last ran."""

    aliases: dict[str, str] = {}
    components: set[str] = set()
    versions: dict[str, str] = {}
    # For how long neither a series nor a fact has come from it.
    quiet_for: int = 0

    def resolve(self, name: str) -> str:
        return name if name in self.components else self.aliases.get(name, name)


class SampleIntake:
    def __init__(self, table: SeriesTable, names: dict[str, ComponentNames]) -> None:
        self._table = table
        self._names = names
        # The int32 slots of each layout that a device has sent.
        self._slots: dict[str, dict[Layout, bytes]] = {}
        # Devices of one kind share a layout.
        self._layouts: dict[Layout, Layout] = {}
        self._trim_above = MAX_LAYOUTS_PER_DEVICE

    def learn(self, aliases: Iterable[Alias]) -> None:
        for alias in aliases:
            names = self._names.setdefault(alias.device, ComponentNames())
            if names.aliases.get(alias.alias) != alias.component:
                names.aliases[alias.alias] = alias.component
                names.components.add(alias.component)
                self._slots.pop(alias.device, None)

    def age_names(self, mentioned: Container[str]) -> None:
        """At each sweep. A device that returns after they are forgotten is taken in as a new one."""
        for device, names in list(self._names.items()):
            heard = device in mentioned or self._table.has_device(device)
            names.quiet_for = 0 if heard else names.quiet_for + SWEEP_EVERY
            if names.quiet_for >= KEEP_NAMES:
                del self._names[device]

    def forget_slots(self) -> None:
        self._slots.clear()
        self._layouts.clear()

    def check(self, poll: Poll) -> None:
        """Raises MalformedError for a poll whose columns do not fit together."""
        cells = len(poll.layout.cells) // CELL.itemsize
        times = (TIME.itemsize, cells * TIME.itemsize)
        if len(poll.values) != cells * VALUE.itemsize or len(poll.layout.cells) % CELL.itemsize:
            raise MalformedError(f"a poll of {poll.device} has {cells} series but {len(poll.values)} bytes of values")
        if len(poll.received_at) not in times or len(poll.stamped_at) not in (0, *times):
            raise MalformedError(f"a poll of {poll.device} has neither one time nor one for each series")
        if cells and poll.layout not in self._layouts:
            positions = np.frombuffer(poll.layout.cells, CELL)
            for part, names in (("component", poll.layout.components), ("metric", poll.layout.metrics)):
                if positions[part].max() > names.count(SEPARATOR):
                    raise MalformedError(f"a poll of {poll.device} refers to a {part} that it does not name")

    def read(self, polls: Sequence[Poll]) -> TickReadings:
        """The latest readable value of each series in `polls`."""
        self._trim()
        try:
            known = self._slots_of(polls)
        except KeyError:
            self._admit([poll for poll in polls if poll.layout not in self._slots.get(poll.device, ())])
            known = self._slots_of(polls)
        cells = np.fromiter(map(len, known), np.intp, len(known)) // np.dtype(np.int32).itemsize
        readings = SlotValues(
            np.frombuffer(b"".join(known), np.int32).astype(np.intp),
            np.frombuffer(b"".join([poll.values for poll in polls]), VALUE),
            _per_cell([poll.received_at or _NO_TIME for poll in polls], cells),
            _per_cell([poll.stamped_at or _NO_TIME for poll in polls], cells),
        )
        width = len(self._table.columns)
        columns = self._table["column"].take(readings.slots).astype(np.min_scalar_type(width))
        # What does not count sorts after the last column, where nothing looks.
        columns[~np.isfinite(readings.values)] = columns[self._superseded(readings)] = width
        order = np.argsort(columns, kind="stable")
        counts = np.diff(np.searchsorted(columns, np.arange(width + 1, dtype=columns.dtype), sorter=order))
        order = order[: counts.sum()]
        return TickReadings(readings, order, ByMetric(readings.slots.take(order), counts))

    def _slots_of(self, polls: Sequence[Poll]) -> list[bytes]:
        return [self._slots[poll.device][poll.layout] for poll in polls]

    def _admit(self, polls: Sequence[Poll]) -> None:
        """Finds slots for layouts that are new to their devices, all at once so that they lie metric by metric."""
        table, rows, columns = self._table, [], []

        @cache
        def parts_of(layout: Layout) -> tuple[list[str], Array, Array]:
            cells = np.frombuffer(layout.cells, CELL)
            own_columns = table.add_columns(layout.metrics.split(SEPARATOR))[cells["metric"]]
            return layout.components.split(SEPARATOR), cells["component"].astype(np.intp), own_columns

        for poll in polls:
            components, positions, own_columns = parts_of(poll.layout)
            if (names := self._names.get(poll.device)) and names.aliases:
                components = [names.resolve(name).replace(SEPARATOR, " ") for name in components]
            rows.append(table.add_rows(poll.device, components).take(positions))
            columns.append(own_columns)
        slots = table.slots(np.concatenate(rows), np.concatenate(columns)).astype(np.int32)
        for poll, own in zip(polls, np.split(slots, np.cumsum([len(each) for each in rows])), strict=False):
            layout = self._layouts.setdefault(poll.layout, poll.layout)
            self._slots.setdefault(poll.device, {})[layout] = own.tobytes()

    def _trim(self) -> None:
        """Bounds what is cached for a device whose layouts keep changing."""
        if len(self._layouts) > self._trim_above:
            self._slots = {name: own for name, own in self._slots.items() if len(own) <= MAX_LAYOUTS_PER_DEVICE}
            self._layouts = {layout: layout for own in self._slots.values() for layout in own}
            self._trim_above = len(self._layouts) * 5 // 4 + MAX_LAYOUTS_PER_DEVICE

    def _superseded(self, readings: SlotValues) -> Array:
        """The readings of series that have a later one which is readable."""
        # Of several readings of one series, all but one find another's number here.
        numbers, kept = np.arange(len(readings.slots), dtype=np.int32), np.empty(self._table.size, np.int32)
        kept[readings.slots] = numbers
        others = kept.take(readings.slots)
        if not len(repeated := np.flatnonzero(others != numbers)):
            return repeated
        repeated = np.concatenate([repeated, others[repeated]])
        repeated = repeated[np.isfinite(readings.values[repeated])]
        rivals = readings.where(repeated)
        # The value and the stamp break ties, so that the order of arrival cannot.
        repeated = repeated[np.lexsort((repeated, rivals.stamped, rivals.values, rivals.received, rivals.slots))]
        superseded: Array = repeated[:-1][(np.diff(readings.slots[repeated]) == 0) & (np.diff(repeated) != 0)]
        return superseded


def _per_cell(times: list[bytes], cells: Array) -> Array:
    """From each poll's one time, or one for each of its cells."""
    joined = np.frombuffer(b"".join(times), TIME)
    if len(joined) == len(times):
        return np.repeat(joined, cells)
    each = zip(times, cells.tolist(), strict=True)
    return np.frombuffer(b"".join([own * count if len(own) == TIME.itemsize else own for own, count in each]), TIME)
