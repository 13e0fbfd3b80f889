"""Cuts what a tick found into digests that each fit a Kafka message."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import msgspec
import numpy as np

from grayline.model.digests import Digest, Levels
from grayline.model.facts import Facts
from grayline.model.polls import CELL, SEPARATOR, Layout
from grayline.processor.detect.baselines import known_baselines
from grayline.processor.series import Array, SeriesTable

Item = TypeVar("Item")
CELLS_PER_PART = 10_000
# Levels take up to about half of a message; events and facts get this much of the rest.
EVENT_BYTES_PER_PART = 300_000


def pack_levels(table: SeriesTable, slots: Array, tick: int) -> Iterator[Levels]:
    slots = np.sort(slots)
    metrics = SEPARATOR.join(table.column_names)
    for start in range(0, len(slots), CELLS_PER_PART):
        part = slots[start : start + CELLS_PER_PART]
        cells = np.empty(len(part), CELL)
        rows, cells["component"] = np.unique(table["row"][part], return_inverse=True)
        cells["metric"] = table["column"][part]
        components = SEPARATOR.join(map(table.row_names.__getitem__, rows.tolist()))
        yield Levels(
            Layout(components, metrics, cells.tobytes()),
            table["level"][part].tobytes(),
            known_baselines(table, part).tobytes(),
            np.clip(tick - table["level_at"][part], 0, np.iinfo(np.int32).max).astype("<i4").tobytes(),
        )


def split(whole: Digest, levels: Sequence[Levels]) -> list[Digest]:
    """`whole` holds everything but the levels."""
    contents: list[dict[str, Any]] = [{"anomalies": whole.anomalies, "logs": whole.logs, "facts": whole.facts}]
    if len(msgspec.msgpack.encode(whole)) > EVENT_BYTES_PER_PART:
        contents = [{name: run} for name in ("anomalies", "logs") for run in _runs(getattr(whole, name))]
        for name, facts in msgspec.structs.asdict(whole.facts).items():
            contents += [{"facts": Facts(**{name: run})} for run in _runs(facts)]
    count = max(len(contents), len(levels))
    return [
        Digest(
            partition=whole.partition,
            partitions=whole.partitions,
            tick=whole.tick,
            part=part,
            last=part == count - 1,
            absent_shards=whole.absent_shards,
            levels=levels[part] if part < len(levels) else None,
            **(contents[part] if part < len(contents) else {}),
        )
        for part in range(count)
    ]


def _runs(items: Sequence[Item]) -> Iterator[list[Item]]:
    run: list[Item] = []
    size = 0
    for item in items:
        run.append(item)
        size += len(msgspec.msgpack.encode(item))
        if size > EVENT_BYTES_PER_PART:
            yield run
            run, size = [], 0
    if run:
        yield run
