"""Sorts a tick's polls, logs and facts into batches by partition and size."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any

import msgspec

from grayline.collector.columns import layout_bytes
from grayline.collector.sources.base import Fact
from grayline.model.telemetry.batches import LogLine, TelemetryBatch, partition_of
from grayline.model.telemetry.dumps import Dump
from grayline.model.telemetry.facts import Alias, Attribute, Facts, Job, Neighbour, Session
from grayline.model.telemetry.polls import Layout, Poll

Item = Poll | LogLine | Fact

# Under the limit of 900 kB, with room for the envelope.
MAX_BATCH_BYTES = 850_000
_LISTS: dict[type, Callable[[TelemetryBatch], list[Any]]] = {
    LogLine: attrgetter("logs"),
    Poll: attrgetter("polls"),
    Neighbour: attrgetter("facts.neighbours"),
    Alias: attrgetter("facts.aliases"),
    Attribute: attrgetter("facts.attributes"),
    Session: attrgetter("facts.sessions"),
    Job: attrgetter("facts.jobs"),
    Dump: attrgetter("facts.dumps"),
}


def size_of(item: Item) -> int:
    """No less than the item takes in a message."""
    if isinstance(item, Poll):
        columns = (item.layout.cells, item.values, item.received_at, item.stamped_at)
        return 64 + 4 * len(item.device) + layout_bytes(item.layout) + sum(map(len, columns))
    return len(msgspec.msgpack.encode(item))


class Batcher:
    def __init__(self, *, partitions: int, shard: int, shards: int, run: int, replayed: bool) -> None:
        self._template = TelemetryBatch(
            shard=shard, shards=shards, run=run, sequence=0, tick=0, complete=False, replayed=replayed
        )
        self._partition_of = lru_cache(1 << 16)(partial(partition_of, partitions=partitions))
        self._sequences = [0] * partitions
        self._items: list[list[tuple[Item, int]]] = [[] for _ in range(partitions)]
        # By partition, and apart, since they can leave before the tick ends.
        self._lines: dict[int, list[tuple[Item, int]]] = {}
        self.lines_added = 0

    def add(self, item: Item, *, waits: bool = False) -> bool:
        """False for an item too large for any batch. A log line that `waits` does not leave before its tick ends."""
        size = size_of(item)
        if size > MAX_BATCH_BYTES:
            return False
        key = item.id if isinstance(item, Job) else item.device
        if isinstance(item, LogLine) and not waits:
            self._lines.setdefault(self._partition_of(key), []).append((item, size))
            self.lines_added += 1
        else:
            self._items[self._partition_of(key)].append((item, size))
        return True

    def close(self, tick: int) -> list[tuple[int, TelemetryBatch]]:
        """Everything added since the last call. Each partition's last batch is `complete`."""
        held, self._items = self._items, [[] for _ in self._items]
        return [
            (partition, batch)
            for partition, items in enumerate(held)
            for batch in self._batches(partition, tick, items + self._lines.pop(partition, []), complete=True)
        ]

    def take_lines(self, tick: int) -> list[tuple[int, TelemetryBatch]]:
        """The log lines of the open tick so far."""
        held, self._lines = self._lines, {}
        return [
            (partition, batch)
            for partition, lines in held.items()
            for batch in self._batches(partition, tick, lines, complete=False)
        ]

    def refit(self, batches: Sequence[tuple[int | None, TelemetryBatch]]) -> list[tuple[int | None, TelemetryBatch]]:
        """A tick that an earlier run closed, if all that has changed since is that shards were added. Else nothing.

        With fewer shards, the devices of those that are gone would seem to have been silent.
        """
        own = self._template
        ended = {partition for partition, batch in batches if batch.complete}
        if ended != set(range(len(self._items))) or any(batch.shards > own.shards for _, batch in batches):
            return []
        return [(partition, msgspec.structs.replace(batch, shards=own.shards)) for partition, batch in batches]

    def _batches(
        self, partition: int, tick: int, items: list[tuple[Item, int]], *, complete: bool
    ) -> Iterator[TelemetryBatch]:
        batch, room, layouts = self._start(partition, tick), MAX_BATCH_BYTES, set[Layout]()
        for item, size in items:
            if size > room:
                yield batch
                batch, room, layouts = self._start(partition, tick), MAX_BATCH_BYTES, set()
            room -= size
            if isinstance(item, Poll):
                # A message holds each layout only once.
                room += len(item.layout.cells) if item.layout in layouts else 0
                layouts.add(item.layout)
            _LISTS[type(item)](batch).append(item)
        batch.complete = complete
        yield batch

    def _start(self, partition: int, tick: int) -> TelemetryBatch:
        sequence = self._sequences[partition] = self._sequences[partition] + 1
        return msgspec.structs.replace(self._template, sequence=sequence, tick=tick, polls=[], logs=[], facts=Facts())
