"""Finds the slots that a tick's polls belong to."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from grayline.model.facts import Alias
from grayline.model.polls import CELL, SEPARATOR, TIME, VALUE, Layout, Poll
from grayline.processor.series import Array, SeriesTable, row_name

MAX_LAYOUTS_PER_DEVICE = 256


class MalformedError(ValueError):
    """A batch that no collector should have sent."""


class Readings(NamedTuple):
    """Parallel arrays with at most one entry for a slot."""

    slots: Array
    values: Array
    received: Array
    stamped: Array

    def where(self, keep: Array) -> "Readings":
        return Readings(*(column[keep] for column in self))


class Names(msgspec.Struct):
    """One device's other names for its components, and the versions that they last ran."""

    aliases: dict[str, str] = {}
    components: set[str] = set()
    versions: dict[str, str] = {}

    def resolve(self, name: str) -> str:
        return name if name in self.components else self.aliases.get(name, name)


class Intake:
    def __init__(self, table: SeriesTable, names: dict[str, Names]) -> None:
        self._table = table
        self._names = names
        self._slots: dict[str, dict[Layout, Array]] = {}

    def learn(self, aliases: Iterable[Alias]) -> None:
        for alias in aliases:
            names = self._names.setdefault(alias.device, Names())
            if names.aliases.get(alias.alias) != alias.component:
                names.aliases[alias.alias] = alias.component
                names.components.add(alias.component)
                self._slots.pop(alias.device, None)

    def forget_slots(self) -> None:
        self._slots.clear()

    def check(self, poll: Poll) -> None:
        """Raises MalformedError for a poll whose columns do not fit together."""
        cells = len(poll.layout)
        times = (TIME.itemsize, cells * TIME.itemsize)
        if len(poll.values) != cells * VALUE.itemsize or len(poll.layout.cells) % CELL.itemsize:
            raise MalformedError(f"a poll of {poll.device} has {cells} series but {len(poll.values)} bytes of values")
        if len(poll.received_at) not in times or len(poll.stamped_at) not in (0, *times):
            raise MalformedError(f"a poll of {poll.device} has neither one time nor one for each series")
        if cells and poll.layout not in self._slots.get(poll.device, ()):
            positions = np.frombuffer(poll.layout.cells, CELL)
            for part, names in (("component", poll.layout.components), ("metric", poll.layout.metrics)):
                if positions[part].max() > names.count(SEPARATOR):
                    raise MalformedError(f"a poll of {poll.device} refers to a {part} that it does not name")

    def read(self, polls: Sequence[Poll]) -> Readings:
        """The latest readable value of each series in `polls`."""
        slots = np.concatenate([self._slots_of(poll) for poll in polls])
        readings = Readings(
            slots,
            np.frombuffer(b"".join(poll.values for poll in polls), VALUE),
            np.frombuffer(b"".join(_per_cell(poll, poll.received_at) for poll in polls), TIME),
            np.frombuffer(b"".join(_per_cell(poll, poll.stamped_at) for poll in polls), TIME),
        )
        readable = np.isfinite(readings.values)
        return self._latest(readings if readable.all() else readings.where(readable))

    def _slots_of(self, poll: Poll) -> Array:
        cached = self._slots.setdefault(poll.device, {})
        slots = cached.get(poll.layout)
        if slots is None:
            if len(cached) >= MAX_LAYOUTS_PER_DEVICE:
                cached.clear()
            names = self._names.get(poll.device) or Names()
            components = poll.layout.components.split(SEPARATOR)
            rows = self._table.add_rows([row_name(poll.device, names.resolve(name)) for name in components])
            columns = self._table.add_columns(poll.layout.metrics.split(SEPARATOR))
            cells = np.frombuffer(poll.layout.cells, CELL)
            slots = cached[poll.layout] = self._table.slots(rows[cells["component"]], columns[cells["metric"]])
        return slots

    def _latest(self, readings: Readings) -> Readings:
        seen = np.zeros(self._table.size, bool)
        seen[readings.slots] = True
        if np.count_nonzero(seen) == len(readings.slots):
            return readings
        # The value and the stamp break ties, so that the order of arrival cannot.
        order = np.lexsort((readings.stamped, readings.values, readings.received, readings.slots))
        ordered = readings.slots[order]
        return readings.where(order[np.append(ordered[1:] != ordered[:-1], True)])


def _per_cell(poll: Poll, times: bytes) -> bytes:
    if len(times) > TIME.itemsize:
        return times
    return (times or bytes(TIME.itemsize)) * len(poll.layout)
