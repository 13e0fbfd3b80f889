"""Packs what one target sent in a tick into polls."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grayline.collector.sources.base import Shape
from grayline.model.clock import MINUTE
from grayline.model.metrics import describe
from grayline.model.polls import CELL, TIME, VALUE, Layout, Poll

# How long a raw series may be missing before another can take over its metric.
CLAIM_PERIOD = 10 * MINUTE
_MAX_PACKINGS = 32
_MAX_POLL_BYTES = 400_000
_CELL_BYTES = CELL.itemsize + VALUE.itemsize + 2 * TIME.itemsize


class _Piece(NamedTuple):
    """One poll of a packing."""

    layout: Layout
    # For each cell: its position among the tick's values, the message that brought it, and its scale.
    positions: NDArray[np.intp]
    messages: NDArray[np.intp]
    scales: NDArray[np.float64]


class ColumnPacker:
    """Also keeps each series to one raw counter, where a target offers several that could feed it."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._shapes: list[Shape] = []
        self._values: list[float] = []
        self._times: list[int] = []
        self._stamps: list[int] = []
        self._packings: dict[tuple[Shape, ...], list[_Piece]] = {}
        # The rank of the raw series that feeds each (component, metric).
        self._claims: dict[tuple[str, str], int] = {}
        self._ceded: set[tuple[str, str]] = set()
        self._recent: dict[Shape, None] = {}
        self._review_at = 0

    def add(self, shape: Shape, values: Sequence[float], time: int, stamp: int) -> None:
        self._shapes.append(shape)
        self._values += values
        self._times.append(time)
        self._stamps.append(stamp)

    def cede_to(self, other: "ColumnPacker | None") -> None:
        """Leaves out the series that another packer of the device feeds from a better raw one."""
        claims = other._claims if other else {}
        ceded = {series for series, rank in claims.items() if rank < self._claims.get(series, rank + 1)}
        if ceded != self._ceded:
            self._ceded = ceded
            self._packings.clear()

    def take(self, tick: int) -> list[Poll]:
        if not self._shapes:
            return []
        shapes = tuple(self._shapes)
        values, times, stamps = np.array(self._values, VALUE), np.array(self._times, TIME), np.array(self._stamps, TIME)
        self._shapes, self._values, self._times, self._stamps = [], [], [], []
        values[np.isinf(values)] = np.nan
        return [
            Poll(
                self._device,
                piece.layout,
                (values[piece.positions] * piece.scales).astype(VALUE, copy=False).tobytes(),
                _time_column(times, piece.messages),
                _time_column(stamps, piece.messages) if stamps.any() else b"",
            )
            for piece in self._packing(shapes, tick)
        ]

    def _packing(self, shapes: tuple[Shape, ...], tick: int) -> list[_Piece]:
        pieces = self._packings.get(shapes)
        if pieces is None or tick >= self._review_at:
            self._admit(shapes, tick)
            if len(self._packings) >= _MAX_PACKINGS:
                self._packings.clear()
            pieces = self._packings[shapes] = list(self._pack(shapes))
        return pieces

    def _admit(self, shapes: tuple[Shape, ...], tick: int) -> None:
        fresh = [shape for shape in dict.fromkeys(shapes) if shape not in self._recent]
        self._recent.update(dict.fromkeys(fresh))
        if tick >= self._review_at:
            self._review(tick)
            fresh = list(self._recent)
            self._recent = dict.fromkeys(shapes)
        offers: dict[tuple[str, str], int] = {}
        for shape in fresh:
            for component, metric, _, rank in shape.columns:
                offers[component, metric] = min(rank, offers.get((component, metric), rank))
        for series, rank in offers.items():
            # A counter keeps its first source, since a switch to another would read as a burst.
            if rank < self._claims.setdefault(series, rank) and not _is_counter(series[1]):
                self._claims[series] = rank
                self._packings.clear()

    def _review(self, tick: int) -> None:
        """Drops the claims of raw series that the last period did not bring."""
        alive = {((column.component, column.metric), column.rank) for shape in self._recent for column in shape.columns}
        self._claims = dict(claim for claim in self._claims.items() if claim in alive)
        self._packings.clear()
        self._review_at = tick + CLAIM_PERIOD

    def _pack(self, shapes: tuple[Shape, ...]) -> Iterator[_Piece]:
        columns = [column for shape in shapes for column in shape.columns]
        series = [column[:2] for column in columns]
        claims = self._claims
        kept = [position for position, column in enumerate(columns) if claims[series[position]] == column.rank]
        if self._ceded:
            kept = [position for position in kept if series[position] not in self._ceded]
        # The processor works metric by metric, and like values side by side compress better.
        kept.sort(key=lambda position: series[position][1])
        messages = np.repeat(np.arange(len(shapes)), [len(shape.columns) for shape in shapes])
        scales = np.array([column.scale for column in columns])
        waiting = [kept] if kept else []
        while waiting:
            part = waiting.pop()
            layout = Layout.of([series[position] for position in part])
            if len(part) > 1 and layout_bytes(layout) + len(part) * _CELL_BYTES > _MAX_POLL_BYTES:
                waiting += [part[len(part) // 2 :], part[: len(part) // 2]]
            else:
                positions = np.array(part, np.intp)
                yield _Piece(layout, positions, messages[positions], scales[positions])


def layout_bytes(layout: Layout) -> int:
    """The size of a layout's names."""
    return len(layout.components.encode()) + len(layout.metrics.encode())


def _is_counter(name: str) -> bool:
    metric = describe(name)
    return metric is not None and metric.type == "counter"


def _time_column(times: NDArray[np.int64], messages: NDArray[np.intp]) -> bytes:
    return (times[:1] if len(times) == 1 or (times == times[0]).all() else times[messages]).tobytes()
