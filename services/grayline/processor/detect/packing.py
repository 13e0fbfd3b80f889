"""Cuts what a tick found into digests that each fit a Kafka message."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import msgspec
import numpy as np

from grayline.model.digests import Digest, Levels
from grayline.model.facts import Facts
from grayline.model.packed import runs_within
from grayline.model.polls import SEPARATOR
from grayline.processor.detect.baselines import known_baselines
from grayline.processor.detect.stretches import ByMetric
from grayline.processor.series import SeriesTable

# Together they stay under 900 kB.
CELLS_PER_PART = 32_000
NAME_BYTES_PER_PART = 170_000
EVENT_BYTES_PER_PART = 200_000
_EVENTS = ("anomalies", "logs", "templates")
_MAX_AGE = np.iinfo(np.int32).max


def pack_levels(table: SeriesTable, fresh: ByMetric, tick: int) -> Iterator[Levels]:
    rows = table.read("row", fresh.slots)
    named = np.zeros(len(table.rows), bool)
    named[rows] = True
    positions = np.cumsum(named, dtype="<i4") - 1
    *earlier, names = _lines(list(compress(table.row_names, named.tolist())))
    yield from map(Levels, earlier)
    metrics, ends = SEPARATOR.join(table.column_names), np.concatenate([[0], np.cumsum(fresh.counts)])
    for start in range(0, len(rows), CELLS_PER_PART):
        stop = start + CELLS_PER_PART
        slots = fresh.slots[start:stop]
        yield Levels(
            "" if start else names,
            metrics,
            np.diff(ends.clip(start, stop)).astype("<i4").tobytes(),
            positions.take(rows[start:stop]).tobytes(),
            table.read("level", slots).tobytes(),
            known_baselines(table, slots).tobytes(),
            (tick - table.read("level_at", slots)).clip(0, _MAX_AGE).astype("<i4").tobytes(),
        )


def _lines(names: list[str]) -> list[str]:
    text = SEPARATOR.join(names)
    if len(text) <= NAME_BYTES_PER_PART or len(names) == 1:
        return [text]
    return [*_lines(names[: len(names) // 2]), *_lines(names[len(names) // 2 :])]


def split(whole: Digest, levels: Sequence[Levels]) -> list[Digest]:
    """`whole` holds everything but the levels."""
    contents: list[dict[str, Any]] = [{name: getattr(whole, name) for name in (*_EVENTS, "facts")}]
    if len(msgspec.msgpack.encode(whole)) > EVENT_BYTES_PER_PART:
        contents = [{name: run} for name in _EVENTS for run in runs_within(EVENT_BYTES_PER_PART, getattr(whole, name))]
        for name, facts in msgspec.structs.asdict(whole.facts).items():
            contents += [{"facts": Facts(**{name: run})} for run in runs_within(EVENT_BYTES_PER_PART, facts)]
    # Few events share a message with the first levels; many go first, in messages of their own.
    if len(contents) == 1 and levels:
        contents[0]["levels"], levels = levels[0], levels[1:]
    contents += [{"levels": each} for each in levels]
    return [
        Digest(
            partition=whole.partition,
            partitions=whole.partitions,
            tick=whole.tick,
            part=part,
            last=part == len(contents) - 1,
            absent_shards=whole.absent_shards,
            **content,
        )
        for part, content in enumerate(contents)
    ]
