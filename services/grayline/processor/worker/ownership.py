"""One partition of one stage, for as long as this worker owns it."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from functools import partial

from aiokafka import ConsumerRecord

from grayline.processor.worker.backpressure import Backpressure
from grayline.processor.worker.checkpoint_schedule import CheckpointSchedule, TimedPieces
from grayline.processor.worker.checkpoints import Checkpoints
from grayline.processor.worker.stage import PartitionStage
from grayline.runtime.bus import Producer, RejectedError
from grayline.runtime.bus.measures import handling
from grayline.runtime.bus.offsets import Offsets
from grayline.runtime.database.pool import Pool
from grayline.runtime.observability import metrics
from grayline.runtime.observability.health import Heartbeat
from grayline.runtime.settings import Settings
from grayline.runtime.topics.avro import UndecodableError

log = logging.getLogger(__name__)
GROUP = "processor"


@dataclass(frozen=True)
class Connections:
    settings: Settings
    pool: Pool
    producer: Producer
    offsets: Offsets


class OwnedPartition:
    """Feeds a stage every record after its checkpoint, once and in order, whatever Faust delivers.

    Faust commits on its own schedule, so after a handover it may start before the checkpoint (those records are
    skipped) or after it (the gap is read here). Records that are put off, because the partition is too far ahead of
    the others, become such a gap too.
    """

    def __init__(
        self, stage: type[PartitionStage], number: int, connections: Connections, heartbeat: Heartbeat
    ) -> None:
        self._stage, self._number, self._connections, self._heartbeat = stage, number, connections, heartbeat
        self._checkpoints = Checkpoints(connections.pool, stage.name)
        self._name = f"{stage.name}[{number}]"
        self._busy = asyncio.Lock()
        self._released = False
        # None until claimed, and whenever the state is not exactly that of `_next_offset`.
        self._state: PartitionStage | None = None
        self._epoch = self._next_offset = self._saved_offset = 0
        self._schedule = CheckpointSchedule(connections.settings.processor.checkpoint_seconds, time.monotonic())
        self._backpressure = self._new_backpressure()
        # Faust has delivered everything before this, though some of it may have been put off.
        self._offered = 0
        # What it held when it was released, in case the partition comes straight back.
        self._kept: PartitionStage | None = None
        # The end of the topic when it was claimed.
        self._backlog = 0
        self._claimed: PartitionStage | None = None

    @property
    def current(self) -> PartitionStage | None:
        """The stage, for reading between two records, once it has worked off the backlog that it was claimed with."""
        return self._claimed if self._next_offset >= self._backlog and not self._released else None

    async def recover(self, *, to_the_end: bool) -> None:
        """Loads its state, and repeats what its last owner did not save."""
        async with self._busy:
            await self._claim()
            if to_the_end:
                await self._read_up_to(self._backlog)

    def resume(self) -> None:
        self._schedule.resumed(time.monotonic())

    async def offer(self, record: ConsumerRecord) -> None:
        async with self._busy:
            await self._claim()
            self._offered = record.offset + 1
            await self._read_up_to(record.offset)
            if record.offset == self._next_offset and not self._backpressure.applies:
                await self._process(record)

    async def tend(self) -> None:
        """What must happen even when no record arrives."""
        if self._busy.locked():
            return
        async with self._busy:
            await self._claim()
            await self._backpressure.keep_in_step(self._state.tick if self._state else None)
            await self._read_up_to(self._offered)
            await self._save_if_due()

    async def caught_up(self) -> bool:
        """Whether it has nothing that it may read. Faust may have committed past messages that a rebalance dropped."""
        end = await self._end()
        if self._next_offset < end and not self._busy.locked():
            async with self._busy:
                await self._read_what_faust_committed(end)
        if self._epoch and not self._released:
            metrics.LAG.set(max(0, end - self._next_offset), self._stage.name, str(self._number))
        return self._state is not None and (self._next_offset >= end or self._backpressure.applies)

    async def release(self) -> None:
        self._released = True
        metrics.LAG.drop(self._stage.name, str(self._number))
        async with self._busy:
            await self._save()
            self._kept, self._state = self._state or self._kept, None

    def assign(self, among: int) -> None:
        """It is one of that many partitions that this worker was just given, perhaps after a release."""
        self._released, self._offered, self._schedule.partitions = False, 0, among

    def _new_backpressure(self) -> Backpressure:
        partitions = self._connections.settings.kafka.partitions
        return Backpressure(partitions, partial(self._checkpoints.report, self._number, partitions))

    async def _end(self) -> int:
        return await self._connections.offsets.end(self._stage.source.name, self._number)

    async def _claim(self) -> None:
        if self._state is not None or self._released:
            return
        if self._kept is not None and await self._checkpoints.is_owned(self._number, self._epoch):
            self._state, self._kept = self._kept, None
        else:
            await self._load()
        await self._read_what_faust_committed(await self._end())

    async def _load(self) -> None:
        self._kept = self._claimed = None
        checkpoint = await self._checkpoints.claim(self._number)
        self._backlog = end = await self._end()
        self._epoch, began = checkpoint.epoch, time.thread_time()
        self._next_offset = self._saved_offset = checkpoint.next_offset
        self._backpressure = self._new_backpressure()
        if checkpoint.next_offset > end:
            log.warning("%s: the topic is shorter than the checkpoint, so it is read from its start", self._name)
            self._next_offset = 0
        with self._counting_cpu():
            state = self._stage(self._connections.settings, self._number, checkpoint.snapshot)
        # Saving takes about half as long as loading.
        self._schedule.saved(time.monotonic(), (time.thread_time() - began) / 2 if checkpoint.snapshot else 0)
        adopted = state.may_lack_state and await self._adopt_others(state)
        self._state = self._claimed = state
        log.info("%s resumes at offset %d", self._name, self._next_offset)
        if adopted:
            # The others' checkpoints move on, so no later owner could come to the same state from them.
            await self._write(state)

    async def _adopt_others(self, state: PartitionStage) -> bool:
        """Returns whether any other partition has a checkpoint."""
        found = False
        for number in sorted((await self._checkpoints.offsets()).keys() - {self._number}):
            if (snapshot := await self._checkpoints.read(number)) is not None:
                with self._counting_cpu():
                    state.adopt(snapshot)
                self._heartbeat()
                found = True
        return found

    @contextmanager
    def _counting_cpu(self) -> Iterator[None]:
        began = time.thread_time()
        try:
            yield
        finally:
            metrics.STAGE_CPU.add(time.thread_time() - began, {"stage": self._stage.name})

    async def _read_what_faust_committed(self, end: int) -> None:
        """Faust will never deliver these, and no later record may come to reveal the gap."""
        committed = await self._connections.offsets.committed(GROUP, self._stage.source.name, self._number)
        await self._read_up_to(min(committed, end))

    async def _read_up_to(self, stop: int) -> None:
        if self._state is None or self._next_offset >= stop or self._backpressure.applies:
            return
        gap = self._connections.offsets.read(self._stage.source.name, self._number, self._next_offset, stop)
        async with aclosing(gap):
            async for record in gap:
                self._pass_expired(record.offset)
                await self._process(record)
                if self._state is None or self._released or self._backpressure.applies:
                    return
        self._pass_expired(stop)

    def _pass_expired(self, offset: int) -> None:
        if offset > self._next_offset:
            log.error("%s: offsets %d to %d expired unread", self._name, self._next_offset, offset - 1)
            self._next_offset = offset

    async def _process(self, record: ConsumerRecord) -> None:
        # Put back only once the output is acknowledged, so that an interrupted step can never be saved.
        state, self._state = self._state, None
        if state is None:
            return
        producer = self._connections.producer
        with handling(record, self._stage.name):
            try:
                began = time.thread_time()
                with self._counting_cpu():
                    messages = state.accept(self._stage.source.codec.decode(record.value), record.timestamp)
                self._schedule.worked(time.monotonic(), time.thread_time() - began)
            except (UndecodableError, RejectedError) as error:
                await producer.dead_letter(record, self._stage.name, str(error))
            else:
                await producer.send_all(messages)
                if messages and state.tick is not None:
                    self._backpressure.note(state.tick, sum(len(message.value) for message in messages))
        self._state, self._next_offset = state, record.offset + 1
        self._heartbeat()
        await self._backpressure.keep_in_step(state.tick)
        await self._save_if_due()

    async def _save_if_due(self) -> None:
        if self._schedule.is_due(time.monotonic()):
            await self._save()

    async def _save(self) -> None:
        if self._state is not None and self._next_offset != self._saved_offset:
            await self._write(self._state)

    async def _write(self, state: PartitionStage) -> None:
        snapshot = TimedPieces(state.snapshot())
        saved = await self._checkpoints.save(self._number, self._epoch, self._next_offset, snapshot)
        metrics.STAGE_CPU.add(snapshot.cpu_seconds, {"stage": self._stage.name})
        if saved:
            self._saved_offset = self._next_offset
            self._schedule.saved(time.monotonic(), snapshot.cost)
        else:
            log.warning("%s was claimed by another worker; this copy of its state is dropped", self._name)
            self._state = self._claimed = None
